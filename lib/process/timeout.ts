import { Failure } from "../result/failure"
import { LinkedAbortController, unlessAborted } from "./abort"

const LONGEST_TICK_MS = 1000
const FEWEST_TICKS = 10

/** A timer that counts ticks, so a pause of this process uses up only one tick, however long the pause lasts. */
export class TimeLimit {
  private ticks = 0
  private readonly timer: NodeJS.Timeout

  constructor(seconds: number, onExpiry: () => void) {
    const count = Math.max(FEWEST_TICKS, Math.ceil((seconds * 1000) / LONGEST_TICK_MS))
    const tick = (): void => {
      if (++this.ticks < count) return
      this.clear()
      onExpiry()
    }
    this.timer = setInterval(tick, Math.ceil((seconds * 1000) / count))
  }

  /** Restarts the limit from now. */
  refresh(): void {
    this.ticks = 0
    this.timer.refresh()
  }

  /** Lets the process exit while the limit is running. */
  unref(): void {
    this.timer.unref()
  }

  clear(): void {
    clearInterval(this.timer)
  }
}

/** Like `AbortSignal.timeout`, but in seconds, and a pause of this process does not count. */
export function timeoutSignal(seconds: number): AbortSignal {
  const controller = new AbortController()
  const expire = (): void =>
    controller.abort(new DOMException(`There was no answer within ${seconds} s.`, "TimeoutError"))
  new TimeLimit(seconds, expire).unref()
  return controller.signal
}

/** Rejects, and aborts the signal of `work`, after `seconds` or when `outer` aborts. `what` completes "Could not ...". */
export async function withTimeout<T>(
  seconds: number,
  what: string,
  work: (signal: AbortSignal) => Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  outer?.throwIfAborted()
  const limit = new LinkedAbortController(outer)
  const message = `Could not ${what} within ${seconds} s. --stall-timeout sets the limit.`
  const timer = new TimeLimit(seconds, () => limit.abort(new Failure({ code: "STEP_TIMEOUT", message }, "timed-out")))
  try {
    return await unlessAborted(limit.signal, work(limit.signal))
  } finally {
    timer.clear()
    limit.unlink()
  }
}
