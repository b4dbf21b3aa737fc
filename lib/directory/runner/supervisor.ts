import { randomBytes } from "node:crypto"
import { resolve } from "node:path"
import type { DirectorySettings } from "../../options/settings"
import { formatValue } from "../../options/values"
import type { DirectoryResult, Environment, Mode } from "../../result/directory-schema"
import { Failure, interrupted, UsageError } from "../../result/failure"
import type { Warning } from "../../result/measurement-schema"
import { redactedOutput } from "../../result/redact"
import { formatBytes } from "../../result/units"
import type { Callbacks } from "../options"
import { readEnvironment } from "../target/environment"
import type { Tracer } from "../trace/tracer"
import { type ChildExit, type ChildHandle, type Listener, startChild } from "./child-process"
import { settingsInMode } from "./modes"
import { HEARTBEAT_MS, type Request } from "./protocol"
import { Recorder } from "./recorder"

export interface Invocation extends Callbacks {
  dir: unknown
  mode: Mode
  name?: unknown
  settings: DirectorySettings
  /** If set, a `dir` that does not exist is bad usage, with this message. */
  ifMissing?: string
  barrier?: Request["barrier"]
  mount?: Request["mount"]
  isTrial?: Request["isTrial"]
  env?: Request["env"]
  /** Ends the run without waiting for clean-up. */
  abandon?: AbortSignal
  /** Shared by the runs of one session, which must not overlap. */
  shared?: Shared
  /** It has started the child, and has its trace once the run is over. */
  tracer?: Tracer
}

/** What a session keeps from one run to the next. */
export interface Shared {
  environment: Environment
  /** A parked child. */
  child?: ChildHandle
  /** The mount that every run must find. The first run that accepts its target sets it. */
  mount?: { identity: string; born?: string }
}

export interface Supervised {
  result: DirectoryResult
  /** The result's warnings that belong to no single measurement. */
  general: Warning[]
}

/** How long a cancelled child has to clean up, so that the command exits within 2 s. */
const CLEAN_UP_MS = 1700
const REMOVE_LEFTOVERS_MS = 10_000

/** The child reports a stall itself. If it is silent this much longer, the child itself is stuck. */
const SILENCE_MS = 4000

function exitFailure({ signal, code, error }: ChildExit, request: Request, phase: string): Failure {
  if (error) return new Failure({ code: "NO_CHILD", message: `The measuring process did not start: ${error.message}.` })
  if (!signal) {
    return new Failure({
      code: "CHILD_CRASHED",
      phase,
      message: `The measuring process exited with ${code} in the phase "${phase}".`,
    })
  }
  const limit = request.environment.usable_memory_bytes
  const memory = ` The usual cause is memory: the limit here is ${formatBytes(limit)}, and files on tmpfs count against it. Raise it, or lower --size.`
  const message = `The measuring process was killed by ${signal} in the phase "${phase}".${signal === "SIGKILL" ? memory : ""}`
  return new Failure({ code: "CHILD_KILLED", signal, phase, memory_limit_bytes: limit, message })
}

/** Removes the files of a dead child, in a new child: this process never touches the target. */
function removeLeftovers(dir: string, recorder: Recorder, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((done) => {
    const finish = (): void => {
      clearTimeout(limit)
      signal?.removeEventListener("abort", finish)
      child.abandon()
      done()
    }
    const child = startChild({
      event: (event) => (event.type === "end" ? finish() : recorder.record(event)),
      output: () => undefined,
      gone: finish,
    })
    const limit = setTimeout(finish, REMOVE_LEFTOVERS_MS)
    signal?.addEventListener("abort", finish)
    child.send({ type: "sweep", dir, mount: recorder.mount, paths: recorder.owned })
  })
}

/** Waits for the child to end. Returns the failure that ended the whole run, or null. */
function runChild(request: Request, recorder: Recorder, invocation: Invocation): Promise<Failure | null> {
  const { signal, onProgress, onOutput, shared, tracer } = invocation
  return new Promise((done, reject) => {
    let thrown: { error: unknown } | null = null
    let deadline: NodeJS.Timeout | undefined
    let lastProgress = ""
    let silentMs = 0

    const finish = (runFailure: Failure | null): void => {
      clearInterval(heartbeat)
      clearTimeout(deadline)
      signal?.removeEventListener("abort", cancel)
      invocation.abandon?.removeEventListener("abort", giveUp)
      const end = (): void => {
        if (shared && !runFailure && !deadline) {
          child.park()
          shared.child = child
        } else child[runFailure ? "abandon" : "release"]()
        output.end()
        if (thrown) reject(thrown.error)
        else done(runFailure)
      }
      // One more turn of the loop delivers what a commit command printed last.
      if (tracer) void tracer.collect().then(end)
      else setImmediate(end)
    }
    const giveUp = (): void => finish(interrupted())
    const cancel = (): void => {
      child.send({ type: "cancel" })
      deadline ??= setTimeout(giveUp, CLEAN_UP_MS)
    }
    const callBack = (call: () => void): void => {
      try {
        if (!thrown) call()
      } catch (error) {
        thrown = { error }
        cancel()
      }
    }

    const output = redactedOutput((text) => callBack(() => onOutput?.(text)))
    let ended = false
    const listener: Listener = {
      event: (event) => {
        silentMs = 0
        mayHaveDiedIdle = false
        recorder.record(event)
        if (event.type === "mount" && shared) shared.mount ??= event
        if (event.type === "output") output.write(event.text)
        if (event.type === "no-such-directory") thrown = { error: new UsageError(invocation.ifMissing) }
        if (event.type === "progress" && JSON.stringify(event.progress) !== lastProgress) {
          lastProgress = JSON.stringify(event.progress)
          callBack(() => onProgress?.(event.progress))
        }
        if (event.type !== "end") return
        ended = true
        const own = event.failure && new Failure(event.failure.error, event.failure.status)
        finish(signal?.aborted ? interrupted() : own)
      },
      output: output.write,
      gone: (exit) => {
        if (mayHaveDiedIdle && !deadline) {
          mayHaveDiedIdle = false
          child.release()
          child = startChild(listener)
          child.send({ type: "start", request })
        } else if (!ended) finish(signal?.aborted ? interrupted() : exitFailure(exit, request, recorder.progress.phase))
      },
    }
    const parked = shared?.child?.resume(listener) ? shared.child : undefined
    let mayHaveDiedIdle = parked !== undefined
    let child = parked ?? startChild(listener, tracer?.process)
    if (shared) shared.child = undefined
    // Counted in ticks, so that time in which this process was itself stopped or busy does not count as silence of the child.
    const heartbeat = setInterval(() => {
      silentMs += HEARTBEAT_MS
      if (silentMs < request.settings.stall_timeout_s * 1000 + SILENCE_MS) return
      const { phase } = recorder.progress
      const message = `The measuring process stopped answering in the phase "${phase}". Is the tool itself on a hung mount?`
      finish(new Failure({ code: "STALLED", phase, message }, "stalled"))
    }, HEARTBEAT_MS)
    signal?.addEventListener("abort", cancel)
    invocation.abandon?.addEventListener("abort", giveUp)
    child.send({ type: "start", request })
  })
}

export function checkDirectory(dir: unknown): string {
  if (typeof dir === "string" && dir !== "" && !dir.includes("\0")) return dir
  throw new UsageError(`the directory must be a path; got ${formatValue(dir)}`)
}

/** Runs one mode on a directory in a child process. It rejects only for bad usage; an aborted run has a result too. */
export async function supervise(invocation: Invocation): Promise<Supervised> {
  const { mode, name, settings, shared, signal } = invocation
  const dir = checkDirectory(invocation.dir)
  const request: Request = {
    settings: settingsInMode(mode, settings, name),
    mode,
    dir: resolve(dir),
    barrier: invocation.barrier,
    isTrial: invocation.isTrial,
    env: invocation.env,
    mount: invocation.mount ?? shared?.mount?.identity,
    ...(shared && { keepAlive: true, born: shared.mount?.born ?? null }),
    mustExist: invocation.ifMissing !== undefined,
    runId: randomBytes(8).toString("hex"),
    environment: shared?.environment ?? readEnvironment(),
  }
  const recorder = new Recorder(request, dir)
  const runFailure = signal?.aborted ? interrupted() : await runChild(request, recorder, invocation)
  if (runFailure?.code.startsWith("CHILD_") && recorder.owned.length > 0)
    await removeLeftovers(request.dir, recorder, signal)
  return { result: recorder.result(runFailure), general: recorder.generalWarnings() }
}
