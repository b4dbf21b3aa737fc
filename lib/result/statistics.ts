import type { OkMeasurement, Summary, Warning } from "./measurement-schema"
import { METRICS, type MetricId } from "./metrics"
import { warnings } from "./warnings"

/** Ascending values, read by rank: a sorted array or a histogram. */
export interface Ranked {
  length: number
  at(rank: number): number | undefined
}

/** The reference script's rule, `sorted[floor(n * share)]`, which statistics libraries do not offer. */
export function percentile(values: Ranked, share: number): number {
  return values.at(Math.min(values.length - 1, Math.floor(values.length * share))) as number
}

export function middle(values: Ranked): number {
  const upper = percentile(values, 0.5)
  return values.length % 2 ? upper : ((values.at(values.length / 2 - 1) as number) + upper) / 2
}

/** A null, a round that timed out, sorts last. */
export function rank(samples: readonly (number | null)[]): Ranked {
  return Float64Array.from(samples, (sample) => sample ?? Number.POSITIVE_INFINITY).sort()
}

export function median(samples: readonly (number | null)[]): number {
  return middle(rank(samples))
}

export function summarise(values: Ranked): Summary {
  if (values.length === 0) throw new RangeError("there are no samples to summarise")
  const at = (share: number): number | null => {
    const value = percentile(values, share)
    return Number.isFinite(value) ? value : null
  }
  return {
    n: values.length,
    min: percentile(values, 0),
    median: middle(values),
    max: at(1),
    ...(values.length >= 10 && { p90: at(0.9) }),
    ...(values.length >= 100 && { p99: at(0.99) }),
  }
}

function instability(metric: MetricId, values: Ranked): Warning[] {
  if (METRICS[metric].varies) return []
  const few = values.length < 10
  // The lowest and the highest tenth of the samples are left out.
  const trimmed = Math.floor(values.length / 10)
  const low = values.at(trimmed) as number
  const high = values.at(values.length - 1 - trimmed) as number
  return high > low * (few ? 1.5 : 3) ? [warnings.unstable(metric, low, high, few)] : []
}

export function succeeded(metric: MetricId, samples: (number | null)[], values: Ranked = rank(samples)): OkMeasurement {
  return {
    status: "ok",
    unit: METRICS[metric].unit,
    samples,
    ...(samples.length < values.length && { sampled: true }),
    ...summarise(values),
    warnings: instability(metric, values),
  }
}
