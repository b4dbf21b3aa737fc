/** What `durability` and `consistency` found with a variant, and not without it. */
import { maxBy } from "es-toolkit"
import { type Finding, isUnfinished, reasonOf } from "../../../result/findings/finding"
import { findingsOf } from "../../../result/findings/saved"
import type { StoreResult } from "../../../result/sandbox-schema"
import type { Remedy } from "../../../result/trial-schemas/explanation"
import { formatNumber } from "../../../result/units"

export const SAFETY_CHECKS = ["durability", "consistency"] as const

/** A lag counts as longer from this factor and this difference, as it depends on when a cache was filled. */
const LONGER_FACTOR = 2
const LONGER_MS = 1000

/** Each is a predicate, as in "loses fsynced data". */
function newFailures(before: Finding[], after: Finding[]): string[] {
  const isSame = (a: Finding, b: Finding): boolean => a.check === b.check && a.part === b.part
  const isNew = (found: Finding): boolean => {
    const earlier = before.find((one) => isSame(one, found))
    return found.verdict === "fail" && (earlier?.verdict !== "fail" || earlier.outcome !== found.outcome)
  }
  const fresh = after.filter(isNew)
  const isBetter = ({ check, part, outcome }: Finding): boolean =>
    outcome === "stale" && before.some((one) => one.check === check && one.part === part && one.verdict === "fail")
  const whole = fresh.filter((one) => one.part === undefined && !isBetter(one))
  // A check's own verdict speaks for its parts.
  const parts = fresh.filter(({ part, check }) => part !== undefined && !whole.some((one) => one.check === check))
  return [...whole, ...parts].map(reasonOf)
}

function longerLag(before: StoreResult, after: StoreResult): string[] {
  const lags = Object.entries(after.consistency?.changes ?? {}).flatMap(([change, { lag_ms: ms }]) => {
    const earlierMs = before.consistency?.changes[change]?.lag_ms
    if (ms === null || typeof earlierMs !== "number") return []
    return ms > Math.max(LONGER_FACTOR * earlierMs, earlierMs + LONGER_MS) ? { change, ms, earlierMs } : []
  })
  const worst = maxBy(lags, ({ ms }) => ms)
  if (!worst) return []
  const [now, then] = [worst.ms, worst.earlierMs].map((ms) => formatNumber(ms / 1000))
  return [`shows a change (${worst.change}) to a second sandbox after ${now} s instead of ${then} s`]
}

function whyUnchecked(check: (typeof SAFETY_CHECKS)[number], stores: StoreResult[]): string | undefined {
  const error = stores
    .flatMap(findingsOf)
    .filter(isUnfinished)
    .find((one) => one.check === check)?.error
  if (error && error.code !== "BUDGET") return `${check} could not be checked: ${error.message}`
  if (error || stores.some((store) => !store[check])) return `The budget did not allow the check of ${check}.`
  const { durability, consistency } = stores[1] as StoreResult
  if (check === "durability" && durability?.verdict === "inconclusive") return `durability: ${durability.reason}`
  const isAlone = Object.values(consistency?.changes ?? {}).every(({ verdict }) => verdict === "unsupported")
  return check === "consistency" && isAlone ? "Sharing was not checked, as the store has no second client." : undefined
}

export function compareSafety(unchanged: StoreResult, variant: StoreResult): Pick<Remedy, "worse" | "unchecked"> {
  const [before, after] = [findingsOf(unchanged), findingsOf(variant)]
  return {
    worse: [...newFailures(before, after), ...longerLag(unchanged, variant)],
    unchecked: SAFETY_CHECKS.flatMap((check) => whyUnchecked(check, [unchanged, variant]) ?? []),
  }
}
