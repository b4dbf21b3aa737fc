import { asClause, Failure, failed } from "../../../result/failure"
import type { FailedMeasurement, Measurement, OkMeasurement, Warning } from "../../../result/measurement-schema"
import { METRICS, type MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import type { StoreResult } from "../../../result/sandbox-schema"
import { counted, formatNumber } from "../../../result/units"
import { distinct } from "../../../result/warnings"
import type { Volume } from "../../core/mount"
import type { Store } from "../../core/store"
import type { StoreRecorder } from "../store-recorder"
import type { Trial } from "../trial"
import type { Turn } from "./round"

/** One candidate's turns at one row. */
interface Samples {
  finished: { measurement: OkMeasurement; timedS: number }[]
  stopped: (Omit<Turn, "atS"> & { tooSlow: boolean })[]
  failure?: FailedMeasurement
}

function stoppedTurns(row: MetricId, count: number): Warning {
  return {
    code: "stopped-turns",
    message: `${counted(count, "turn")} at ${row} ran longer than any that ended, and were stopped. The figure is from the other turns, so it flatters this store.`,
  }
}

function stoppedFailure({ stopped }: Samples): Failure {
  const after_s = Math.max(...stopped.map(({ wallS }) => wallS))
  const tooSlow = stopped.some((turn) => turn.tooSlow)
  const why = tooSlow ? "as the store was far behind" : "to keep the budget"
  const message = `A turn was stopped after ${formatNumber(after_s)} s, ${why}. Raise --budget for a figure.`
  return new Failure({ code: tooSlow ? "TOO_SLOW" : "BUDGET", message, after_s }, "timed-out")
}

/** Says why a failed row rules a candidate out, in words that follow its name. */
export function reasonOf(row: MetricId, { status, error }: Pick<FailedMeasurement, "status" | "error">): string {
  const { label, program } = METRICS[row]
  if (error.missing_operations) return `cannot run ${program ?? label} (no ${error.missing_operations.join(", ")})`
  const cause = error.syscall ? `${error.syscall}: ${error.code}` : asClause(error.message)
  return `${status === "unsupported" ? "cannot do" : "failed at"} ${label} (${cause})`
}

/** A store that `choose` considers, and everything measured on it. */
export class Candidate {
  /** Why it cannot win. */
  ruledOut: string | undefined
  /** Set if it can take no turn at all. */
  unusable: Failure | undefined
  /** Whether its probe had to be stopped. It then takes its first turn after the others. */
  isSlow = false
  /** The store on which it takes its turns at the rows that write. */
  volume: Volume | undefined
  private readonly rows = new Map<MetricId, Samples>()

  constructor(
    /** The trial of its provider. */
    readonly trial: Trial,
    readonly recorder: StoreRecorder,
  ) {}

  get store(): Store {
    return this.recorder.store
  }

  get name(): string {
    return this.store.name
  }

  /** A stopped turn leaves its files and its claim on the folder, so later turns use a new folder. */
  get folder(): string | undefined {
    const stops = new Set([...this.rows.values()].flatMap(({ stopped }) => stopped)).size
    return stops > 0 ? `s${stops}` : undefined
  }

  giveUp(reason: string, failure: Failure): void {
    this.ruledOut ??= reason
    this.unusable ??= failure
  }

  /** The rows that have not failed. */
  due(rows: MetricId[]): MetricId[] {
    return this.unusable ? [] : rows.filter((row) => !this.samplesOf(row).failure)
  }

  wasStoppedAt(rows: MetricId[]): boolean {
    return rows.some((row) => this.samplesOf(row).stopped.length > 0)
  }

  hasDirectSample(rows: MetricId[]): boolean {
    return rows.some((row) => this.samplesOf(row).finished.some(({ measurement }) => measurement.direct))
  }

  add(row: MetricId, measurement: Measurement, timedS: number): void {
    if (measurement.status === "ok") this.samplesOf(row).finished.push({ measurement, timedS })
    else this.samplesOf(row).failure = measurement
  }

  addStop(rows: MetricId[], turn: Omit<Turn, "atS">, tooSlow: boolean): void {
    const stop = { ...turn, tooSlow }
    for (const row of rows) this.samplesOf(row).stopped.push(stop)
  }

  discardSamples(rows: MetricId[]): void {
    for (const row of rows) this.samplesOf(row).finished = []
  }

  /** `notRun` is the outcome of a row that had no turn. `newSandboxes` says whether each turn at a row had its own. */
  result(rows: MetricId[], notRun: Failure, newSandboxes: (row: MetricId) => boolean): StoreResult {
    const measured = rows.map((row) => [row, this.measurementOf(row, notRun, newSandboxes(row))] as const)
    const { name, ...own } = this.recorder.snapshot()
    return {
      name,
      provider: this.trial.provider.name,
      ...own,
      measurements: Object.fromEntries(measured),
      warnings: distinct([...own.warnings, ...measured.flatMap(([, { warnings }]) => warnings)]),
    }
  }

  /** The turns that ended are the faster ones, so they give no figure once half of all turns ran longer. */
  private measurementOf(row: MetricId, notRun: Failure, newSandboxes: boolean): Measurement {
    const samples = this.samplesOf(row)
    const { finished, stopped, failure } = samples
    if (failure) return failure
    const longestS = Math.max(-1, ...finished.map(({ timedS }) => timedS))
    const longer = stopped.filter(({ timedS }) => timedS > longestS).length
    if (longer >= finished.length) return failed(row, longer > 0 ? stoppedFailure(samples) : (this.unusable ?? notRun))
    const turns = finished.map(({ measurement }) => measurement)
    const pooled = pool(row, turns)
    const warnings = [...pooled.warnings, ...(longer > 0 ? [stoppedTurns(row, longer)] : [])]
    return { ...pooled, sandboxes: newSandboxes ? turns.length : 1, warnings }
  }

  private samplesOf(row: MetricId): Samples {
    if (!this.rows.has(row)) this.rows.set(row, { finished: [], stopped: [] })
    return this.rows.get(row) as Samples
  }
}
