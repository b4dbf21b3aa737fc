import type { Trace } from "../../directory/trace/protocol"
import { repeatWhilePaused, unlessPaused } from "../../process/pauses"
import type { DirectoryResult, Settings } from "../../result/directory-schema"
import { type Failure, failed } from "../../result/failure"
import type { Measurement, Warning } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import { safeFailure } from "../../result/redact"
import type { StoreResult } from "../../result/sandbox-schema"
import { distinct } from "../../result/warnings"
import type { Store } from "../core/store"
import { trialWarnings } from "./warnings"

/**
 * A trial creates its own folders in a store that it has seen mounted. It also removes them afterwards, with whatever a
 * turn left there, and its own `left_behind` names what remains.
 */
const IGNORED_WARNINGS = ["created-dir", "leftovers"]

/** One store's part of a result. */
export class StoreRecorder {
  readonly result: StoreResult
  /** In `explain`: the latest trace, and the seconds in which each sandbox filled its local disk. */
  trace: Trace | undefined
  readonly fills: number[] = []
  /** The rows and extras that lost a sample to a pause. */
  private readonly paused = new Set<string>()

  constructor(
    readonly store: Store,
    private readonly metrics: MetricId[],
    private readonly onChange: () => void,
  ) {
    this.result = { name: store.name, measurements: {}, warnings: [] }
  }

  /** Whether one of these rows was asked for and has no outcome yet. */
  awaits(...rows: MetricId[]): boolean {
    return rows.some((row) => this.metrics.includes(row) && !this.result.measurements[row])
  }

  record(metric: MetricId, measurement: Measurement): void {
    if (!this.awaits(metric)) return
    this.result.measurements[metric] = this.withPause(metric, measurement)
    this.warn(...measurement.warnings)
    this.onChange()
  }

  extra(label: string, measurement: Measurement): void {
    this.result.extras = { ...this.result.extras, [label]: this.withPause(label, measurement) }
    this.onChange()
  }

  /** Takes one sample of these rows or extras, and takes it again if one of its timed parts spanned a pause. */
  sample<T>(labels: readonly string[], take: (attempt: number) => Promise<T>): Promise<T> {
    return repeatWhilePaused(
      (attempt) => unlessPaused(() => take(attempt)),
      () => this.notePause(labels),
    )
  }

  notePause(labels: readonly string[]): void {
    for (const label of labels) this.paused.add(label)
    this.warn(...labels.map(trialWarnings.paused))
  }

  /** Fails these rows with the failure of their last sample. */
  failSample(rows: readonly MetricId[], failure: Failure): void {
    if (failure.code === "PAUSED") this.notePause(rows)
    this.fail(failure, rows)
  }

  /** Fails each of these rows that has no outcome yet. */
  fail(error: unknown, metrics: readonly MetricId[] = this.metrics): void {
    for (const metric of metrics) this.record(metric, failed(metric, safeFailure(error)))
  }

  warn(...warnings: Warning[]): void {
    this.result.warnings = distinct([...this.result.warnings, ...warnings])
  }

  /** Copies the facts about the whole store from a turn's result. `asked` has the trial's settings, not the turn's. */
  copyFacts(
    { engine, settings, target, environment, measurements, warnings }: DirectoryResult,
    asked: Partial<Settings>,
  ): void {
    if (!this.result.engine)
      Object.assign(this.result, { engine, settings: { ...settings, ...asked }, target, environment })
    if (this.result.settings && !settings.direct) this.result.settings.direct = false
    const ofRows = new Set(Object.values(measurements).flatMap((one) => one.warnings.map(({ message }) => message)))
    this.warn(...warnings.filter(({ code, message }) => !IGNORED_WARNINGS.includes(code) && !ofRows.has(message)))
  }

  /** The rows are in the table's order, whatever order they were measured in. */
  snapshot(): StoreResult {
    const { measurements } = this.result
    const ordered = this.metrics.flatMap((metric) => (measurements[metric] ? [[metric, measurements[metric]]] : []))
    const { details, warnings = [] } = this.store
    return {
      ...this.result,
      ...(details && { details }),
      measurements: Object.fromEntries(ordered),
      warnings: distinct([...this.result.warnings, ...warnings]),
    }
  }

  private withPause(label: string, measurement: Measurement): Measurement {
    if (!this.paused.has(label)) return measurement
    return { ...measurement, warnings: distinct([...measurement.warnings, trialWarnings.paused(label)]) }
  }
}
