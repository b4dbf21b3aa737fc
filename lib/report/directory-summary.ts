/** Every directory command loads this file, so it imports no schema. */
import type { Capability, DirectoryResult } from "../result/directory-schema"
import type { OkMeasurement } from "../result/measurement-schema"
import { METRIC_IDS, METRICS, type MetricDefinition } from "../result/metrics"
import { median } from "../result/statistics"
import { counted, formatBytes, formatCount, formatNumber } from "../result/units"
import { type Block, notes, sentences, table } from "./document"
import { SKIPPED_CODES, statusText } from "./model/status"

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
    (measurement.depth ?? 1) > 1 && `up to ${measurement.depth} in flight`,
    // Only the row that writes the files shows their count.
    metric.bytes && files !== undefined && `${formatCount(files)} files`,
    measurement.workspace && `in a workspace of ${counted(measurement.workspace.files, "file")}`,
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

const FIGURE_WIDTH = 7

/** The figures end in one column, so that their digits line up. */
function figureRows({ measurements }: DirectoryResult): string[][] {
  const rows = METRIC_IDS.flatMap((id): [string, string, string][] => {
    const [metric, one] = [METRICS[id], measurements[id]]
    if (!one) return []
    if (one.status !== "ok") return [[metric.label, statusText(one), `(${one.error.code})`]]
    return [[metric.label, formatNumber(one.median), `${metric.unit.padEnd(4)}  ${details(metric, one)}`]]
  })
  const width = Math.max(FIGURE_WIDTH, ...rows.map(([, figure]) => figure.length))
  return rows.map(([label, figure, rest]) => [label, `${figure.padStart(width)} ${rest}`])
}

function capabilityRow([id, { works, detail, impact }]: [string, Capability]): string[] {
  return [id, works ? "yes" : `${works === null ? "not tried" : "NO"}: ${detail}. ${impact ?? ""}`]
}

function otherFacts({ written_at_ms, removed, kept = [] }: DirectoryResult): string[] {
  return [
    ...(written_at_ms === undefined ? [] : [`marker written at ${new Date(written_at_ms).toISOString()}`]),
    ...(removed ? [`removed ${removed.length} of the tool's own entries, kept ${counted(kept.length, "other")}`] : []),
  ]
}

/** Each message once. A row that was skipped because of another row's error adds no line. */
function errorLines({ measurements, error }: DirectoryResult): string[] {
  const errors = [...Object.values(measurements).map((row) => (row.status === "ok" ? undefined : row.error)), error]
  return [
    ...new Set(errors.flatMap((one) => (one && !SKIPPED_CODES.includes(one.code) ? `error: ${one.message}` : []))),
  ]
}

export function summariseDirectory(result: DirectoryResult): Block[] {
  const { dir, target, engine, settings, capabilities = {} } = result
  const facts = [
    target.fs_type && `${target.fs_type} at ${target.mount_point}`,
    engine && `${engine} engine`,
    (settings.jobs ?? 1) > 1 && `${settings.jobs} jobs`,
  ]
  const warnings = result.warnings.map(({ code, message }) => `warning (${code}): ${message}`)
  return [
    ...sentences([`${dir} (${facts.filter(Boolean).join(", ")})`], "heading"),
    table(undefined, [...figureRows(result), ...Object.entries(capabilities).map(capabilityRow)]),
    notes(otherFacts(result)),
    ...sentences(warnings, "warning"),
    ...sentences(errorLines(result), "error"),
  ]
}
