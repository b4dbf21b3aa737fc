/** What a check found, in the one form that `choose`, the gate and the reports read. */
import { maxBy } from "es-toolkit"
import * as v from "valibot"
import { asClause } from "../failure"
import { type ErrorDetail, ErrorSchema } from "../measurement-schema"
import { outputTyped } from "../output-typed"

/** Both lists go from the best to the worst. */
const VERDICTS = ["pass", "unknown", "fail"] as const
const SEVERITIES = ["minor", "major", "fatal"] as const

export const FindingSchema = outputTyped(
  v.object({
    check: v.string(),
    /** One thing that the check tried, such as `flock`. A finding without it is about the whole check. */
    part: v.optional(v.string()),
    verdict: v.picklist(VERDICTS),
    /** What a fail means: `fatal` rules the store out, a report's answer names `major` too, and `minor` is only listed. */
    severity: v.picklist(SEVERITIES),
    /** What was seen, or why nothing is known. */
    detail: v.string(),
    /** Unless it passed: the words that follow the store's name in a sentence, as in "loses fsynced data". */
    reason: v.optional(v.string()),
    /** With `unknown`: the check failed or ran out of time. With `fail`: the store's error. */
    error: v.optional(ErrorSchema),
  }),
)

export type SavedFinding = v.InferOutput<typeof FindingSchema>

export interface Finding extends SavedFinding {
  /** The check's own word for the verdict, such as `lost`. */
  outcome?: string
  /** Its id in the gate, where that is not `check` or `check:part`. */
  row?: string
  /** Set on an unknown that saw no fault where it looked for one, so that a later fail is a regression. */
  sawNoFault?: boolean
}

/** Combines findings: a fail outranks an unknown, and an unknown a pass. Then the severity decides, and then the order. */
export function worstOf(findings: readonly Finding[]): Finding | undefined {
  return maxBy(
    findings,
    ({ verdict, severity }) => VERDICTS.indexOf(verdict) * SEVERITIES.length + SEVERITIES.indexOf(severity),
  )
}

export function idOf({ row, check, part }: Finding): string {
  return row ?? (part === undefined ? check : `${check}:${part}`)
}

export function reasonOf({ reason, part, check, detail }: Finding): string {
  return reason ?? `fails the check of ${part ?? check} (${asClause(detail)})`
}

/** The finding of a check that ended early. `severity` is that of the worst fail that it could still have found. */
export function unfinished(check: string, severity: Finding["severity"], error: ErrorDetail): SavedFinding {
  const reason =
    error.code === "BUDGET"
      ? `was not checked for ${check} within the budget`
      : `could not be checked for ${check} (${asClause(error.message)})`
  return { check, verdict: "unknown", severity, detail: error.message, reason, error }
}

export function isUnfinished(finding: Finding): finding is Finding & { error: ErrorDetail } {
  return finding.verdict === "unknown" && finding.error !== undefined
}

/** Why the store must not be chosen, in words that follow its name. */
export function whyRuledOut(findings: readonly Finding[]): string | undefined {
  const worst = worstOf(findings)
  return worst?.verdict === "fail" && worst.severity === "fatal" ? reasonOf(worst) : undefined
}

/** The first check that could have ruled the store out, but failed or ran out of time. Nothing is known against the store. */
export function firstUnanswered(findings: readonly Finding[]): (Finding & { error: ErrorDetail }) | undefined {
  return findings.filter(isUnfinished).find(({ severity }) => severity === "fatal")
}
