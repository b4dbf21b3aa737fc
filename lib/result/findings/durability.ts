import { asClause } from "../failure"
import type { Durability } from "../trial-schemas/durability"
import { type Finding, unfinished } from "./finding"

const check = "durability"

const VERDICTS = { kept: "pass", inconclusive: "unknown", lost: "fail" } as const

function callFindings({ forms, directory_fsync }: Durability): Finding[] {
  const calls = { "closed files": forms?.files, "fsynced appends": forms?.log, "fsync of a folder": directory_fsync }
  return Object.entries(calls).flatMap(([part, call]): Finding[] => {
    if (!call) return []
    const verdict = call.error ? "fail" : "pass"
    return [{ check, part, row: check, verdict, severity: "minor", detail: call.error?.code ?? "it works" }]
  })
}

function recordsFinding({ verdict, reason: detail, acknowledged, error, remounted }: Durability): Finding {
  const found = { check, severity: "fatal", detail, sawNoFault: acknowledged > 0 } as const
  if (error && remounted === false) {
    const reason = `cannot be mounted again after a crash (${asClause(error.message)})`
    return { ...found, verdict: "fail", outcome: "not mountable", reason, error }
  }
  const reason = verdict === "lost" ? "loses fsynced data" : undefined
  return { ...found, verdict: VERDICTS[verdict], outcome: verdict, reason }
}

export function durabilityFindings(trial: Durability): Finding[] {
  if (trial.error && trial.remounted !== false) return [unfinished(check, "fatal", trial.error)]
  const whole = recordsFinding(trial)
  return [whole, { ...whole, part: "fsynced data", row: check }, ...callFindings(trial)]
}
