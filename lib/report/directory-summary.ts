import type { Capability, DirectoryResult } from "../result/directory-schema"
import type { OkMeasurement } from "../result/measurement-schema"
import type { MetricId } from "../result/metrics"
import { counted, formatBytes, formatCount, formatNumber } from "../result/units"
import { directoryEntry } from "./model/entry"
import { tabulate } from "./model/tabulate"
import type { Cell, Figures, Row } from "./model/types"
import { plain } from "./text"

/** One line of a summary. The caller chooses how each tone looks. */
export interface Line {
  tone: "heading" | "plain" | "warning" | "error"
  text: string
}

/** Creates have a tail worth naming. Of runs, the worst and the best say more: a throughput's p90 is its good end. */
function spread(metric: string, { n, min, max, p90 }: Figures): string[] {
  const range = n > 1 && min !== null && max !== null ? [`${formatNumber(min)} to ${formatNumber(max)}`] : []
  if (metric === "create") return [counted(n, "file"), ...(p90 === null ? range : [`p90 ${formatNumber(p90)}`])]
  return n > 1 ? [counted(n, "run"), ...range] : []
}

function details(metric: string, figures: Figures, measurement: OkMeasurement): string[] {
  const { calls, cache, first_byte_ms, size_bytes, direct, files, per_second, workers } = measurement
  const parts: (string | false | undefined)[] = [
    ...spread(metric, figures),
    calls?.fsync && `fsync ${formatNumber(calls.fsync.median)}`,
    workers && per_second !== undefined && `${formatCount(per_second)} a second`,
    size_bytes !== undefined && formatBytes(size_bytes),
    direct && "O_DIRECT",
    metric === "npm_ci" && files !== undefined && `${formatCount(files)} files`,
    cache && `cache ${cache}`,
    first_byte_ms !== undefined && `first byte ${formatNumber(first_byte_ms)} ms`,
    measurement.sha_ok && "sha256 ok",
  ]
  return parts.filter((part): part is string => typeof part === "string")
}

function rowLine({ id, label, unit, cells }: Row, { measurements }: DirectoryResult): string {
  const { status, figures, error } = cells[0] as Cell
  const start = `  ${label.padEnd(15)}`
  if (!figures) return `${start}${status.padStart(8)} (${error?.code})`
  const facts = details(id, figures, measurements[id as MetricId] as OkMeasurement)
  return `${start}${formatNumber(figures.median).padStart(8)} ${unit.padEnd(4)}  ${facts.join(", ")}`.trimEnd()
}

function capabilityLine([id, { works, detail, impact }]: [string, Capability]): string {
  if (works) return `  ${id.padEnd(18)} yes`
  return `  ${id.padEnd(18)} ${works === null ? "not tried" : "NO"}: ${detail}. ${impact ?? ""}`.trimEnd()
}

function bodyLines(result: DirectoryResult): string[] {
  const { dir, capabilities, written_at_ms, removed, kept } = result
  const { rows } = tabulate([{ label: dir, group: 0, entries: [directoryEntry(result)] }])
  return [
    ...rows.map((row) => rowLine(row, result)),
    ...Object.entries(capabilities ?? {}).map(capabilityLine),
    ...(written_at_ms === undefined ? [] : [`  marker written at ${new Date(written_at_ms).toISOString()}`]),
    ...(removed
      ? [`  removed ${removed.length} of the tool's own entries, kept ${counted(kept?.length ?? 0, "other")}`]
      : []),
  ]
}

export function summariseDirectory(result: DirectoryResult): Line[] {
  const { dir, target, engine, settings, measurements, error, warnings } = result
  const facts = [
    target.fs_type && `${target.fs_type} at ${target.mount_point}`,
    engine && `${engine} engine`,
    settings.jobs > 1 && `${settings.jobs} jobs`,
  ]
  const errors = [...Object.values(measurements).map((one) => (one.status === "ok" ? undefined : one.error)), error]
  const messages = new Set(
    errors.flatMap((one) => (one && !["NOT_RUN", "NO_TREE"].includes(one.code) ? [one.message] : [])),
  )
  const lines: Line[] = [
    { tone: "heading", text: `${dir} (${facts.filter(Boolean).join(", ")})` },
    ...bodyLines(result).map((text): Line => ({ tone: "plain", text })),
    ...warnings.map(({ code, message }): Line => ({ tone: "warning", text: `warning (${code}): ${message}` })),
    ...[...messages].map((message): Line => ({ tone: "error", text: `error: ${message}` })),
  ]
  return lines.map(({ tone, text }) => ({ tone, text: plain(text) }))
}
