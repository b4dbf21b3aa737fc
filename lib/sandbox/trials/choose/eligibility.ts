/** Turns what the checks found into each candidate's right to win. */
import { blameOf } from "../../../result/blame"
import { asClause, type Failure } from "../../../result/failure"
import { type Finding, firstUnanswered, reasonOf, whyRuledOut } from "../../../result/findings/finding"
import type { Warning } from "../../../result/measurement-schema"
import { formatNumber } from "../../../result/units"
import type { Candidate } from "./candidate"
import { outOfTime } from "./sub-trial"

/** The warnings about a store that is known not to keep data, and the reason that each gives. */
const VOLATILE: Record<string, string> = {
  "memory-backed": "is memory",
  "fsync-ignored": "ignores fsync",
  "throwaway-overlay": "is thrown away with its container",
}

export function applyFindings(candidate: Candidate, findings: Finding[]): void {
  candidate.ruledOut ??= whyRuledOut(findings)
  const unanswered = firstUnanswered(findings)
  if (!unanswered) return
  candidate.unchecked = reasonOf(unanswered)
  candidate.needsTime = unanswered.error.code === "BUDGET"
}

/** For a candidate that could not be created, mounted or probed within `limitS`. */
export function applySetUpFailure(candidate: Candidate, failure: Failure, limitS: number): void {
  candidate.unusable ??= failure
  candidate.needsTime = failure.code === "BUDGET"
  const cause = asClause(failure.message)
  const waitedFor = asClause(failure.message.split(`${outOfTime().message} `)[1] ?? "")
  if (candidate.needsTime)
    candidate.unmeasured = `was not ready within ${formatNumber(limitS)} s${waitedFor && ` (${waitedFor})`}`
  else if (blameOf(failure) === "ours") candidate.unmeasured = `could not be set up (${cause})`
  else candidate.ruledOut ??= `cannot be used (${cause})`
}

/** If all candidates are volatile, the user is comparing such stores on purpose. */
export function ruleOutVolatile(stores: { candidate: Candidate; warnings: Warning[] }[]): void {
  const reasons = stores.map(({ warnings }) => warnings.flatMap(({ code }) => VOLATILE[code] ?? [])[0])
  if (reasons.every(Boolean)) return
  for (const [at, { candidate }] of stores.entries()) {
    if (reasons[at]) candidate.ruledOut ??= `${reasons[at]} (--allow-volatile lets it win)`
  }
}
