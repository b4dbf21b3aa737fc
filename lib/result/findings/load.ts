import { isFailureOfStore } from "../failure"
import type { Load } from "../trial-schemas/load"
import type { Finding } from "./finding"

/** Only whether a step worked, and not its rate. */
export function loadFindings({ steps }: Load): Finding[] {
  return steps.flatMap(({ sandboxes, rows }) =>
    Object.entries(rows).map(([metric, step]): Finding => {
      const found = {
        check: "load",
        part: `${metric} under a load of ${sandboxes}`,
        row: "load",
        severity: "minor",
      } as const
      if (step.status === "ok") return { ...found, verdict: "pass", detail: "it works" }
      if (isFailureOfStore(step.error)) return { ...found, verdict: "fail", detail: step.error.code }
      return { ...found, verdict: "unknown", detail: step.error.message }
    }),
  )
}
