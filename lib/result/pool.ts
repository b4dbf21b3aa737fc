import { Distribution } from "./distribution"
import { latencyOf } from "./latency"
import type { OkMeasurement, Summary } from "./measurement-schema"
import { METRICS, type MetricId } from "./metrics"
import { median, succeeded } from "./statistics"
import { distinct } from "./warnings"

/** From the warmest to the coldest. A pooled read is as warm as its warmest round. */
const CACHE_ORDER = ["memory-backed", "resident", "unknown", "evicted"] as const

/** The keys that have one item for each sample. */
const LISTS = ["runs", "cpu_s", "flush_s", "operations", "seconds", "rounds", "retries"] as const

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0)
}

function countAndEnds(parts: Summary[]): Pick<Summary, "n" | "min" | "max"> {
  return {
    n: sum(parts.map(({ n }) => n)),
    min: Math.min(...parts.map(({ min }) => min)),
    max: Math.max(...parts.map(({ max }) => max as number)),
  }
}

/** The times of single calls are not saved, so a call gets the median of its batches' medians, and no percentiles. */
function poolCalls(batches: OkMeasurement[]): OkMeasurement["calls"] {
  const entries = Object.keys(batches[0]?.calls ?? {}).map((name) => {
    const parts = batches.flatMap(({ calls }) => calls?.[name] ?? [])
    return [name, { ...countAndEnds(parts), median: median(parts.map((part) => part.median)) }]
  })
  return Object.fromEntries(entries)
}

function poolRuns(metric: MetricId, runs: OkMeasurement[]): OkMeasurement {
  const samples = runs.flatMap((run) => run.samples)
  return succeeded(metric, samples)
}

/** Joins batches of equal size, such as the creates. */
function poolBatches(metric: MetricId, batches: OkMeasurement[]): OkMeasurement {
  const all = new Distribution()
  for (const { samples } of batches) for (const sample of samples) all.add(sample as number)
  const exact = countAndEnds(batches)
  const [first] = batches
  const workers = batches.flatMap((batch) => batch.workers ?? [])
  return {
    ...succeeded(metric, all.samples, all.ranked()),
    ...exact,
    ...(all.samples.length < exact.n && { sampled: true }),
    batches: batches.flatMap((batch) => batch.batches ?? batch.median),
    ...(first?.calls && { calls: poolCalls(batches) }),
    ...(first?.per_second !== undefined && {
      per_second: exact.n / sum(batches.map(({ n, per_second }) => n / (per_second as number))),
    }),
    ...(first?.workers && {
      workers: {
        ...first.workers,
        slowest: Math.min(...workers.map(({ slowest }) => slowest)),
        fastest: Math.max(...workers.map(({ fastest }) => fastest)),
      },
    }),
  }
}

/** Joins the single runs of one row into one measurement. */
export function pool(metric: MetricId, turns: OkMeasurement[]): OkMeasurement {
  const [first] = turns
  if (first && turns.length === 1) return first
  const joined = METRICS[metric].repeats === "batch" ? poolBatches(metric, turns) : poolRuns(metric, turns)
  const cache = CACHE_ORDER.find((state) => turns.some((turn) => turn.cache === state))
  const lists = LISTS.filter((key) => first?.[key]).map((key) => [
    key,
    turns.flatMap((turn): unknown[] => turn[key] ?? []),
  ])
  const parts = Object.keys(first?.parts ?? {}).map((name) => [name, turns.flatMap((turn) => turn.parts?.[name] ?? [])])
  const burst = turns.find((turn) => turn.burst)?.burst
  return {
    ...first,
    ...joined,
    ...Object.fromEntries(lists),
    ...(first?.parts && { parts: Object.fromEntries(parts) }),
    ...(first?.histogram && latencyOf(turns)),
    ...(first?.steady !== undefined && { steady: turns.every((turn) => turn.steady) }),
    ...(burst && { burst }),
    ...(first?.first_byte_ms !== undefined && {
      first_byte_ms: median(turns.map((turn) => turn.first_byte_ms as number)),
    }),
    ...(cache && {
      cache,
      same_machine: turns.some((turn) => turn.same_machine) || first?.same_machine,
      resident_share: turns.find((turn) => turn.cache === cache)?.resident_share,
    }),
    warnings: distinct([...turns.flatMap((turn) => turn.warnings), ...joined.warnings]),
  }
}
