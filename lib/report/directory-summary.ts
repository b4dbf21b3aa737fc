/** Every directory command loads this file, so it imports no schema or table code. */
import type { Capability, DirectoryResult } from "../result/directory-schema"
import type { Measurement, OkMeasurement } from "../result/measurement-schema"
import { METRIC_IDS, METRICS, type MetricDefinition } from "../result/metrics"
import { median } from "../result/statistics"
import { counted, formatBytes, formatCount, formatNumber } from "../result/units"
import { SKIPPED_CODES, statusText } from "./model/status"
import { plain } from "./text"

/** One line of a summary. The caller chooses how each tone looks. */
export interface Line {
  tone: "heading" | "plain" | "warning" | "error"
  text: string
}

export function withTone(tone: Line["tone"], texts: string[]): Line[] {
  return texts.map((text) => ({ tone, text: plain(text) }))
}

/** A batch shows its p90. Runs show their range, because the p90 of a throughput is its fast end. */
function spread({ repeats, sampleName = "sample" }: MetricDefinition, { n, min, max, p90 }: OkMeasurement): string[] {
  const range = n > 1 && max !== null ? [`${formatNumber(min)} to ${formatNumber(max)}`] : []
  if (repeats !== "batch") return n > 1 ? [counted(n, "run"), ...range] : []
  return [counted(n, sampleName), ...(typeof p90 === "number" ? [`p90 ${formatNumber(p90)}`] : range)]
}

/** The latencies of a random row, and the burst of a sustained write. */
export function ioFacts({ latency_ms: ms, burst }: Pick<OkMeasurement, "latency_ms" | "burst">): string[] {
  const tail = ms?.p999 === undefined ? "" : `, p99.9 ${formatNumber(ms.p999)}`
  return [
    ...(ms ? [`p50 ${formatNumber(ms.p50)}, p99 ${formatNumber(ms.p99)}${tail} ms`] : []),
    ...(burst ? [`after a burst of ${formatBytes(burst.bytes)} at ${formatNumber(burst.mb_s)} MB/s`] : []),
  ]
}

/** A shorter flush is mostly the start of its program. */
const NOTABLE_FLUSH_S = 0.05

/** The flush after the user's command, where it took longer than the command. */
export function flushText({ flush_s, median: seconds }: OkMeasurement): string | undefined {
  const flush = flush_s ? median(flush_s) : 0
  return flush > Math.max(seconds, NOTABLE_FLUSH_S) ? `then ${formatNumber(flush)} s to flush its writes` : undefined
}

function details(metric: MetricDefinition, measurement: OkMeasurement): string {
  const { calls, cache, first_byte_ms, size_bytes, direct, files, per_second, workers } = measurement
  const parts = [
    ...spread(metric, measurement),
    measurement.steady !== undefined && (measurement.steady ? "steady" : "not steady"),
    ...ioFacts(measurement),
    calls?.fsync && `fsync ${formatNumber(calls.fsync.median)}`,
    workers && per_second !== undefined && `${formatCount(per_second)} a second`,
    size_bytes !== undefined && formatBytes(size_bytes),
    direct && "O_DIRECT",
    // Only the row that writes the files shows their count.
    metric.bytes && files !== undefined && `${formatCount(files)} files`,
    cache && `cache ${cache}`,
    first_byte_ms !== undefined && `first byte ${formatNumber(first_byte_ms)} ms`,
    measurement.sha_ok && "sha256 ok",
    measurement.cpu_s && `CPU ${formatNumber(median(measurement.cpu_s))} s`,
    flushText(measurement),
    measurement.program,
    measurement.how,
  ]
  return parts.filter(Boolean).join(", ")
}

function rowLine(metric: MetricDefinition, measurement: Measurement): string {
  const start = `  ${metric.label.padEnd(15)}`
  if (measurement.status !== "ok") {
    const { status, error } = measurement
    return `${start}${statusText({ status, error }).padStart(8)} (${error.code})`
  }
  const figure = `${formatNumber(measurement.median).padStart(8)} ${metric.unit.padEnd(4)}`
  return `${start}${figure}  ${details(metric, measurement)}`.trimEnd()
}

function capabilityLine([id, { works, detail, impact }]: [string, Capability]): string {
  if (works) return `  ${id.padEnd(18)} yes`
  return `  ${id.padEnd(18)} ${works === null ? "not tried" : "NO"}: ${detail}. ${impact ?? ""}`.trimEnd()
}

function bodyLines({ measurements, capabilities = {}, written_at_ms, removed, kept = [] }: DirectoryResult): string[] {
  const lines = METRIC_IDS.flatMap((id) => (measurements[id] ? rowLine(METRICS[id], measurements[id]) : []))
  lines.push(...Object.entries(capabilities).map(capabilityLine))
  if (written_at_ms !== undefined) lines.push(`  marker written at ${new Date(written_at_ms).toISOString()}`)
  if (removed)
    lines.push(`  removed ${removed.length} of the tool's own entries, kept ${counted(kept.length, "other")}`)
  return lines
}

/** Each message once. A row that was skipped because of another row's error adds no line. */
function errorLines({ measurements, error }: DirectoryResult): string[] {
  const errors = [...Object.values(measurements).map((row) => (row.status === "ok" ? undefined : row.error)), error]
  return [
    ...new Set(errors.flatMap((one) => (one && !SKIPPED_CODES.includes(one.code) ? `error: ${one.message}` : []))),
  ]
}

export function summariseDirectory(result: DirectoryResult): Line[] {
  const { dir, target, engine, settings } = result
  const facts = [
    target.fs_type && `${target.fs_type} at ${target.mount_point}`,
    engine && `${engine} engine`,
    (settings.jobs ?? 1) > 1 && `${settings.jobs} jobs`,
  ]
  const warnings = result.warnings.map(({ code, message }) => `warning (${code}): ${message}`)
  return [
    ...withTone("heading", [`${dir} (${facts.filter(Boolean).join(", ")})`]),
    ...withTone("plain", bodyLines(result)),
    ...withTone("warning", warnings),
    ...withTone("error", errorLines(result)),
  ]
}
