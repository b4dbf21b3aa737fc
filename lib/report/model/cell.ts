import { latencyOf } from "../../result/latency"
import type { AttachSize, FailedMeasurement, OkMeasurement } from "../../result/measurement-schema"
import { findMetric } from "../../result/metrics"
import { median, percentile, type Ranked, rank } from "../../result/statistics"
import { groupPairs } from "../text"
import { MARKER_PREDATES_WATCH } from "./caveats"
import type { Reading } from "./entry"
import type { Caveat, Cell, Detail, Figures } from "./types"

const EMPTY: Cell = {
  status: "not measured",
  figures: null,
  error: null,
  work: {},
  caveats: [],
  unranked: null,
  against_first: null,
  detail: null,
}

function finite(value: number): number | null {
  return Number.isFinite(value) ? value : null
}

/** A watch that saw nothing is a sample too, the slowest: leaving it out would make the store look faster. */
function isMissedRound({ metric, measurement }: Reading): boolean {
  return metric.timeoutIsSample === true && measurement.status === "timed-out"
}

function flagForMoreRuns({ metric: { repeats }, ownSandboxes }: Reading): Figures["more"] {
  if (repeats === "runs") return "--runs"
  return repeats !== "batch" && ownSandboxes ? "--rounds" : null
}

function markerPredatesWatch({ caveats }: Reading): boolean {
  return caveats.some(({ code }) => code === MARKER_PREDATES_WATCH)
}

function hasAllSamples({ samples, n }: OkMeasurement): boolean {
  return samples.length >= n
}

function batchFigures(batches: OkMeasurement[]): Pick<Figures, "min" | "max" | "p90" | "n"> {
  const n = batches.reduce((sum, batch) => sum + batch.n, 0)
  const single = batches.length === 1 ? (batches[0]?.p90 ?? null) : null
  if (batches.some(({ samples }) => samples.length === 0)) return { n, min: null, max: null, p90: single }
  const ends = rank(batches.flatMap(({ min, max }) => [min, max]))
  const canPool = n >= 10 && batches.every(hasAllSamples)
  const p90 = canPool ? finite(percentile(rank(batches.flatMap(({ samples }) => samples)), 0.9)) : single
  return { n, min: percentile(ends, 0), max: finite(percentile(ends, 1)), p90 }
}

function sandboxesOf(readings: Reading[]): number | null {
  const counts = readings.map(({ measurement }) => (measurement.status === "ok" ? measurement.sandboxes : 1))
  if (!readings.every(({ ownSandboxes }) => ownSandboxes)) return readings.length === 1 ? 1 : null
  return counts.includes(undefined) ? null : counts.reduce((sum: number, count) => sum + (count as number), 0)
}

/**
 * Returns the narrowest pair of order statistics that contains the true median at least 95% of the time, whatever the
 * distribution. Five samples have none.
 */
export function medianInterval(values: Ranked): [number, number] | null {
  const n = values.length
  // In logarithms, as 2 ** -n is 0 from about a thousand samples on.
  let logChance = -n * Math.LN2
  let tail = Math.exp(logChance)
  let outside = 0
  while (tail <= 0.025) {
    outside += 1
    logChance += Math.log((n - outside + 1) / outside)
    tail += Math.exp(logChance)
  }
  if (outside === 0) return null
  const ends: [number, number] = [values.at(outside - 1) as number, values.at(n - outside) as number]
  return ends.every(Number.isFinite) ? ends : null
}

function figuresOf(readings: Reading[]): Figures | null {
  const [first] = readings
  if (!first) return null
  // The samples of a batch share the store's state at that moment, so together they count as one run.
  const isBatch = readings.some(({ metric }) => metric.repeats === "batch")
  const byResult = readings.map(({ measurement: one }): (number | null)[] => {
    if (one.status !== "ok") return one.samples?.length ? one.samples : [null]
    return isBatch ? (one.batches ?? [hasAllSamples(one) ? median(one.samples) : one.median]) : one.samples
  })
  const runs = byResult.flat()
  const middle = median(runs)
  if (!Number.isFinite(middle)) return null
  const ranked = rank(runs)
  const spread = isBatch
    ? batchFigures(readings.map(({ measurement }) => measurement as OkMeasurement))
    : {
        n: runs.length,
        min: percentile(ranked, 0),
        max: finite(percentile(ranked, 1)),
        p90: runs.length >= 10 ? finite(percentile(ranked, 0.9)) : null,
      }
  const succeeded = readings.flatMap(({ measurement }) => (measurement.status === "ok" ? [measurement] : []))
  const burst = succeeded.find((one) => one.burst)?.burst
  return {
    median: middle,
    ...spread,
    runs,
    results: byResult.map((samples) => finite(median(samples))),
    sandboxes: sandboxesOf(readings),
    interval: medianInterval(ranked),
    more: flagForMoreRuns(first),
    ...(succeeded.some((one) => one.histogram?.length) && { latency_ms: latencyOf(succeeded).latency_ms }),
    ...(burst && { burst }),
  }
}

function detailOf(hasLatencies: boolean, measurements: OkMeasurement[]): Detail {
  const names = new Set(measurements.flatMap(({ calls }) => Object.keys(calls ?? {})))
  const calls = [...names].map((name) => [name, median(measurements.flatMap((one) => one.calls?.[name]?.median ?? []))])
  const latencies = hasLatencies ? measurements.flatMap(({ samples }) => samples as number[]) : []
  return {
    latencies: latencies.sort((a, b) => a - b),
    calls: Object.fromEntries(calls),
    // The recorded timeline may end with the last write, before fsync and close.
    timelines: measurements.flatMap(({ runs = [] }) =>
      runs.map(({ timeline, seconds, bytes }): [number, number][] => [...timeline, [seconds, bytes]]),
    ),
  }
}

/** Each size is pooled over the results that measured it. */
function attachDetail(measurements: OkMeasurement[]): Detail["attach"] {
  const names = Object.keys(measurements[0]?.parts ?? {})
  const parts = names.map((name) => [name, median(measurements.flatMap((one) => one.parts?.[name] ?? []))])
  const all = measurements.flatMap(({ sizes = [] }) => sizes).sort((a, b) => a.files - b.files)
  const sizes = groupPairs(all.map((size) => [String(size.files), size])).map(([, same]): AttachSize => {
    const measured = same.filter(({ status }) => status === "ok")
    const { files, status, error, estimate_s } = (measured[0] ?? same[0]) as AttachSize
    const samples = measured.flatMap((size) => size.samples ?? size.median)
    return { files, status, error, estimate_s, median: measured.length > 0 ? median(samples) : null }
  })
  return { parts: Object.fromEntries(parts), sizes }
}

/** Pools a column's readings of one row. They all timed the same work. */
export function poolCell(id: string, readings: Reading[]): Cell {
  const sampled = readings.filter((one) => one.measurement.status === "ok" || isMissedRound(one))
  const lags = sampled.filter((one) => !markerPredatesWatch(one))
  const pooled = lags.length > 0 ? lags : sampled
  const failures = readings.flatMap(({ measurement }) => (measurement.status === "ok" ? [] : [measurement]))
  const faults = failures.filter(({ status }) => status !== "interrupted")
  const figures = figuresOf(pooled)
  if (!figures) {
    const failure = (pooled.find(isMissedRound)?.measurement ?? faults[0] ?? failures[0]) as
      | FailedMeasurement
      | undefined
    return { ...EMPTY, ...(failure && { status: failure.status, error: failure.error }) }
  }

  const caveats: Caveat[] = [...new Map(pooled.flatMap((one) => one.caveats).map((one) => [one.code, one])).values()]
  const { metric, work } = pooled[0] as Reading
  const failedResults = faults.filter(({ status }) => !(metric.timeoutIsSample && status === "timed-out"))
  const missed = figures.runs.filter((run) => run === null).length
  const add = (count: number, code: string, text: string): void => {
    if (count > 0) caveats.push({ code, text: `${count} ${text}` })
  }
  add(failedResults.length, "partly-failed", `of ${readings.length} results failed`)
  add(failures.length - faults.length, "interrupted", `of ${readings.length} results interrupted`)
  add(missed, "missed-rounds", `of ${figures.n} rounds timed out`)
  add(sampled.length - pooled.length, "ages-left-out", "left out: the marker predated the watch")
  let unranked: string | null = null
  if (lags.length === 0) unranked = "the marker predated the watch"
  else if (failedResults.length > 0) unranked = "some results failed"
  else if (metric.better === "unknown") {
    unranked = "this release does not know whether higher or lower is better"
    caveats.push({ code: "unknown-direction", text: `not ranked: ${unranked}` })
  }
  const succeeded = pooled.flatMap(({ measurement }) => (measurement.status === "ok" ? [measurement] : []))
  return {
    ...EMPTY,
    status: "ok",
    figures,
    error: failedResults[0]?.error ?? null,
    work,
    caveats,
    unranked,
    detail: {
      ...detailOf(findMetric(id)?.repeats === "batch" && metric.better === "lower", succeeded),
      ...(id === "attach" && { attach: attachDetail(succeeded) }),
      runIds: pooled.flatMap(({ runId }) => runId ?? []),
    },
  }
}
