/** One grid of stores by rows, and the notes needed to read it. */
import { type Finding, worstOf } from "../result/findings/finding"
import { loadRowIds } from "../result/trial-schemas/load"
import { formatNumber } from "../result/units"
import { attachNotes, attachRows } from "./attach"
import { viewsOf } from "./checks/table"
import { accessModeNotes, conditionNotes, fileSystemRow, firstTurnRow, variantNotes } from "./conditions"
import { type Span, type TableBlock, type TableCell, table } from "./document"
import { FSYNC_CAVEATS } from "./model/caveats"
import { isFault, type Outcome, statusText } from "./model/status"
import type { Cell, Column, Comparison, Row, Table } from "./model/types"
import { findById, groupPairs, shortList } from "./text"
import { contrastText, differingWork } from "./wording"

type Shown = Table & Pick<Comparison, "decision">

/** These caveats change what a figure means. The others are shown only with the statistics. */
const MAJOR_CAVEATS = [
  ...FSYNC_CAVEATS.map(({ code }) => code),
  ...[
    "memory-backed",
    "cached-read",
    "js-engine",
    "commit",
    "cpu-bound",
    "saved-at-exit",
    "throwaway-overlay",
    "workspace-metadata",
    "depth-method",
    "depth-not-reached",
  ],
  ...["partly-failed", "missed-rounds", "stopped-turns", "marker-predates-watch", "unknown-direction"],
]

/** Against the row's first figure. It ends in "?" if the runs do not settle it. */
function ratioOf({ against_first: against }: Cell, isDeciding: boolean): string {
  const { ratio, openVerdict } = contrastText(against)
  if (openVerdict === "not comparable") return openVerdict
  if (isDeciding && openVerdict === "within noise") return "tie"
  return ratio && openVerdict ? `${ratio}?` : ratio
}

export function statusSpan(outcome: Outcome): Span {
  return { text: statusText(outcome), tone: isFault(outcome) ? "bad" : "quiet" }
}

function timedRow({ id, label, unit, cells, winner }: Row, { columns, decision }: Shown): TableCell[] {
  const shown = cells.map((cell, at): TableCell => {
    if (!columns[at]?.timed) return ""
    const text = cell.figures && `${formatNumber(cell.figures.median)} ${unit}`
    const ratio: Span = { text: ratioOf(cell, id === decision?.by), tone: "aside" }
    return [text ? { text, tone: at === winner ? "good" : undefined } : statusSpan(cell), ratio]
  })
  return [label, ...shown]
}

function findingOf(check: string, { findings }: Column): Finding | undefined {
  const own = findings.filter((one) => one.check === check)
  return worstOf(own.filter(({ part }) => !part)) ?? worstOf(own)
}

function verdictOf(check: string, column: Column): Span {
  const worst = findingOf(check, column)
  if (!worst) return { text: "not checked", tone: "quiet" }
  const { verdict, severity, error, outcome = error && verdict === "unknown" ? "not finished" : verdict } = worst
  if (verdict === "pass") return outcome
  if (outcome === "inconclusive")
    return { text: worst.sawNoFault ? "none lost, unproven" : "not tested", tone: "quiet" }
  return { text: outcome, tone: verdict === "fail" && severity !== "minor" ? "bad" : "quiet" }
}

function checkRows(shown: Shown): TableCell[][] {
  const { columns, decision } = shown
  return viewsOf(shown).flatMap(([check, { label, isDefault }]) => {
    const wasTaken = columns.some(({ findings }) => findings.some((one) => one.check === check))
    return label && (wasTaken || (decision && isDefault))
      ? [[label, ...columns.map((column) => verdictOf(check, column))]]
      : []
  })
}

/** For each row of a load, the largest count of sandboxes. The curves come after the grid. */
function loadRows({ columns }: Table): TableCell[][] {
  const curves = columns.map(({ load }) => load.at(-1)?.steps ?? [])
  return loadRowIds(curves.flat()).map((id) => {
    const count = curves
      .flat()
      .reduce((most, step) => (findById(step.rows, id) ? Math.max(most, step.sandboxes) : most), 0)
    const cells = curves.map((steps): TableCell => {
      const row = findById(steps.find(({ sandboxes }) => sandboxes === count)?.rows ?? {}, id)
      if (!row) return ""
      return row.status === "ok" ? `${formatNumber(row.aggregate)} ${row.unit}` : statusSpan(row)
    })
    return [`${id}, load of ${count}`, ...cells]
  })
}

export function gridOf(shown: Shown): TableBlock {
  const { columns, decision } = shown
  const timed = [...shown.rows].sort((a, b) => Number(b.id === decision?.by) - Number(a.id === decision?.by))
  const rows = [
    ...(decision ? fileSystemRow(columns) : []),
    ...timed.flatMap((row) => [timedRow(row, shown), ...(row.id === "exec" ? firstTurnRow(columns) : attachRows(row))]),
    ...checkRows(shown),
    ...loadRows(shown),
  ]
  return table(["", ...columns.map(({ label }) => label)], rows, "grid")
}

/** Whether the answer already says why this store was ruled out or not measured. */
function isInAnswer(candidate: string | undefined, decision: Comparison["decision"]): boolean {
  return [...(decision?.ruled_out ?? []), ...(decision?.unmeasured ?? [])].some(({ name }) => name === candidate)
}

/** What happened in each check that gave no verdict. Without timed rows, the evidence below the grid says it. */
function unknownNotes(comparison: Comparison): string[] {
  const { rows, columns, decision } = comparison
  if (rows.length === 0) return []
  return viewsOf(comparison).flatMap(([check, { label: what }]) => {
    const details = columns.flatMap((column) => {
      const { verdict, detail = "", outcome, error } = findingOf(check, column) ?? {}
      const isSaid = detail === outcome || (error && isInAnswer(column.candidate, decision))
      return what && verdict === "unknown" && !isSaid ? [[detail, column.label] as const] : []
    })
    return groupPairs(details).map(([detail, labels]) => `${shortList(labels)}, ${what}: ${detail}`)
  })
}

/** Says whether the user's command and `attach` were cold, on what files, and the depth of reads. `choose` says it with its verdict. */
export function startNotes({ rows, columns, decision }: Shown): string[] {
  return rows.flatMap(({ id, label, cells }) => {
    const works = groupPairs(
      cells.flatMap(({ work }, at) => {
        const text = [work.files, work.workspace, work.mount, work.depth].filter(Boolean).join(", ")
        return (work.mount || work.depth) && id !== decision?.by ? [[text, columns[at]?.label as string] as const] : []
      }),
    )
    return works.map(([text, where]) => `${label}${works.length > 1 ? ` on ${shortList(where)}` : ""}: ${text}`)
  })
}

function retakenNotes({ columns }: Table): string[] {
  return columns.flatMap(({ label, warnings }) =>
    warnings.flatMap(({ code, message }) => (code === "retaken" ? `${label}: ${message}` : [])),
  )
}

/** One note for each column that has something to say. A remark that covers only some rows names them. */
function columnNotes({ rows, columns, decision }: Comparison): string[] {
  const differing = rows.map(differingWork)
  return columns.flatMap(({ label, candidate }, at) => {
    const isExplained = isInAnswer(candidate, decision)
    const remarks = rows.flatMap((row, index) => {
      const cell = row.cells[at] as Cell
      const hasReason = isFault(cell) || cell.status === "unsupported"
      return [
        ...cell.caveats.filter(({ code }) => MAJOR_CAVEATS.includes(code)).map(({ text }) => text),
        ...(differing[index] ?? []).flatMap((aspect) => cell.work[aspect] ?? []),
        ...(cell.error && hasReason && !isExplained ? [cell.error.message.replace(/\.$/, "")] : []),
      ].map((text) => [text, row.label] as const)
    })
    const texts = groupPairs(remarks).map(([text, where]) => {
      if (where.length === rows.length) return text
      return `${text} (${where.length > 2 ? `${where.length} rows` : where.join(", ")})`
    })
    return texts.length > 0 ? `${label}: ${texts.join("; ")}.` : []
  })
}

function timeText(iso: string): string {
  return iso.slice(0, 16).replace("T", " ")
}

function takenText({ taken }: Column): string {
  return taken ? [...new Set(taken.map(timeText))].join(" to ") : "not recorded"
}

function takenNote({ columns }: Comparison): string[] {
  const times = groupPairs(columns.map((column) => [takenText(column), column.label]))
  if (!columns.some(({ taken }) => taken)) return []
  const parts = times.map(([time, labels]) => (times.length > 1 ? `${time} (${shortList(labels)})` : time))
  return [`Taken, in UTC: ${shortList(parts, "; ")}.`]
}

function legend({ rows, decision }: Comparison): string[] {
  const ratios = rows.flatMap(({ id, cells }) => cells.flatMap((cell) => ratioOf(cell, id === decision?.by) || []))
  if (ratios.length === 0) return []
  const open = ratios.some((ratio) => ratio.endsWith("?")) ? ' "?" marks a ratio that the runs do not settle.' : ""
  return [`Medians, with ratios to each row's first figure.${open}`]
}

export function gridNotes(comparison: Comparison): string[] {
  return [
    legend,
    conditionNotes,
    startNotes,
    variantNotes,
    accessModeNotes,
    attachNotes,
    retakenNotes,
    columnNotes,
    unknownNotes,
  ]
    .flatMap((notesOf) => notesOf(comparison))
    .concat(comparison.notes, takenNote(comparison))
}
