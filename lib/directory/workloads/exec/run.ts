/** The processes of one run of `--prepare` and `--exec`. All of them live until the run is stopped. */
import { dirname } from "node:path"
import { PassThrough } from "node:stream"
import { setTimeout as sleep } from "node:timers/promises"
import { unlessAborted } from "../../../process/abort"
import {
  findDescendants,
  hasMark,
  listProcesses,
  markCommand,
  type Process,
  type Selector,
  stopDescendants,
} from "../../../process/descendants"
import { byLines } from "../../../process/output"
import { COMMAND_VARIABLE, RUN_COMMAND } from "../../../process/shell-command"
import { isStartedProgram, type ProgramExit } from "../../../process/spawn"
import { Failure } from "../../../result/failure"
import { startTrace } from "../../trace/marks"
import { relocatedVariables } from "../../workspace/relocate"
import { asOwnerFailure } from "../probe/owner"
import { commit } from "../sampling/poll-task"
import { endOfOutput, runInGroup, withRowTimeout } from "../sampling/programs"
import type { Session } from "../sampling/session"
import { Watchdog } from "../sampling/watchdog"
import { tuningVariables } from "./tuning-variables"

type CommandFlag = "--prepare" | "--exec"

export interface Times {
  seconds: number
  /** User and system seconds of the command, and of the processes that it waited for. */
  cpu: number
}

/** How long the shell may take to pass on the output, once the command's processes are gone. */
const OUTPUT_WAIT_MS = 1000

/**
 * The shell says `ready` on stderr, waits for a line, runs the command, and says its CPU times and exit code. Only the
 * end of the command's output leaves the pipe, so that reading it costs no more than `| cat` does, unless it `isShown`.
 */
function wrapper(runId: string, isShown: boolean): string {
  return `{ ${markCommand(runId)}; cd "$1" || exit; echo ready >&2; read -r go
(unset go hard; set --; ${RUN_COMMAND}) </dev/null 2>&1; code=$?; times >&2; echo "exit $code" >&2; } | ${isShown ? "cat" : "tail -c 8192"}`
}

function secondsIn(times: string): number {
  const parts = [...times.matchAll(/(\d+)m([\d.,]+)s/g)]
  return parts.reduce(
    (sum, [, minutes, seconds = ""]) => sum + 60 * Number(minutes) + Number(seconds.replace(",", ".")),
    0,
  )
}

export class CommandRun {
  private readonly shells: Promise<ProgramExit>[] = []
  private readonly endShells = new AbortController()
  private readonly isRoot: Selector
  private readonly isOrphan: Selector

  /** `su` and `sudo` reset the mark, so this process also adopts the command's orphans, where the addon allows that. */
  constructor(
    private readonly session: Session,
    private readonly folder: string,
    /** The words that go before each command's shell. */
    private readonly prefix: string[] = [],
  ) {
    const earlier = new Set(listProcesses().map(({ pid }) => pid))
    const isMarked = hasMark(session.runId)
    // The commit command is in this process's own session, and its engine collects its exit status.
    this.isOrphan = ({ pid, parent, session }) =>
      parent === process.pid && session !== process.pid && !earlier.has(pid) && !isStartedProgram(pid)
    this.isRoot = (one) => isMarked(one) || this.isOrphan(one)
    session.engine.adoptOrphans?.(true)
    process.on("SIGCHLD", this.reapOrphans)
  }

  /** Returns when the command's shell and the commit command have ended. A command that fails stops the run. */
  time(flag: CommandFlag, command: string): Promise<Times> {
    return withRowTimeout(this.session, `The ${flag} command`, async (limited) => {
      const times = await this.timeShell(limited, flag, command)
      return { ...times, seconds: times.seconds + (await commit(limited)) }
    })
  }

  private async timeShell(limited: Session, flag: CommandFlag, command: string): Promise<Times> {
    const ending = unlessAborted(
      limited.signal,
      this.start(command, flag === "--exec" && this.session.settings.traced === true),
    )
    const { code, ...times } = await new Watchdog(limited, flag).during(ending)
    if (code === 0) return times
    const output = await this.stop()
    const ended = code === null ? "ended the shell that was timing it" : `failed (exit ${code})`
    const message = `The ${flag} command ${ended}.${output && ` Its output ended: ${output}`}`
    const failure = new Failure({
      code: flag === "--exec" ? "EXEC_FAILED" : "PREPARE_FAILED",
      message,
      after_s: times.seconds,
    })
    throw (await asOwnerFailure(this.session, message)) ?? failure
  }

  /** The processes that are running, apart from `known` ones and their descendants, and the parts of the wrapper. */
  running(known: Process[] = []): Process[] {
    const all = listProcesses()
    const older = findDescendants(({ pid }) => known.some((one) => one.pid === pid), all)
    return findDescendants(this.isRoot, all).filter((one) => !older.includes(one) && !isStartedProgram(one.parent))
  }

  /** Kills every process of the run, and returns the end of the last command's output. It may be called again. */
  async stop(): Promise<string> {
    const left = await stopDescendants(this.isRoot)
    const shells = Promise.allSettled(this.shells.splice(0))
    const last = (await Promise.race([shells, sleep(OUTPUT_WAIT_MS, [], { ref: false })])).at(-1)
    this.endShells.abort()
    this.reapOrphans()
    process.off("SIGCHLD", this.reapOrphans)
    this.session.engine.adoptOrphans?.(false)
    if (left.length > 0) {
      const names = left.map(({ name, pid }) => `${name} (process ${pid})`).join(", ")
      throw new Failure({ code: "EXEC_FAILED", message: `The command left ${names}, which could not be stopped.` })
    }
    if (last?.status !== "fulfilled") return ""
    const { stdout, stderr } = last.value
    return endOfOutput({ stdout, stderr: stderr.includes("ready\n") ? "" : stderr })
  }

  /** A command that waits for its server to go would otherwise wait for ever. */
  private readonly reapOrphans = (): void => {
    for (const one of listProcesses()) if (one.isZombie && this.isOrphan(one)) this.session.engine.reap?.(one.pid)
  }

  /** No variable may lead back to the original, and git must not find a repository above the copy. */
  private workspaceVariables(): Record<string, string> {
    const { project, inNewSandbox } = this.session.settings
    if (!project) return {}
    const relocated = project.isRemote ? {} : relocatedVariables(project.names, this.folder)
    // An index that `git status` saved would spare the later cold runs the work of the first.
    const sameIndex = inNewSandbox && { GIT_OPTIONAL_LOCKS: "0" }
    return { ...relocated, ...sameIndex, GIT_CEILING_DIRECTORIES: dirname(this.folder) }
  }

  /** `code` is null if the shell ended without giving it. */
  private start(command: string, isTraced: boolean): Promise<Times & { code: number | null }> {
    return new Promise((resolve, reject) => {
      const { session } = this
      const input = new PassThrough()
      let [began, previous] = [performance.now(), ""]
      const end = (code: number | null): void =>
        resolve({ seconds: (performance.now() - began) / 1000, cpu: secondsIn(previous), code })
      const onLine = byLines((line) => {
        if (line === "ready") {
          if (isTraced) startTrace(session, this.folder)
          began = performance.now()
          input.end("\n")
        } else if (/^exit \d+$/.test(line)) end(Number(line.slice("exit ".length)))
        previous = line
      })
      const argv = [...this.prefix, "/bin/sh", "-c", wrapper(session.runId, isTraced), "sh", this.folder]
      const tuned = tuningVariables(session.settings.tuning, process.env)
      const shell = runInGroup({ ...session, signal: this.endShells.signal }, argv, {
        input,
        env: { ...this.workspaceVariables(), ...tuned, [COMMAND_VARIABLE]: command },
        onOutput: (text, stream) => (stream === "stderr" ? onLine(text) : isTraced && session.report.print(text)),
      })
      this.shells.push(shell)
      shell.then(() => end(null), reject)
    })
  }
}
