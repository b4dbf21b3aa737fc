/** Every directory command loads this file, so it imports no schema. */
import { METRIC_IDS, METRICS } from "../../result/metrics"
import { UNREADABLE } from "./row-metric"

/** The errors of a row that never ran, because a step that it needs did not work. */
export const SKIPPED_CODES: readonly (string | undefined)[] = [
  "NOT_RUN",
  "NO_FILE",
  "NO_STORE",
  ...METRIC_IDS.flatMap((id) => METRICS[id].skipped?.code ?? []),
]

/** The errors of a row whose turns `choose` stopped. */
const STOPPED_TEXTS = new Map([
  ["TOO_SLOW", "too slow"],
  ["BUDGET", "out of time"],
])

export interface Outcome {
  status: string
  error?: { code: string } | null
}

/** What a report shows in place of a figure. */
export function statusText({ status, error }: Outcome): string {
  if (!error || status === "unsupported") return status
  return SKIPPED_CODES.includes(error.code) ? "not run" : (STOPPED_TEXTS.get(error.code) ?? status)
}

/** Whether the store is at fault, which a report highlights and explains. */
export function isFault(outcome: Outcome): boolean {
  return ["failed", "timed-out", "stalled"].includes(statusText(outcome))
}

/** The errors of work that was stopped, never reached, or saved in a form that this release cannot read. */
const NO_OUTCOME = ["INTERRUPTED", "NOT_RUN", "BUDGET", "PAUSED", UNREADABLE]

/** Whether an error shows that the work was tried and failed. */
export function isFailureOfStore({ code }: { code: string }): boolean {
  return !NO_OUTCOME.includes(code)
}
