import {
  canShowFlattening,
  type Load,
  type LoadRow,
  loadRowIds,
  RUNS_FOR_FLATTENING,
} from "../../result/trial-schemas/load"
import { formatNumber } from "../../result/units"
import { type Block, notes, section, table } from "../document"
import { statusText } from "../model/status"
import type { Table } from "../model/types"
import { findById } from "../text"
import type { CsvLine, View } from "./view"

function loadText(row: LoadRow | undefined): string {
  if (!row) return ""
  if (row.status !== "ok") return `${statusText(row)} (${row.error.code})`
  return `${formatNumber(row.aggregate)} ${row.unit}${row.efficiency === null ? "" : ` (${Math.round(row.efficiency * 100)}%)`}`
}

function loadSection(label: string, { shared_store, steps, flattens_at }: Load): Block {
  const metrics = loadRowIds(steps)
  const flat = metrics.flatMap((id) => {
    const count = findById(flattens_at, id)
    return count && canShowFlattening(steps, id) ? `${id} at ${count}` : []
  })
  const rows = steps.map((step) => [String(step.sandboxes), ...metrics.map((id) => loadText(findById(step.rows, id)))])
  const remarks = [
    "All sandboxes together; in brackets, the share of perfect scaling.",
    ...(shared_store ? [] : ["Each sandbox had a store of its own."]),
    ...(flat.length > 0 ? [`The curve flattens: ${flat.join(", ")}.`] : []),
    ...(steps.length > 1 && metrics.some((id) => !canShowFlattening(steps, id))
      ? [`To see where a curve flattens, give --runs ${RUNS_FOR_FLATTENING}.`]
      : []),
  ]
  return section(`Load on ${label}`, table(["sandboxes", ...metrics], rows), notes(remarks))
}

function csv({ columns }: Table): CsvLine[] {
  const steps = columns.flatMap(({ label, load }) =>
    load.flatMap((one) => one.steps.map((step) => ({ ...step, label }))),
  )
  return steps.flatMap(({ label: column, sandboxes, rows }) =>
    Object.entries(rows).map(([metric, one]) => ({
      row: `load:${metric}`,
      column,
      status: one.status,
      sandboxes,
      ...(one.status === "ok"
        ? { unit: one.unit, median: one.aggregate, samples: one.samples?.length ?? 1 }
        : { detail: one.error.message }),
    })),
  )
}

export const load: View = {
  foldedBeside: "rows",
  sections: ({ columns }) => columns.flatMap((column) => column.load.map((one) => loadSection(column.label, one))),
  csv,
}
