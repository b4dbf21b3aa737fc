import type { Persistence } from "../trial-schemas/persistence"
import type { Finding } from "./finding"

export function persistenceFindings({ matrix, two_writers }: Persistence): Finding[] {
  const cells = matrix.map(({ state, event, ...cell }) => ({ ...cell, part: `${state} after ${event}` }))
  const writers = two_writers ? [{ ...two_writers, part: "two writers" }] : []
  return [...cells, ...writers].map(({ part, observed: outcome, note }): Finding => {
    const found = { check: "persistence", part, severity: "minor", outcome } as const
    if (outcome === "not measured") return { ...found, verdict: "unknown", detail: note ?? "it was not measured" }
    return { ...found, verdict: outcome === "kept" || outcome === "both kept" ? "pass" : "fail", detail: note ?? "" }
  })
}
