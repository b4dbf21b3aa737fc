import type { Consistency } from "../trial-schemas/consistency"
import { type Finding, unfinished } from "./finding"

const check = "consistency"

/** A lag is no fault. */
const PASSES = ["immediate", "stale", "holds"]

/** The detail of an `unsupported` that the sandbox caused, by lacking a program or the addon. */
const NOT_TRIED = /\bnot tried\b/

export function idsWith(results: Record<string, { verdict: string }>, ...verdicts: string[]): string[] {
  return Object.keys(results).filter((id) => verdicts.includes(results[id]?.verdict as string))
}

function partFindings({ changes, checks }: Consistency): Finding[] {
  const modes = Object.entries(checks).flatMap(([id, { modes = {}, detail }]) =>
    Object.entries(modes).map(([mode, verdict]) => [`${id}:${mode}`, { verdict, detail }] as const),
  )
  return [...Object.entries({ ...changes, ...checks }), ...modes].map(([part, { verdict: outcome, detail }]) => {
    const isUntried = outcome === "unsupported" && NOT_TRIED.test(detail)
    const verdict = PASSES.includes(outcome) ? "pass" : isUntried ? "unknown" : "fail"
    return { check, part, verdict, severity: "minor", detail, outcome }
  })
}

/** Whether two sandboxes can share the store. A change that never arrived could have arrived corrupt. */
function wholeFinding({ changes, checks, one_mount, error }: Consistency): Finding {
  const ids = (verdict: string): string[] => idsWith({ ...changes, ...checks }, verdict)
  const [corrupt, never, stale] = [ids("corrupt"), ids("never"), ids("stale")]
  // A file watcher can poll.
  const broken = ids("broken").filter((id) => id !== "inotify")
  const fail = (outcome: string, severity: Finding["severity"], parts: string[], reason: string): Finding => ({
    check,
    verdict: "fail",
    severity,
    detail: parts.join(", "),
    outcome,
    reason,
  })
  const other = (verdict: Finding["verdict"], outcome: string): Finding => ({
    check,
    verdict,
    severity: "fatal",
    detail: outcome,
    outcome,
  })
  if (corrupt.length > 0) return fail("corrupt", "fatal", corrupt, "serves corrupt data to a second sandbox")
  if (broken.includes("random_ops")) return fail("unsafe", "fatal", broken, "fails random operations on one file")
  if (never.length > 0) {
    const limit = /within [\d.,]+ s/.exec(changes[never[0] as string]?.detail ?? "")?.[0] ?? "in time"
    return fail("never seen", "fatal", never, `did not show a change to a second sandbox ${limit}`)
  }
  if (broken.length > 0) return fail("unsafe", "major", broken, "is not safe for every kind of sharing")
  if (stale.length > 0) return fail("stale", "minor", stale, "shows changes late to a second sandbox")
  if (one_mount) return other("unknown", "one mount")
  if (ids("immediate").length === 0) return other("unknown", "not checked")
  return error || ids("unsupported").length > 0 ? other("unknown", "partly checked") : other("pass", "safe")
}

export function consistencyFindings(trial: Consistency): Finding[] {
  const { changes, error } = trial
  // The checks that come after the changes rule no store out.
  const isLate = error?.code === "BUDGET" && Object.keys(changes).length > 0
  const early = error ? [unfinished(check, isLate ? "major" : "fatal", error)] : []
  return [wholeFinding(trial), ...early, ...partFindings(trial)]
}
