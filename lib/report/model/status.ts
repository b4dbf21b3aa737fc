/** Every directory command loads this file, so it imports no schema. */
import { METRIC_IDS, METRICS } from "../../result/metrics"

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
