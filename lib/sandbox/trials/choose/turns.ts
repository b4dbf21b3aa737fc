/** The executor of `choose`: it takes a candidate's turn on its real store. */
import { modeOf } from "../../../directory/runner/modes"
import type { TrialSettings } from "../../../options/settings"
import { blameOf, STORE_COMMAND } from "../../../result/blame"
import { asClause, Failure, hasCode } from "../../../result/failure"
import type { Measurement, Measurements } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { safeFailure } from "../../../result/redact"
import type { Mount, Volume } from "../../core/mount"
import { sh } from "../../core/shell"
import { bench } from "../bench"
import { contentsFor, isColdRow, provideAhead, takeColdTurn } from "../cold-turn"
import { WRITING_ROWS } from "../rows"
import { run } from "../run/run"
import { settle } from "../run/turns"
import type { Attempt, Executor, Outcome } from "../schedule"
import { holds, provide, workdirOf } from "../store-contents"
import { StoreRecorder } from "../store-recorder"
import { ioOf, ioSettings } from "../store-run"
import type { Trial } from "../trial"
import { withoutSameMachine } from "../warnings"
import type { Budget } from "./budget"
import { applySetUpFailure } from "./eligibility"
import { requireAnswer } from "./hangs"
import { limitedTurn } from "./limited-turn"
import type { Sandboxes } from "./sandboxes"
import type { StoreCandidate } from "./store-candidate"
import { inSubTrial, stopAfter } from "./sub-trial"
import type { TurnPlan, TurnSample } from "./turn"

export function writesInPlace(rows: MetricId[], settings: TrialSettings): boolean {
  return rows.every((row) => WRITING_ROWS.includes(row) && !isColdRow(row, settings))
}

function failureOf({ by, rows }: TurnPlan, measurements: Measurements): Failure | undefined {
  for (const one of (by ? [by] : rows).map((row) => measurements[row])) {
    if (one && one.status !== "ok") return new Failure(one.error, one.status)
  }
  return undefined
}

export class Turns implements Executor<StoreCandidate, TurnPlan, TurnSample> {
  private readonly isAcrossProviders: boolean
  /** A candidate's next turn fails with this, as its files could not be put on its store. */
  private readonly unprovided = new Map<StoreCandidate, Failure>()

  constructor(
    candidates: StoreCandidate[],
    private readonly sandboxes: Sandboxes,
    private readonly budget: Budget,
  ) {
    this.isAcrossProviders = new Set(candidates.map(({ trial }) => trial)).size > 1
  }

  async beginRound(entrants: StoreCandidate[], plan: TurnPlan | null): Promise<void> {
    if (!plan) return
    if (writesInPlace(plan.rows, (entrants[0] as StoreCandidate).trial.settings)) await this.sandboxes.openFor(entrants)
    for (const [at, candidate] of entrants.entries()) {
      // One share of the time stays for the turns.
      const limitS = this.budget.leftS / (entrants.length - at + 1)
      await this.provide(candidate, plan, limitS).catch((error: unknown) => {
        candidate.trial.signal.throwIfAborted()
        if (plan.by && hasCode(error, "BUDGET")) applySetUpFailure(candidate, safeFailure(error), limitS)
        else this.unprovided.set(candidate, safeFailure(error))
      })
    }
  }

  /** Across providers, each round has new sandboxes, as one sandbox may be faster than the provider's next. */
  async endRound(): Promise<void> {
    if (this.isAcrossProviders) await this.sandboxes.closeAll()
  }

  async settle(candidate: StoreCandidate): Promise<void> {
    const { trial, store } = candidate
    const sandbox = await this.sandboxes.ifOpen(candidate)
    if (!sandbox || this.budget.leftS <= 0) return
    await stopAfter(this.budget.leftS, trial.signal, ({ signal }) =>
      // If the sandbox is lost, the next turn on it finds that out.
      settle({ ...trial, signal }, sandbox, store).catch(() => trial.signal.throwIfAborted()),
    )
  }

  /** A failure of the sandbox or of a mount command gets a new sandbox. */
  async recover(candidate: StoreCandidate, failure: Failure): Promise<void> {
    const isOfSetUp = blameOf(failure) === "ours" || failure.detail.phase === STORE_COMMAND
    if (!isOfSetUp || failure.code === "PAUSED") return
    await this.sandboxes.close(candidate.trial)
  }

  async take(candidate: StoreCandidate, plan: TurnPlan, attempt: Attempt): Promise<Outcome<TurnSample>> {
    const settings = {
      ...ioSettings(plan.rows, attempt),
      only: plan.rows,
      files: plan.files,
      runs: 1,
      traced: plan.traced,
    }
    const sample = await this.measure(candidate, plan, settings).catch((error: unknown) => {
      // The budget has ended while the sandbox started.
      if (!hasCode(error, "BUDGET")) throw error
    })
    return sample ? { sample, failure: failureOf(plan, sample.measurements), io: ioOf(sample.measurements) } : {}
  }

  private async measure(
    candidate: StoreCandidate,
    plan: TurnPlan,
    settings: Partial<TrialSettings>,
  ): Promise<TurnSample> {
    const { trial } = candidate
    const unprovided = this.unprovided.get(candidate)
    if (this.unprovided.delete(candidate)) throw unprovided
    await this.provide(candidate, plan, this.budget.leftS)
    if (!writesInPlace(plan.rows, trial.settings)) {
      // A store may allow one mount at a time.
      await this.sandboxes.close(trial)
      if (isColdRow(plan.rows[0] as MetricId, trial.settings)) return this.coldTurn(candidate, plan)
      return limitedTurn(trial, plan, (watching, signal) => this.asRun(watching, signal, candidate, settings))
    }
    const mount = await this.sandboxes.mountOf(candidate)
    const sample = await limitedTurn(trial, this.withinBudget(plan), (watching, signal) =>
      this.inPlace(watching, signal, candidate, mount, settings),
    )
    if (sample.wasStopped) await this.makeNextFolder(candidate, mount)
    return sample
  }

  /** Starting a sandbox or copying files may have used time since the turn was planned. */
  private withinBudget(plan: TurnPlan): TurnPlan {
    return { ...plan, limit: { ...plan.limit, hardS: Math.min(plan.limit.hardS, this.budget.leftS) } }
  }

  /** The copy of the workspace, or the checkout of `attach`, is in no turn's limit. */
  private async provide(candidate: StoreCandidate, { rows, files }: TurnPlan, limitS: number): Promise<void> {
    const { trial, recorder } = candidate
    const store = { recorder, volume: candidate.volume as Volume }
    const wanted = contentsFor(rows[0] as MetricId, trial.settings, files)
    if (holds(store.volume, wanted)) return
    const mount = writesInPlace(rows, trial.settings) ? await this.sandboxes.mountOf(candidate) : undefined
    if (!mount) await this.sandboxes.close(trial)
    await stopAfter(limitS, trial.signal, ({ signal }) =>
      inSubTrial(trial, recorder, signal, {}, (own) =>
        mount ? provide(own, { ...store, mount }, wanted) : provideAhead(own, store, wanted),
      ),
    )
  }

  private async coldTurn(candidate: StoreCandidate, plan: TurnPlan): Promise<TurnSample> {
    const { trial, recorder } = candidate
    const [row] = plan.rows as [MetricId]
    const store = { recorder, volume: candidate.volume as Volume }
    const sample = await limitedTurn(trial, this.withinBudget(plan), (watching, signal) =>
      inSubTrial(watching, recorder, signal, { traced: plan.traced }, async (own) => ({
        [row]: await takeColdTurn(own, store, row, plan.files),
      })),
    )
    // Only the command of `attach` reports its timing. For a stopped turn, that is a lower bound.
    const measurement = sample.measurements.attach
    return measurement?.status === "ok" ? { ...sample, timedS: measurement.median } : sample
  }

  private async inPlace(
    trial: Trial,
    signal: AbortSignal,
    candidate: StoreCandidate,
    mount: Mount,
    settings: Partial<TrialSettings>,
  ): Promise<Measurements> {
    const { recorder, folder } = candidate
    const rows = settings.only as MetricId[]
    const options = {
      settings: { ...settings, batches: 1, workdir: trial.settings.project && workdirOf(mount) },
      signal,
      folder,
    }
    const { measurements, outcome, error } = await bench(trial, recorder, mount, modeOf(rows[0] as MetricId), options)
    if (outcome === "stalled" && error && blameOf({ detail: error }) === "store") {
      candidate.markHung(`stopped answering (${asClause(error.message)})`, new Failure(error, outcome), this.budget)
    }
    return Object.fromEntries(rows.map((row) => [row, withoutSameMachine(measurements[row] as Measurement)]))
  }

  /** A row that needs more sandboxes or stores is measured by a whole `run` of that row. */
  private async asRun(
    trial: Trial,
    signal: AbortSignal,
    candidate: StoreCandidate,
    settings: Partial<TrialSettings>,
  ): Promise<Measurements> {
    const rows = settings.only as MetricId[]
    const recorder = new StoreRecorder(candidate.store, rows, () => undefined)
    // Visibility needs its own rounds, whose delays cover a cache's period.
    await inSubTrial(trial, recorder, signal, { ...settings, rounds: rows.includes("visibility") ? null : 1 }, run.run)
    candidate.recorder.warn(...recorder.result.warnings.filter(({ code }) => code !== "unstable"))
    return recorder.result.measurements
  }

  /** After a stopped turn, this also shows whether the store has hung. */
  private makeNextFolder(candidate: StoreCandidate, { sandbox, dir }: Mount): Promise<void> {
    const { budget } = this
    candidate.stops += 1
    return requireAnswer(candidate, sandbox, budget, {
      script: sh`mkdir ${`${dir}/${candidate.folder}`}`,
      what: "A turn did not end, and then a mkdir",
      limitS: Math.min(budget.limits.answer, Math.max(1, budget.leftS)),
      signal: candidate.trial.signal,
    })
  }
}
