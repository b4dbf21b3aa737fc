/** The settings of git, Node and Python that are remedies. docs/benchmarks.md has a case in which each one helps. */
import { basename } from "node:path"
import type { Cell } from "../../../directory/engine/tracer"
import { GIT_FOLDER } from "../../../directory/trace/folders"
import type { Trace } from "../../../directory/trace/protocol"
import type { Tuning } from "../../../options/tuning"
import type { CallKind } from "../../../result/trial-schemas/explanation"
import { secondsOf } from "./explanation"

export interface ProgramSetting {
  /** Matches the name of the file that runs the program. */
  executable: RegExp
  /** Of that program's calls, those that the setting bears on. */
  bearsOn(cells: Cell[]): Cell[]
  /** A further limit on the seconds that it can save. */
  mostS?(trace: Trace): number
  change: string
  givesUp: string
  tuning: Tuning
  apply: string
}

function inWorkTree(cells: Cell[], ...calls: CallKind[]): Cell[] {
  return cells.filter(({ call, folder }) => calls.includes(call) && basename(folder) !== GIT_FOLDER)
}

/** With the calls that come with them, if these take any time worth naming. */
function along(cells: Cell[], leading: CallKind, ...others: CallKind[]): Cell[] {
  const own = inWorkTree(cells, leading)
  const count = (some: Cell[]): number => some.reduce((sum, cell) => sum + cell.count, 0)
  return count(own) >= FEWEST_FILES ? inWorkTree(cells, leading, ...others) : []
}

/** git reads and writes a few files of the work tree in any case, such as .gitignore. */
const FEWEST_FILES = 50

/** Node has 4 threads for file calls. They are a limit only if calls overlap. */
const LEAST_OVERLAP = 1.5

export const PROGRAM_SETTINGS: Record<string, ProgramSetting> = {
  "git-check-stat": {
    executable: /^git$/,
    bearsOn: (cells) => along(cells, "read", "open", "close", "other"),
    change: "let git compare only the size and time of a file",
    givesUp: "git misses an edit that keeps the size and the second of the last change.",
    tuning: { git: { "core.checkStat": "minimal" } },
    apply: "git config core.checkStat minimal",
  },
  "git-parallel-checkout": {
    executable: /^git$/,
    bearsOn: (cells) => along(cells, "create", "write", "close", "stat", "missing"),
    change: "let git write 16 files at a time",
    givesUp: "A checkout starts 16 more processes, which is slower on a spinning disk.",
    tuning: { git: { "checkout.workers": "16" } },
    apply: "git config --global checkout.workers 16",
  },
  "node-threads": {
    executable: /^node(js)?$/,
    bearsOn: (cells) => (secondsOf(cells, "latencyNs") >= LEAST_OVERLAP * secondsOf(cells) ? cells : []),
    change: "give Node 32 threads for file calls",
    givesUp: "Each Node process uses a little more memory, and the store gets more calls at once.",
    tuning: { variables: { UV_THREADPOOL_SIZE: "32" } },
    apply: "export UV_THREADPOOL_SIZE=32",
  },
  "python-cache": {
    executable: /^python[\d.]*$/,
    bearsOn: (cells) => cells.filter(({ call }) => call !== "list" && call !== "sync"),
    mostS: ({ suffixNs }) => suffixNs / 1e9,
    change: "keep Python's bytecode on the local disk",
    givesUp: "Each new sandbox compiles every module again, also those of the standard library.",
    tuning: { folderVariables: ["PYTHONPYCACHEPREFIX"] },
    apply: "export PYTHONPYCACHEPREFIX=/tmp/pycache",
  },
}
