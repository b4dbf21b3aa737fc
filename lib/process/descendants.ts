/**
 * Finds and kills everything that a command has started. A process descends from the command if its parent or its
 * session's leader does, or if it has the command's mark.
 *
 * A daemon leaves its parent and its session, and may clear or overwrite its environment, as Redis does. So the mark is
 * an unusual value of the soft limit RLIMIT_RSS: every descendant inherits it, Linux does not enforce it, and
 * /proc/PID/stat shows it even for a process that is stuck in a mount. macOS shows no limits, and there the mark is a
 * variable.
 */
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { readdirSync } from "node:fs"
import { readKernelFile } from "./kernel-file"
import { poll } from "./retry"

export interface Process {
  pid: number
  parent: number
  /** On macOS, its process group. */
  session: number
  name: string
  /** It has ended, and its parent has not collected its exit status. */
  isZombie: boolean
  /** RLIMIT_RSS in bytes; on macOS, its command line and environment. */
  mark: string
}

export type Selector = (process: Process) => boolean

const HAS_PROC = process.platform === "linux"

/** In KiB, as `ulimit` counts. It stands for a hard limit of "unlimited". */
const HIGHEST_KIB = 2n ** 52n

/** How long killed processes may take to end. One with much memory or unwritten data takes seconds. */
const KILL_LIMIT_MS = 5000

function idOf(name: string): bigint {
  return BigInt(`0x${createHash("sha256").update(name).digest("hex").slice(0, 12)}`)
}

/** A shell command that marks its shell and all later descendants. The mark lies in the top quarter of the hard limit. */
export function markCommand(name: string): string {
  const limit = `hard=$(ulimit -H -m); [ "$hard" != unlimited ] || hard=${HIGHEST_KIB}; ulimit -S -m $((hard - 1 - ${idOf(name)} % (hard / 4)))`
  return `if [ -d /proc/self ]; then ${limit}; else export ARCHIL_BENCH_MARK_${idOf(name)}=1; fi`
}

/** The mark in KiB, under the hard limit of this process. */
function markOf(name: string): bigint {
  const bytes = /^Max resident set +\S+ +(\d+)/m.exec(readKernelFile("/proc/self/limits"))?.[1]
  const hard = bytes ? BigInt(bytes) / 1024n : HIGHEST_KIB
  return hard - 1n - (idOf(name) % (hard / 4n))
}

/** As `markCommand`, for a shell that this process starts. It does not fork, so it can be part of a timed command. */
export function markChildCommand(name: string): string {
  return HAS_PROC ? `ulimit -S -m ${markOf(name)}` : `export ARCHIL_BENCH_MARK_${idOf(name)}=1`
}

export function hasMark(name: string): Selector {
  if (!HAS_PROC) return ({ mark }) => mark.includes(` ARCHIL_BENCH_MARK_${idOf(name)}=1`)
  const wanted = String(markOf(name) * 1024n)
  return ({ mark }) => mark === wanted
}

/** Parses a line of /proc/PID/stat. The name may hold spaces, parentheses and line breaks. */
export function parseStat(line: string): Process {
  const [start, end] = [line.indexOf("("), line.lastIndexOf(")")]
  const fields = line.slice(end + 2).split(" ")
  return {
    pid: Number.parseInt(line, 10),
    parent: Number(fields[1]),
    session: Number(fields[3]),
    name: line.slice(start + 1, end),
    isZombie: fields[0] === "Z",
    mark: fields[22] ?? "",
  }
}

export function listProcesses(): Process[] {
  if (HAS_PROC) {
    const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name))
    return pids.flatMap((pid) => readKernelFile(`/proc/${pid}/stat`) || []).map(parseStat)
  }
  const listing = execFileSync("ps", ["axeww", "-o", "pid=,ppid=,pgid=,stat=,command="], { maxBuffer: 1 << 28 })
  return [...String(listing).matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +((\S*).*)$/gm)].map((match) => ({
    pid: Number(match[1]),
    parent: Number(match[2]),
    session: Number(match[3]),
    name: match[6] as string,
    isZombie: match[4]?.[0] === "Z",
    mark: match[5] as string,
  }))
}

/** The running processes that `isRoot` selects, with their descendants. It never includes this process. */
export function findDescendants(isRoot: Selector, all: Process[] = listProcesses()): Process[] {
  const others = all.filter(({ pid }) => pid !== process.pid)
  const found = new Set(others.filter(isRoot))
  for (const { pid } of found) for (const one of others) if (one.parent === pid || one.session === pid) found.add(one)
  return [...found].filter(({ isZombie }) => !isZombie)
}

/** Sends SIGKILL once, and returns the processes that it found. */
export function killDescendants(isRoot: Selector): Process[] {
  const found = findDescendants(isRoot)
  for (const { pid } of found) {
    try {
      process.kill(pid, "SIGKILL")
    } catch {
      // It has ended, or belongs to another user.
    }
  }
  return found
}

/** Kills until none is left, as a process may fork meanwhile. Returns those that could not be stopped. */
export async function stopDescendants(isRoot: Selector, limitMs: number = KILL_LIMIT_MS): Promise<Process[]> {
  let left: Process[] = []
  const haveEnded = (): boolean => {
    const earlier = new Set(left.map(({ pid }) => pid))
    left = killDescendants((one) => isRoot(one) || earlier.has(one.pid))
    return left.length === 0
  }
  await poll(haveEnded, { intervalMs: 5, limitMs })
  return left
}
