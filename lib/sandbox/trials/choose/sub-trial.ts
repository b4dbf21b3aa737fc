import { setMaxListeners } from "node:events"
import type { TrialSettings } from "../../../options/settings"
import { LinkedAbortController } from "../../../process/abort"
import { TimeLimit } from "../../../process/timeout"
import { Failure } from "../../../result/failure"
import type { StoreRecorder } from "../store-recorder"
import type { Trial } from "../trial"

export function outOfTime(): Failure {
  return new Failure({ code: "BUDGET", message: "It was stopped to keep the budget." }, "timed-out")
}

/** Calls `work` with a signal that aborts after `seconds`, or when `outer` does. Unlike `withTimeout`, it waits for the work. */
export async function stopAfter<T>(
  seconds: number,
  outer: AbortSignal,
  work: (stop: AbortController) => Promise<T>,
): Promise<T> {
  const stop = new LinkedAbortController(outer)
  setMaxListeners(0, stop.signal)
  const limit = new TimeLimit(Math.max(0.01, seconds), () => stop.abort(outOfTime()))
  try {
    return await work(stop)
  } finally {
    limit.clear()
    stop.unlink()
  }
}

/**
 * Runs `work` on a trial of one store within `trial`, and removes what it created. `signal` stops it alone, and its
 * failures do not make the command fail.
 */
export async function inSubTrial<T>(
  trial: Trial,
  recorder: StoreRecorder,
  signal: AbortSignal,
  settings: Partial<TrialSettings>,
  work: (own: Trial) => Promise<T>,
): Promise<T> {
  const own: Trial = {
    ...trial,
    stores: [recorder.store],
    recorders: [recorder],
    settings: { ...trial.settings, ...settings },
    manager: trial.manager.scoped(signal),
    signal,
    fault: () => undefined,
  }
  try {
    return await work(own)
  } finally {
    if (!trial.signal.aborted) await own.manager.releaseOwn()
  }
}
