/** Runs one turn within its limit, and measures how long its timed work ran. */
import type { Progress } from "../../../directory/options"
import { observePauses, pausedFailure, timed } from "../../../process/pauses"
import type { Measurements } from "../../../result/measurement-schema"
import type { Trial } from "../trial"
import { outOfTime, stopAfter } from "./sub-trial"
import type { TurnPlan, TurnSample } from "./turn"

const CHECK_LIMIT_MS = 100

/** The errors of the rows that a stop has cut off. */
const CUT_OFF = ["INTERRUPTED", "NOT_RUN", "BUDGET"]

/** Adds up the time between the progress events that start and end timed work. */
class Stopwatch {
  private totalMs = 0
  private since: number | null = null

  get isRunning(): boolean {
    return this.since !== null
  }

  get seconds(): number {
    return (this.totalMs + (this.since === null ? 0 : performance.now() - this.since)) / 1000
  }

  set(running: boolean): void {
    this.totalMs = this.seconds * 1000
    this.since = running ? performance.now() : null
  }
}

/** `measure` gets a trial whose progress is watched, and a signal that stops it at the limit. */
export function limitedTurn(
  trial: Trial,
  { by, limit, status }: TurnPlan,
  measure: (trial: Trial, signal: AbortSignal) => Promise<Measurements>,
): Promise<TurnSample & { wasStopped: boolean }> {
  const [wall, timedWork] = [new Stopwatch(), new Stopwatch()]
  // The steps of `agent_task` report their own rows.
  const watched = by === "agent_task" ? undefined : by
  return stopAfter(limit.hardS, trial.signal, async (stop) => {
    const { signal } = stop
    const progress = ({ phase, metric, timing }: Progress): void => {
      timedWork.set(Boolean(timing) && !signal.aborted && (!watched || metric === watched))
      trial.progress({ phase: `${phase} (${status})`, metric, timing })
    }
    const checkLimit = (): void => {
      const isBehind = timedWork.isRunning && timedWork.seconds >= limit.timedS
      if (isBehind && wall.seconds >= limit.graceS) stop.abort(outOfTime())
    }
    signal.addEventListener("abort", () => timedWork.set(false))
    wall.set(true)
    const timer = setInterval(checkLimit, CHECK_LIMIT_MS)
    const watching = { ...trial, progress, announce: (phase: string): void => progress({ phase }) }
    const untilStopped = (): Promise<Measurements> =>
      measure(watching, signal).catch((error: unknown) => (signal.aborted ? {} : Promise.reject(error)))
    const { value, paused } = await observePauses(() => timed(untilStopped)).finally(() => clearInterval(timer))
    trial.signal.throwIfAborted()
    if (paused && signal.aborted) throw pausedFailure()
    const ended = Object.entries(value[0]).filter(
      ([, one]) => one.status === "ok" || !signal.aborted || !CUT_OFF.includes(one.error.code),
    )
    const measurements = Object.fromEntries(ended)
    return { measurements, timedS: timedWork.seconds, wallS: wall.seconds, wasStopped: signal.aborted }
  })
}
