/** The sentences that open a report. */
import type { Comparison } from "../model/types"
import { decisionLines } from "./choose"
import { comparisonLines } from "./compare"

export function answerLines(comparison: Comparison): string[] {
  return comparison.decision ? decisionLines(comparison, comparison.decision) : comparisonLines(comparison)
}
