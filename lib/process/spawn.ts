import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { closeSync, openSync } from "node:fs"
import { constants } from "node:os"
import { Readable } from "node:stream"
import { Failure } from "../result/failure"
import { onAbort } from "./abort"
import { OutputCollector, type StreamName } from "./output"
import { TimeLimit } from "./timeout"

const OPEN_FILES = "Too many files are open: raise ulimit -n, or use fewer sandboxes or streams."

const REMEDIES: Record<string, string> = {
  EMFILE: OPEN_FILES,
  ENFILE: OPEN_FILES,
  EAGAIN: "Too many processes are running: raise ulimit -u, or use fewer sandboxes or streams.",
  ENOMEM: "There is not enough memory: free some, or use fewer sandboxes or streams.",
}

/** Three socket pairs for the streams, and a pipe on which the child reports a failed exec. */
const DESCRIPTORS_NEEDED = 8

/** Throws EMFILE before `spawn` can. A `spawn` that fails leaks its descriptors, and leaves none for the clean-up. */
function checkDescriptors(): void {
  const opened: number[] = []
  try {
    while (opened.length < DESCRIPTORS_NEEDED) opened.push(openSync("/dev/null", "r"))
  } finally {
    for (const descriptor of opened) closeSync(descriptor)
  }
}

const started = new Set<number>()

/** Whether `startProgram` started this process, and Node has yet to collect its exit status. */
export function isStartedProgram(pid: number): boolean {
  return started.has(pid)
}

export interface StartOptions {
  /** Variables to add to the environment of this process. */
  env?: NodeJS.ProcessEnv
  /** Makes `env` the program's whole environment. */
  replaceEnv?: boolean
  cwd?: string
}

/**
 * Starts a program in a session and process group of its own, so that Ctrl-C cannot interrupt a clean-up step. If the
 * program cannot start, this returns null and calls `onFailure` later. Node throws some such errors and emits others.
 */
export function startProgram(
  [command = "", ...args]: string[],
  { env, replaceEnv, cwd }: StartOptions,
  onFailure: (failure: Failure) => void,
): ChildProcessWithoutNullStreams | null {
  const fail = ({ code = "ERROR" }: NodeJS.ErrnoException): void =>
    onFailure(new Failure({ code, message: `Could not start ${command}: ${code}. ${REMEDIES[code] ?? ""}`.trim() }))
  try {
    checkDescriptors()
    const child = spawn(command, args, { env: replaceEnv ? env : { ...process.env, ...env }, cwd, detached: true })
    const { pid } = child.on("error", fail)
    if (pid === undefined) return null
    started.add(pid)
    return child.on("exit", () => started.delete(pid))
  } catch (error) {
    process.nextTick(fail, error)
    return null
  }
}

export function killGroup(pid: number, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    process.kill(-pid, signal)
  } catch {
    // The group has already ended.
  }
}

/** After a program has exited, pipes that stay open and silent for this long are assumed to be held by a daemon. */
const DRAIN_CHECK_MS = 250

export interface RunOptions extends StartOptions {
  input?: string | Uint8Array | Readable
  /** Aborting kills the program's process group, and rejects. */
  signal?: AbortSignal
  /** At this limit the process group is killed, and the result has `timedOut`. */
  limitSeconds?: number
  /** Kills the processes that the program leaves in its group when it exits. */
  killGroupOnExit?: boolean
  /** Receives the process id, which is also the id of the process group. */
  onStart?(pid: number): void
  onOutput?(text: string, stream: StreamName): void
  /** Receives each chunk of output first, and returns the bytes to keep as text. */
  filter?(chunk: Buffer, stream: StreamName): Uint8Array
  /** Returns true once all the wanted output has arrived. The program is then killed unless it exits soon. */
  isComplete?(): boolean
}

export interface ProgramExit {
  /** 128 plus the signal's number for a program that was killed. */
  code: number
  signal: NodeJS.Signals | null
  timedOut: boolean
  /** From the start to the exit, or to the time limit. */
  seconds: number
  stdout: string
  stderr: string
}

/**
 * Runs a program to its end. Rejects only if the program cannot start or the signal aborts. A killed program is not
 * waited for, as it may be stuck in a hung mount.
 */
export function runProgram(argv: string[], options: RunOptions = {}): Promise<ProgramExit> {
  const { signal, limitSeconds, filter, isComplete } = options
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const began = performance.now()
    const child = startProgram(argv, options, reject)
    if (!child) return
    const pid = child.pid as number
    const output = new OutputCollector(options.onOutput)
    let exitedAt: number | undefined
    let drain: NodeJS.Timeout | undefined
    let silent = false

    const finish = (timedOut = false): void => {
      const seconds = ((exitedAt ?? performance.now()) - began) / 1000
      clearInterval(drain)
      limit?.clear()
      removeAbortListener()
      if (exitedAt === undefined) killGroup(pid)
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy()
      child.off("exit", onExit).removeAllListeners("close").unref()
      const code = child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"]
      if (signal?.aborted) reject(signal.reason)
      else resolve({ code, signal: child.signalCode, timedOut, seconds, ...output.text })
    }
    const finishOnceSilent = (): void => {
      drain ??= setInterval(() => {
        if (silent) finish()
        silent = true
      }, DRAIN_CHECK_MS)
    }
    const onExit = (): void => {
      exitedAt = performance.now()
      limit?.clear()
      if (options.killGroupOnExit) killGroup(pid)
      finishOnceSilent()
    }
    const limit = limitSeconds === undefined ? undefined : new TimeLimit(limitSeconds, () => finish(true))
    const removeAbortListener = onAbort(signal, () => finish())

    for (const name of ["stdout", "stderr"] as const) {
      child[name].on("end", () => output.end(name))
      child[name].on("data", (chunk: Buffer) => {
        if (isComplete?.()) return
        silent = false
        output.write(name, filter?.(chunk, name) ?? chunk)
        if (isComplete?.()) finishOnceSilent()
      })
    }
    child.on("exit", onExit)
    child.on("close", () => finish())
    // A program that does not read its input reports the reason in its exit code.
    child.stdin.on("error", () => undefined)
    if (options.input instanceof Readable) options.input.pipe(child.stdin)
    else child.stdin.end(options.input)
    options.onStart?.(pid)
  })
}
