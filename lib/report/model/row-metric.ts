/** How a report treats each row: from the metric table, or from the saved measurement if the table lacks the row. */
import type { Measurement } from "../../result/measurement-schema"
import { findMetric, type MetricDefinition } from "../../result/metrics"
import type { Row } from "./types"

/** The start of an extra's row id. */
export const EXTRA = "extra:"

export interface RowMetric
  extends Pick<Row, "label" | "unit" | "better">,
    Omit<MetricDefinition, "label" | "unit" | "better" | "description" | "commands"> {
  /** Set for a row of a later release. */
  unknown?: true
}

/** The units of each quantity, as multiples of its smallest. */
const QUANTITIES: { better: Row["better"]; units: Record<string, number> }[] = [
  { better: "lower", units: { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9 } },
  {
    better: "higher",
    units: { "kB/s": 1e3, "MB/s": 1e6, "GB/s": 1e9, "KiB/s": 2 ** 10, "MiB/s": 2 ** 20, "GiB/s": 2 ** 30 },
  },
  { better: "higher", units: { IOPS: 1, "ops/s": 1 } },
  { better: "higher", units: { "files/s": 1 } },
  { better: "higher", units: { "runs/s": 1 } },
]

function quantityOf(unit: string): (typeof QUANTITIES)[number] {
  return QUANTITIES.find(({ units }) => Object.hasOwn(units, unit)) ?? { better: "unknown", units: { [unit]: 1 } }
}

function directionOf(unit: string): Row["better"] {
  return quantityOf(unit).better
}

export function unitsLike(unit: string): string[] {
  return Object.keys(quantityOf(unit).units)
}

/** Returns undefined if the units are of different quantities. */
export function convert(amount: number, from: string, to: string): number | undefined {
  const { units } = quantityOf(to)
  return Object.hasOwn(units, from) ? (amount * (units[from] as number)) / (units[to] as number) : undefined
}

/** How an extra is repeated, by its unit: latencies back to back, a checkpoint in rounds, and a transfer in runs. */
const EXTRA_REPEATS: Record<string, RowMetric["repeats"]> = { ms: "batch", s: 1 }

export function extraMetric(label: string, { unit }: Measurement): RowMetric {
  const repeats = EXTRA_REPEATS[unit] ?? "runs"
  return { label, unit, better: directionOf(unit), repeats, comparableBy: [], commit: false }
}

/**
 * An unknown row gets the cautious choice in each column: it may include an fsync and an engine's loop, and its samples
 * are separate runs only if there is one for each of `--runs`.
 */
export function rowMetric(id: string, measurement: Measurement, runs: unknown): RowMetric {
  const { unit } = measurement
  const repeats = measurement.status === "ok" && measurement.n === runs ? "runs" : "batch"
  const cautious = { comparableBy: [], commit: false, fsync: true, engineLoop: true, unknown: true } as const
  return findMetric(id) ?? { label: id, unit, better: directionOf(unit), repeats, ...cautious }
}
