import { stringify } from "csv-stringify/sync"
import { answerLines } from "../answer"
import { viewsOf } from "../checks/table"
import type { CsvLine } from "../checks/view"
import { conditionNotes } from "../conditions"
import { explanationCsv } from "../explain/report"
import type { Column, Comparison, Row } from "../model/types"
import { differingOptions, targetOf } from "../mounts"
import { plain } from "../text"

const FIELDS = `row column status unit median min max p90 samples runs sandboxes interval_low interval_high slowdown
  verdict p runs_needed winner work caveats detail`.split(/\s+/)

function rowLines({ id, unit, cells, winner }: Row, columns: Column[]): CsvLine[] {
  return cells.map(({ status, figures, error, work, caveats, against_first: against }, at) => ({
    row: id,
    column: columns[at]?.label,
    status,
    unit,
    median: figures?.median,
    min: figures?.min,
    max: figures?.max,
    p90: figures?.p90,
    samples: figures?.n,
    runs: figures?.runs.length,
    sandboxes: figures?.sandboxes,
    interval_low: figures?.interval?.[0],
    interval_high: figures?.interval?.[1],
    slowdown: against?.at_least ? null : against?.slowdown,
    verdict: against?.verdict,
    p: against?.p,
    runs_needed: against?.runs_needed,
    winner: at === winner ? "yes" : null,
    work: Object.values(work).join("; "),
    caveats: caveats.map(({ text }) => text).join("; "),
    detail: error ? `${error.code}: ${error.message}` : against?.reason,
  }))
}

function candidateLines(columns: Column[]): CsvLine[] {
  const options = differingOptions(columns)
  return columns.flatMap((one, at) => {
    const { label: column, first_s, warnings } = one
    const type = targetOf(one)?.fs_type
    return [
      ...(type ? [{ row: "file system", column, status: type, detail: options[at]?.join(",") }] : []),
      ...(first_s === undefined
        ? []
        : [{ row: "first turn", column, status: "not tested", unit: "s", median: first_s }]),
      ...warnings.flatMap(({ code, message }) => (code === "retaken" ? { row: code, column, detail: message } : [])),
    ]
  })
}

function decisionLines(comparison: Comparison): CsvLine[] {
  const { decision, columns } = comparison
  if (!decision) return []
  const { verdict, leader, rounds, by, ruled_out, unmeasured = [] } = decision
  return [
    ...candidateLines(columns),
    ...answerLines(comparison).map((detail) => ({ row: "answer", detail })),
    ...conditionNotes(comparison).map((detail) => ({ row: "conditions", detail })),
    { row: "decision", column: leader, status: verdict, runs: rounds, detail: by },
    ...ruled_out.map(({ name, reason }) => ({ row: "decision", column: name, status: "ruled out", detail: reason })),
    ...unmeasured.map(({ name, reason }) => ({ row: "decision", column: name, status: "unmeasured", detail: reason })),
  ]
}

export function toCsv(comparison: Comparison): string {
  const { columns, rows } = comparison
  const lines = [
    ...rows.flatMap((row) => rowLines(row, columns)),
    ...viewsOf(comparison).flatMap(([, view]) => view.csv(comparison)),
    ...decisionLines(comparison),
    ...(comparison.explanations ?? []).flatMap(explanationCsv),
  ]
  return stringify(lines, {
    header: true,
    columns: FIELDS,
    escape_formulas: true,
    // Where the locale's separator is a semicolon, a spreadsheet would start a new cell there, and might find a formula.
    quoted_match: ";",
    cast: {
      string: (value: string): string =>
        plain(value)
          .trimStart()
          .replace(/(;\s*)(?=[=+\-@])/g, "$1'"),
    },
  })
}
