/** Takes one candidate's turn at some rows, within a limit. */

import type { Progress } from "../../../directory/options"
import { modeOf } from "../../../directory/runner/modes"
import type { TrialSettings } from "../../../options/settings"
import { observePauses, timed } from "../../../process/pauses"
import { Failure, failed, hasCode } from "../../../result/failure"
import type { Measurement, Measurements } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { safeFailure } from "../../../result/redact"
import { Mount, type Volume } from "../../core/mount"
import type { Opened } from "../../core/sandbox-manager"
import { bench } from "../bench"
import { WRITING_ROWS } from "../rows"
import { run } from "../run/run"
import { settle } from "../run/turns"
import { StoreRecorder } from "../store-recorder"
import type { Trial } from "../trial"
import { withoutSameMachine } from "../warnings"
import type { Budget, TurnLimit } from "./budget"
import type { Candidate } from "./candidate"
import { outOfTime, stopAfter, subTrial } from "./sub-trial"

const CHECK_LIMIT_MS = 100

/** These failures say nothing about the store, so the turn is taken once more. */
const TRANSIENT = ["SANDBOX_LOST", "PAUSED"]

export interface TurnRequest {
  candidate: Candidate
  rows: MetricId[]
  limit: TurnLimit
  settings: Partial<TrialSettings>
  /** The row whose timed work counts towards `limit.timedS`. Without one, all timed work counts. */
  watched?: MetricId
}

export interface TurnOutcome {
  /** The rows that ended. The others were stopped. */
  measurements: Measurements
  /** How long the timed work ran. It is 0 if a pause makes that unknown. */
  timedS: number
  wallS: number
}

/** Adds up the time between the progress events that start and end timed work. */
class Stopwatch {
  private totalMs = 0
  private since: number | null = null

  get seconds(): number {
    return (this.totalMs + (this.since === null ? 0 : performance.now() - this.since)) / 1000
  }

  set(running: boolean): void {
    this.totalMs = this.seconds * 1000
    this.since = running ? performance.now() : null
  }
}

export function writesInPlace(rows: MetricId[]): boolean {
  return rows.every((row) => WRITING_ROWS.includes(row))
}

export class Turns {
  /** For each provider, the sandbox that has all its candidates mounted. */
  private readonly sandboxes = new Map<Trial, Opened>()

  constructor(
    private readonly candidates: Candidate[],
    private readonly budget: Budget,
  ) {}

  async take(request: TurnRequest): Promise<TurnOutcome> {
    const first = await this.attempt(request)
    const isTransient = (one: Measurement): boolean => one.status !== "ok" && TRANSIENT.includes(one.error.code)
    if (!Object.values(first.measurements).some(isTransient)) return first
    await this.closeSandbox(request.candidate.trial)
    return this.attempt(request)
  }

  /** Waits for the background work of the candidate's last turn. */
  async settle({ trial, store }: Candidate): Promise<void> {
    const sandbox = this.sandboxes.get(trial)?.sandbox
    if (!sandbox || this.budget.leftS <= 0) return
    await stopAfter(this.budget.leftS, trial.signal, ({ signal }) =>
      // If the sandbox is lost, the next turn finds that out.
      settle({ ...trial, signal }, sandbox, store).catch(() => trial.signal.throwIfAborted()),
    )
  }

  async closeSandboxes(): Promise<void> {
    await Promise.all([...this.sandboxes.keys()].map((trial) => this.closeSandbox(trial)))
  }

  private async closeSandbox(trial: Trial): Promise<void> {
    const opened = this.sandboxes.get(trial)
    this.sandboxes.delete(trial)
    if (opened) await trial.manager.close(opened.sandbox)
  }

  private async mountOf({ trial, volume }: Candidate): Promise<Mount> {
    if (!this.sandboxes.has(trial)) {
      const usable = this.candidates.filter((candidate) => candidate.trial === trial && !candidate.unusable)
      const wanted = usable.map((candidate) => ({ volume: candidate.volume as Volume, role: "writer" as const }))
      const open = ({ signal }: AbortController): Promise<Opened> => trial.manager.open(wanted, undefined, signal)
      trial.progress({ phase: `starting a sandbox on ${trial.provider.name}` })
      this.sandboxes.set(trial, await stopAfter(this.budget.leftS, trial.signal, open))
    }
    const mount = this.sandboxes.get(trial)?.mounts.get(volume as Volume)
    if (mount instanceof Mount) return mount
    throw mount
  }

  private async attempt(request: TurnRequest): Promise<TurnOutcome> {
    const { candidate, rows } = request
    try {
      if (writesInPlace(rows)) {
        const mount = await this.mountOf(candidate)
        return await this.limited(request, (trial, signal) => this.inPlace(trial, signal, mount, request))
      }
      // A store may allow one mount at a time.
      await this.closeSandbox(candidate.trial)
      return await this.limited(request, (trial, signal) => this.asRun(trial, signal, request))
    } catch (error) {
      candidate.trial.signal.throwIfAborted()
      const failures = hasCode(error, "BUDGET") ? [] : rows.map((row) => [row, failed(row, safeFailure(error))])
      return { measurements: Object.fromEntries(failures), timedS: 0, wallS: 0 }
    }
  }

  private async limited(
    { candidate: { trial }, limit, watched }: TurnRequest,
    measure: (trial: Trial, signal: AbortSignal) => Promise<Measurements>,
  ): Promise<TurnOutcome> {
    const [wall, timedWork] = [new Stopwatch(), new Stopwatch()]
    return stopAfter(Math.min(limit.wallS, this.budget.leftS), trial.signal, async (stop) => {
      const progress = (event: Progress): void => {
        timedWork.set(Boolean(event.timing) && !stop.signal.aborted && (!watched || event.metric === watched))
        // Without these keys, a step gets no line of its own in a log.
        trial.progress({ phase: event.phase, metric: event.metric, timing: event.timing })
      }
      const checkLimit = (): void => {
        if (wall.seconds >= limit.afterS && timedWork.seconds >= limit.timedS) stop.abort(outOfTime())
      }
      stop.signal.addEventListener("abort", () => timedWork.set(false))
      wall.set(true)
      const timer = setInterval(checkLimit, CHECK_LIMIT_MS)
      const quiet = { ...trial, progress, announce: (phase: string): void => progress({ phase }) }
      const measureUntilStopped = (): Promise<Measurements> =>
        measure(quiet, stop.signal).catch((error: unknown) => (stop.signal.aborted ? {} : Promise.reject(error)))
      const { value, paused } = await observePauses(() => timed(measureUntilStopped)).finally(() =>
        clearInterval(timer),
      )
      trial.signal.throwIfAborted()
      const ended = Object.entries(value[0]).filter(
        ([, one]) =>
          one.status === "ok" || !stop.signal.aborted || !["INTERRUPTED", "NOT_RUN", "BUDGET"].includes(one.error.code),
      )
      const timedS = paused && stop.signal.aborted ? 0 : timedWork.seconds
      return { measurements: Object.fromEntries(ended), timedS, wallS: wall.seconds }
    })
  }

  private async inPlace(trial: Trial, signal: AbortSignal, mount: Mount, request: TurnRequest): Promise<Measurements> {
    const { candidate, rows } = request
    const { recorder, folder } = candidate
    const settings = { ...request.settings, only: rows, runs: 1, batches: 1 }
    const result = await bench(trial, recorder, mount, modeOf(rows[0] as MetricId), { settings, signal, folder })
    if (result.outcome === "stalled" && result.error) candidate.unusable ??= new Failure(result.error, "stalled")
    return Object.fromEntries(rows.map((row) => [row, withoutSameMachine(result.measurements[row] as Measurement)]))
  }

  /** A row that needs more sandboxes or stores is measured by a whole `run` of that row. */
  private async asRun(trial: Trial, signal: AbortSignal, request: TurnRequest): Promise<Measurements> {
    const { candidate, rows } = request
    const recorder = new StoreRecorder(candidate.store, rows, () => undefined)
    // Visibility needs its own rounds, whose delays cover a cache's period.
    const rounds = rows.includes("visibility") ? null : 1
    const own = subTrial(trial, recorder, signal, { ...request.settings, only: rows, runs: 1, rounds })
    try {
      await run.run(own)
    } finally {
      if (!trial.signal.aborted) await own.manager.releaseOwn()
    }
    candidate.recorder.warn(...recorder.result.warnings.filter(({ code }) => code !== "unstable"))
    return recorder.result.measurements
  }
}
