/** What the stopping rules of `choose` ask of its executor, and what they get back. */
import type { Measurements } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import type { TurnLimit } from "./budget"

export interface TurnPlan {
  rows: MetricId[]
  /** In a deciding round, only the failure of this row fails the turn. */
  by?: MetricId
  limit: TurnLimit
  /** The size of the agent rows' repository. */
  files: number
  /** The state of the contest, which is shown beside the turn's progress. */
  status: string
  /** For `explain`: the work runs under the tracer. */
  traced?: boolean
}

export interface TurnSample {
  /** The rows that ended. The others were stopped. */
  measurements: Measurements
  /** How long the timed work ran. */
  timedS: number
  wallS: number
}

export interface Reporting {
  announce(text: string): void
  save(): void
}
