/**
 * The result schema does not check the rows of a later release, whose keys may have other meanings. A report keeps only
 * the keys that every row has. A row without them becomes `unsupported`, so that it is listed and has no figure.
 */
import * as v from "valibot"
import { UNREADABLE } from "../../result/failure"
import { FailedMeasurementSchema, type Measurement, WarningSchema } from "../../result/measurement-schema"
import { findMetric } from "../../result/metrics"
import type { Load, LoadRow } from "../../result/trial-schemas/load"
import { checkTableSize } from "../model/table-size"

const Amount = v.pipe(v.number(), v.finite(), v.minValue(0))
const Count = v.pipe(v.number(), v.integer(), v.minValue(1))
const Unit = v.pipe(v.string(), v.nonEmpty())
const common = { unit: Unit, warnings: v.optional(v.array(WarningSchema), []) }
const failure = {
  status: FailedMeasurementSchema.entries.status,
  error: v.object({ code: v.string(), message: v.string() }),
}

const RowSchema = v.variant("status", [
  v.object({
    status: v.literal("ok"),
    ...common,
    samples: v.pipe(v.array(Amount), v.nonEmpty()),
    n: Count,
    min: Amount,
    median: Amount,
    max: Amount,
    p90: v.optional(Amount),
    sandboxes: v.optional(Count),
  }),
  v.object({ ...failure, ...common }),
])

const LoadRowSchema = v.variant("status", [
  v.object({
    status: v.literal("ok"),
    unit: Unit,
    aggregate: Amount,
    per_sandbox: v.array(Amount),
    start_spread_ms: Amount,
    efficiency: v.nullable(Amount),
  }),
  v.object(failure),
])

function parseRow(schema: v.GenericSchema, row: unknown): unknown {
  const { output, issues } = v.safeParse(schema, row, { abortEarly: true })
  if (!issues) return output
  const cause = `at ${v.getDotPath(issues[0]) ?? "the top"}: ${issues[0].message}`
  const message = `This release cannot read the row (${cause}). Upgrade archil-bench.`
  const { unit } = Object(row) as { unit?: unknown }
  return {
    status: "unsupported",
    unit: v.is(Unit, unit) ? unit : "",
    error: { code: UNREADABLE, message },
    warnings: [],
  }
}

function mapUnknown<T>(rows: Partial<Record<string, T>>, parse: (row: unknown) => unknown): Record<string, T> {
  return Object.fromEntries(Object.entries(rows).map(([id, row]) => [id, (findMetric(id) ? row : parse(row)) as T]))
}

export function parseUnknownRows(measurements: Record<string, Measurement>): Record<string, Measurement> {
  return mapUnknown(measurements, (row) => parseRow(RowSchema, row))
}

export function parseUnknownLoadRows(load: Load): Load {
  // Each row is a column of the load's table.
  checkTableSize(new Set(load.steps.flatMap(({ rows }) => Object.keys(rows))).size, "rows")
  const steps = load.steps.map((step) => ({
    ...step,
    rows: mapUnknown<LoadRow>(step.rows, (row) => parseRow(LoadRowSchema, row)),
  }))
  return { ...load, steps, flattens_at: mapUnknown(load.flattens_at, (count) => (v.is(Count, count) ? count : null)) }
}
