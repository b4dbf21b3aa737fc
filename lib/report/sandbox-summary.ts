import type { Measurement } from "../result/measurement-schema"
import { METRICS, type MetricId } from "../result/metrics"
import type { SandboxResult, StoreResult } from "../result/sandbox-schema"
import { median } from "../result/statistics"
import { formatNumber } from "../result/units"
import type { Line } from "./directory-summary"
import { plain } from "./text"

function cell(measurement: Measurement | undefined): string {
  if (!measurement) return ""
  return measurement.status === "ok" ? `${formatNumber(measurement.median)} ${measurement.unit}` : measurement.status
}

function table(stores: StoreResult[]): string[] {
  const metrics = [...new Set(stores.flatMap((store) => Object.keys(store.measurements)))] as MetricId[]
  const extras = [...new Set(stores.flatMap((store) => Object.keys(store.extras ?? {})))]
  const rows = [
    ["", ...stores.map(({ name }) => plain(name))],
    ...metrics.map((metric) => [METRICS[metric].label, ...stores.map((store) => cell(store.measurements[metric]))]),
    ...extras.map((label) => [label, ...stores.map((store) => cell(store.extras?.[label]))]),
  ]
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0))
  return rows.length > 1
    ? rows.map((row) => `  ${row.map((text, at) => text.padEnd(width(at))).join("   ")}`.trimEnd())
    : []
}

export function summariseSandboxes(result: SandboxResult): Line[] {
  const { command, provider, stores, timings, removed, left_behind, warnings, error } = result
  const lines: Line[] = [{ tone: "heading", text: provider ? `${command} on ${provider}` : command }]
  const add = (tone: Line["tone"], text: string): void => void lines.push({ tone, text })
  for (const text of table(stores)) add("plain", text)
  const times = Object.entries(timings).map(([label, samples]) => `${label} ${formatNumber(median(samples))} s`)
  if (times.length > 0) add("plain", `  not in the rows: ${times.join(", ")}`)
  if (removed?.length === 0) add("plain", "  nothing to remove")
  for (const { kind, name } of removed ?? [])
    add("plain", `  ${result.settings.dry_run ? "would remove" : "removed"} the ${kind} ${name}`)
  const said = new Set<string>()
  for (const store of stores) {
    for (const { code, message } of store.warnings) add("warning", `warning (${code}), ${store.name}: ${message}`)
    for (const [metric, one] of Object.entries({ ...store.measurements, ...store.extras })) {
      if (one.status === "ok" || one.status === "interrupted" || said.has(store.name + one.error.message)) continue
      said.add(store.name + one.error.message).add(one.error.message)
      add(
        one.status === "unsupported" ? "plain" : "error",
        `${one.status}: ${metric} on ${store.name}: ${one.error.message}`,
      )
    }
  }
  for (const { code, message } of warnings) add("warning", `warning (${code}): ${message}`)
  for (const { kind, name, error: cause } of left_behind)
    add("error", `left behind: the ${kind} ${name}: ${cause.message}`)
  if (error && !said.has(error.message)) add("error", `error: ${error.message}`)
  return lines.map(({ tone, text }) => ({ tone, text: plain(text) }))
}
