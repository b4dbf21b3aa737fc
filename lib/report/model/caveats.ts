import { hiddenValuesOf } from "../../result/hidden-command"
import type { Measurement, Warning } from "../../result/measurement-schema"
import { METRICS } from "../../result/metrics"
import { formatNumber } from "../../result/units"
import { flushText } from "../directory-summary"
import type { RowMetric } from "./row-metric"
import type { Caveat } from "./types"
import { type Context, hasWarning } from "./work"

export const NOT_DURABLE: Caveat = { code: "not-durable", text: "fsync not durable" }
const FSYNC_IGNORED: Caveat = { code: "fsync-ignored", text: "fsync ignored" }
/** Every format highlights these caveats: the figure leaves out the cost of making data durable. */
export const FSYNC_CAVEATS = [NOT_DURABLE, FSYNC_IGNORED]
/** A report repeats these caveats beside a winner's name. */
export const SERIOUS_CAVEATS = [...FSYNC_CAVEATS.map(({ code }) => code), "plain-fsync", "memory-backed", "cached-read"]
export const MARKER_PREDATES_WATCH = "marker-predates-watch"

/** The published method compares two stores only if the time to connect to each is at most this. */
const MAX_DISTANCE_MS = 20

/** By code, the warnings that affect every figure of a store. */
const STORE_CAVEATS: Record<string, string> = {
  "memory-backed": "memory-backed",
  "workspace-metadata": "the workspace's modes or times were not kept",
  "throwaway-overlay": "throwaway overlay",
  "not-a-mount": "not a mount",
  "concurrent-run": "another run at work",
  "separate-machines": "the stores were on different machines",
  "small-pod": "the cluster limits the Pod",
  "distance-unknown": "distance unknown",
  "saved-at-exit": "saved only at exit",
}

const MEASUREMENT_CAVEATS: Record<string, string> = {
  [MARKER_PREDATES_WATCH]: "the marker's age, not a lag",
  "cache-unknown": "cache unknown",
  "same-machine": "read where written",
  "same-sandbox": "read where written",
  "one-machine": "one machine",
  "direct-unsupported": "O_DIRECT refused",
  "plain-fsync": "fsync without F_FULLFSYNC",
  "call-stalled": "a call stalled",
  unstable: "unstable",
  "depth-not-reached": "under half of the depth was reached",
  burst: "the rate fell",
  "not-steady": "did not settle",
  "stopped-turns": "slower turns were stopped",
  retried: "retried",
  paused: "a paused sample was discarded",
  "cpu-bound": "CPU-bound",
  "stopped-processes": "background processes were killed",
  "data-generation": "includes generating the data",
}

export function caveatsOf(metric: RowMetric, measurement: Measurement, context: Context): Caveat[] {
  if (measurement.status !== "ok") return []
  const { engine, distanceMs = 0 } = context
  const settings = { ...context.settings, ...context.storeSettings }
  const caveats: Caveat[] = []
  const add = (code: string, text: string): void => void caveats.push({ code, text })
  const addWarnings = (warnings: Warning[], texts: Record<string, string>): void => {
    for (const { code } of warnings) if (Object.hasOwn(texts, code)) add(code, texts[code] as string)
  }

  if (hasWarning(measurement, FSYNC_IGNORED.code) || (metric.fsync && hasWarning(context, FSYNC_IGNORED.code))) {
    add(FSYNC_IGNORED.code, FSYNC_IGNORED.text)
  }
  if (!metric.noFileAccess) addWarnings(context.warnings, STORE_CAVEATS)
  if (measurement.cache === "memory-backed") add("memory-backed", "memory-backed")
  if (measurement.cache === "resident") add("cached-read", "cached read")
  if (metric.engineLoop && (measurement.engine ?? engine) === "js") add("js-engine", "portable engine")
  if (metric.commit && settings.commit) {
    const hidden = hiddenValuesOf("commit", settings, context.runId)
    add("commit", `commit command: ${settings.commit}${hidden ? `, with ${hidden}` : ""}`)
  }
  if (!metric.noFileAccess && distanceMs > MAX_DISTANCE_MS) {
    add("distant", `distant store (${formatNumber(distanceMs)} ms)`)
  }
  const mode =
    (metric.label === METRICS.visibility.label && context.details?.shared_access_mode) || context.details?.access_mode
  if (mode === "ReadWriteMany") add("read-write-many", "on a ReadWriteMany claim")
  const flush = flushText(measurement)
  if (flush) add("flush", flush)
  addWarnings(measurement.warnings, MEASUREMENT_CAVEATS)
  // For these aspects the cell's `work` already says how the measurement was made.
  const howIsWork = metric.comparableBy.some((aspect) => aspect === "cache" || aspect === "streams")
  if (measurement.how && !howIsWork) add("how", measurement.how)
  if (measurement.depth && measurement.how) add("depth-method", `reads ${measurement.how}`)
  return caveats
}
