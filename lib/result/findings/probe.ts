import type { Capability } from "../directory-schema"
import type { Finding } from "./finding"

export function probeFindings(capabilities: Record<string, Capability>): Finding[] {
  return Object.entries(capabilities).map(([part, { works, detail }]) => ({
    check: "probe",
    part,
    row: `capability:${part}`,
    verdict: works === null ? "unknown" : works ? "pass" : "fail",
    severity: "minor",
    detail: detail ?? (works === null ? "it could not be tried" : ""),
  }))
}
