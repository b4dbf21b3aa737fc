import { mapValues } from "es-toolkit"
import type { Failure } from "../../../result/failure"
import type { Measurement } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import type { StoreResult } from "../../../result/sandbox-schema"
import { distinct } from "../../../result/warnings"
import type { Volume } from "../../core/mount"
import type { Store } from "../../core/store"
import type { StoreRecorder } from "../store-recorder"
import type { Trial } from "../trial"
import type { Budget } from "./budget"
import { Candidate } from "./candidate"

/** A candidate with its real store and provider. */
export class StoreCandidate extends Candidate {
  /** The store on which it takes its turns at the rows that write. */
  volume: Volume | undefined
  /** How many of its turns were stopped. */
  stops = 0
  /** Set once it has left a request unanswered, so that nothing waits for it again. */
  mayHaveHung = false

  constructor(
    /** The trial of its provider. */
    readonly trial: Trial,
    readonly recorder: StoreRecorder,
  ) {
    super(recorder.store.name)
  }

  get store(): Store {
    return this.recorder.store
  }

  /** A stopped turn leaves its files and its claim on the folder, so later turns use a new folder. */
  get folder(): string | undefined {
    return this.stops > 0 ? `s${this.stops.toString(36)}` : undefined
  }

  /** It gets no more turns, and the clean-up does not wait long for it. */
  markHung(reason: string, failure: Failure, budget: Budget): void {
    this.ruledOut ??= reason
    this.unusable ??= failure
    this.shortenCleanUp(budget)
  }

  shortenCleanUp({ limits }: Budget): void {
    this.mayHaveHung = true
    this.trial.manager.limitCleanUp(this.store, limits.hungCleanUp)
  }

  /** `sharesSandbox` says whether all turns at a row ran in one sandbox. */
  result(rows: MetricId[], notRun: Failure, sharesSandbox: (row: MetricId) => boolean, files: number): StoreResult {
    const measurements = mapValues(this.measurements(rows, notRun) as Record<string, Measurement>, (one, row) =>
      one.status === "ok" && sharesSandbox(row as MetricId) ? { ...one, sandboxes: 1 } : one,
    )
    const { name, ...own } = this.recorder.snapshot()
    const ofRows = Object.values(measurements).flatMap(({ warnings }) => warnings)
    return {
      name,
      provider: this.trial.provider.name,
      ...own,
      ...(own.settings && { settings: { ...own.settings, files } }),
      measurements,
      warnings: distinct([...own.warnings, ...this.warnings, ...ofRows]),
    }
  }
}
