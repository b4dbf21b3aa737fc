import { spawnSync } from "node:child_process"
import { constants } from "node:os"
import type { MessagePort } from "node:worker_threads"
import { environmentWith, RUN_COMMAND } from "../../../process/shell-command"
import { errnoName } from "../../../result/errno"
import type { Fault } from "../engine"
import { type Committing, type Job, STDERR_FD, type WorkerInput } from "../loops"
import { CALLS, type Call, nowNs, SharedState } from "./shared-state"

export type WorkerJob = Job | ({ kind: "remove" } & Committing)

export interface WorkerData {
  job: WorkerJob
  index: number
  path: string
  memory: SharedArrayBuffer
  epoch: bigint
  port: MessagePort
}

export type WorkerResult = { output: unknown } | { fault: Fault }

/** A worker sends any number of batches of samples, then one result. */
export type WorkerMessage = { samples: number[] } | WorkerResult

const UV_UNKNOWN = 4094

/** Carries a Fault from a loop to the top of the worker's thread. */
export class FaultError extends Error {
  constructor(readonly fault: Fault) {
    super(`${fault.code} in ${fault.syscall}`)
  }
}

/** An error without an errno does not come from the store, so it gets the code `ENGINE_FAILED`. */
export function faultOf(error: unknown, syscall: string, path: string): Fault {
  if (error instanceof FaultError) return error.fault
  const { errno } = (error ?? {}) as NodeJS.ErrnoException
  const detail = error instanceof Error ? error.message : String(error)
  if (typeof errno !== "number") return { code: "ENGINE_FAILED", syscall, path, detail }
  // Node 24's rmSync drops most errnos, and keeps the reason only in its message.
  if (Math.abs(errno) === UV_UNKNOWN) return { code: "UNKNOWN", syscall, path, detail }
  return { code: errnoName(Math.abs(errno)), syscall, path, detail: "" }
}

const perCall = (): Record<Call, number> => Object.fromEntries(CALLS.map((call) => [call, 0])) as Record<Call, number>

/**
 * One thread of a job. It times each call and publishes the current call in the shared state. The end of a call is
 * the start of the next, so a call costs one reading of the clock and the parts add up to the whole.
 */
export class Worker {
  readonly spent = perCall()
  readonly slowest = perCall()
  /** The latest reading. */
  lastNs = 0
  path: string
  private readonly shared: SharedState

  constructor(private readonly data: WorkerData) {
    this.shared = new SharedState(data.memory)
    this.path = data.path
  }

  /** Resets the totals, and reads the clock. */
  restart(): number {
    for (const call of CALLS) {
      this.spent[call] = 0
      this.slowest[call] = 0
    }
    this.lap()
    return this.lastNs
  }

  /** Reads the clock. Returns the time since the previous reading, which is charged to no call. */
  lap(): number {
    const before = this.lastNs
    this.lastNs = nowNs(this.data.epoch)
    return this.lastNs - before
  }

  /** Waits for the other workers. Returns the latest of their clock readings. */
  waitForAll(): number {
    return this.shared.waitForAll(this.lastNs) ?? this.fail("CANCELLED", "")
  }

  /** Waits until every worker is prepared. Returns the common start of the job. */
  waitForStart(): number {
    this.lap()
    return this.waitForAll()
  }

  /** Times a call, unless the job is cancelled, and repeats it while it is interrupted. */
  call<T>(call: Call, action: () => T): T {
    return this.callOnce(call, () => {
      for (;;) {
        this.stopIfCancelled(call)
        try {
          return action()
        } catch (error) {
          if ((error as NodeJS.ErrnoException).code !== "EINTR") throw error
        }
      }
    })
  }

  callOnce<T>(call: Call, action: () => T): T {
    this.shared.setCall(this.data.index, call, this.lastNs)
    try {
      return action()
    } catch (error) {
      throw new FaultError(faultOf(error, call, this.path))
    } finally {
      const ns = this.lap()
      this.shared.clearCall(this.data.index)
      this.spent[call] += ns
      if (ns > this.slowest[call]) this.slowest[call] = ns
    }
  }

  /** Runs the commit command, if there is one, as the call `commit`. */
  commit({ commit: command, outputFd = STDERR_FD }: Committing): void {
    if (command === null) return
    const env = environmentWith(command)
    const { error, status, signal } = this.call("commit", () =>
      spawnSync("/bin/sh", ["-c", RUN_COMMAND], { env, stdio: ["ignore", outputFd, outputFd] }),
    )
    if (error) this.fail((error as NodeJS.ErrnoException).code ?? "ENGINE_FAILED", "commit", "could not run /bin/sh")
    if (signal) this.fail("COMMIT_FAILED", "commit", `signal ${constants.signals[signal]}`)
    if (status !== 0) this.fail("COMMIT_FAILED", "commit", `exit code ${status}`)
  }

  /** This worker's seed, from the job's `workers`. */
  seedOf({ workers }: { workers: WorkerInput[] }): Uint8Array {
    return (workers[this.data.index] as WorkerInput).seed
  }

  stopIfCancelled(syscall: string): void {
    if (this.shared.cancelled) this.fail("CANCELLED", syscall)
  }

  fail(code: string, syscall: string, detail = ""): never {
    throw new FaultError({ code, syscall, path: this.path, detail })
  }

  enterFile(number: number): void {
    this.shared.enterFile(this.data.index, number)
    this.path = this.shared.pathOf(this.data.index, this.data.path)
  }

  setDone(done: number): void {
    this.shared.setDone(this.data.index, done)
  }

  send(message: WorkerMessage): void {
    this.data.port.postMessage(message)
    if ("fault" in message) this.shared.cancel()
  }
}
