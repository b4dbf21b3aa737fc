import { Failure, failed } from "../../../result/failure"
import type {
  FailedMeasurement,
  Measurement,
  Measurements,
  OkMeasurement,
  Warning,
} from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import { counted, formatNumber } from "../../../result/units"
import { FailureLog } from "./failures"
import type { TurnPlan, TurnSample } from "./turn"

/** One candidate's turns at one row. */
interface Samples {
  finished: { measurement: OkMeasurement; timedS: number }[]
  stopped: { timedS: number; wallS: number; tooSlow: boolean }[]
  failure?: FailedMeasurement
  /** The latest failure after which a turn was to be taken again. */
  retaken?: Failure
}

function stoppedTurns(row: MetricId, count: number): Warning {
  return {
    code: "stopped-turns",
    message: `${counted(count, "turn")} at ${row} were stopped for being slow. The figure is from the other turns, so the true median is higher.`,
  }
}

function stoppedFailure({ stopped }: Samples): Failure {
  const after_s = Math.max(...stopped.map(({ wallS }) => wallS))
  const tooSlow = stopped.some((turn) => turn.tooSlow)
  const why = tooSlow ? "as the store was far behind" : "to keep the budget"
  const message = `A turn was stopped after ${formatNumber(after_s)} s, ${why}. Raise --budget for a figure.`
  return new Failure({ code: tooSlow ? "TOO_SLOW" : "BUDGET", message, after_s }, "timed-out")
}

/** What `choose` knows of one store. */
export class Candidate {
  /** Why it cannot win, by its own fault. Reasons follow the name in a sentence. */
  ruledOut: string | undefined
  /** Why it cannot be compared, where nothing is known against it. */
  unmeasured: string | undefined
  /** A check that could have ruled it out did not finish. It can be beaten, but it cannot win or tie. */
  unchecked: string | undefined
  /** Set if a larger budget would help an unmeasured or unchecked candidate. */
  needsTime = false
  /** Set if it can take no turn at all. */
  unusable: Failure | undefined
  /** Whether its probe had to be stopped. It then takes its first turn after the others. */
  isSlow = false
  /** The figure of a first turn that only warmed the caches. */
  firstS: number | undefined
  readonly failures = new FailureLog()
  /** The failures of the turns that were taken again. */
  readonly retakes: Failure[] = []
  private readonly rows = new Map<MetricId, Samples>()

  constructor(readonly name: string) {}

  get isEligible(): boolean {
    return !this.ruledOut && !this.unmeasured
  }

  get warnings(): Warning[] {
    const latest = this.retakes.at(-1)
    if (!latest) return []
    const were = this.retakes.length === 1 ? "was" : "were"
    const message = `${counted(this.retakes.length, "turn")} failed and ${were} taken again. The latest error: ${latest.message}`
    return [{ code: "retaken", message }]
  }

  /** The rows that have not failed. */
  due(rows: MetricId[]): MetricId[] {
    return this.unusable ? [] : rows.filter((row) => !this.samplesOf(row).failure)
  }

  wasStoppedAt(rows: MetricId[]): boolean {
    return rows.some((row) => this.samplesOf(row).stopped.length > 0)
  }

  hasHadTurnAt(row: MetricId): boolean {
    const { finished, stopped, failure } = this.samplesOf(row)
    return finished.length + stopped.length > 0 || failure !== undefined
  }

  /** A row without a measurement was stopped. */
  add({ rows, limit }: TurnPlan, { measurements, timedS, wallS }: TurnSample): void {
    for (const row of rows) {
      const [measurement, samples] = [measurements[row], this.samplesOf(row)]
      if (!measurement) samples.stopped.push({ timedS, wallS, tooSlow: timedS >= limit.timedS })
      else if (measurement.status === "ok") samples.finished.push({ measurement, timedS })
      else samples.failure = measurement
    }
  }

  addRetake({ rows }: TurnPlan, failure: Failure): void {
    this.retakes.push(failure)
    for (const row of rows) this.samplesOf(row).retaken = failure
  }

  /** Records a turn whose failure is final. The rows that it finished keep their figures. */
  addFailed(plan: TurnPlan, failure: Failure, sample?: TurnSample): void {
    const failures = Object.fromEntries(plan.rows.map((row) => [row, failed(row, failure)]))
    this.add(plan, { timedS: 0, wallS: 0, ...sample, measurements: { ...failures, ...sample?.measurements } })
  }

  /** Withdraws the figures of these rows, as the store may not have done their work. */
  withdraw(rows: MetricId[], failure: Failure): void {
    this.unusable = failure
    this.discardSamples(rows)
  }

  discardSamples(rows: MetricId[]): void {
    for (const row of rows) Object.assign(this.samplesOf(row), { finished: [], stopped: [] })
  }

  /** `notRun` is the outcome of a row that had no turn. */
  measurements(rows: MetricId[], notRun: Failure): Measurements {
    return Object.fromEntries(rows.map((row) => [row, this.measurementOf(row, notRun)]))
  }

  /** The turns that ended are the faster ones, so they give no figure once half of all turns ran longer. */
  private measurementOf(row: MetricId, notRun: Failure): Measurement {
    const samples = this.samplesOf(row)
    const { finished, stopped, failure } = samples
    if (failure) return failure
    const longestS = finished.reduce((most, { timedS }) => Math.max(most, timedS), -1)
    const longer = stopped.filter(({ timedS }) => timedS > longestS).length
    if (longer >= finished.length) {
      const cause = this.unusable ?? this.failures.latest ?? samples.retaken ?? notRun
      return failed(row, longer > 0 ? stoppedFailure(samples) : cause)
    }
    const turns = finished.map(({ measurement }) => measurement)
    const pooled = pool(row, turns)
    return {
      ...pooled,
      ...(row === "exec" && this.firstS !== undefined && { first_s: this.firstS }),
      sandboxes: turns.length,
      warnings: [...pooled.warnings, ...(longer > 0 ? [stoppedTurns(row, longer)] : [])],
    }
  }

  private samplesOf(row: MetricId): Samples {
    if (!this.rows.has(row)) this.rows.set(row, { finished: [], stopped: [] })
    return this.rows.get(row) as Samples
  }
}
