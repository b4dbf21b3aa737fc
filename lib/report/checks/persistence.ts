import type { PersistenceCell, TwoWriters } from "../../result/trial-schemas/persistence"
import { type Block, notes, type Span, section, table } from "../document"
import type { Table } from "../model/types"
import { groupedNotes } from "../text"
import type { CsvLine, View } from "./view"

const TONES = { kept: "good", lost: "bad", "not measured": "quiet" } as const

function outcomeOf(cell: PersistenceCell | undefined): Span {
  if (!cell) return ""
  const { observed, documented } = cell
  return {
    text: documented && documented !== observed ? `${observed} (docs: ${documented})` : observed,
    tone: TONES[observed],
  }
}

/** Says why cells were not measured. A reason that applies to a whole event names the event, and any other the states. */
function notMeasuredNotes(matrix: PersistenceCell[]): string[] {
  const gaps = matrix.flatMap(({ state, event, observed, note }): [string, string][] => {
    if (observed !== "not measured" || !note) return []
    const coversEvent = matrix.every((cell) => cell.event !== event || cell.note === note)
    return [[note, coversEvent ? event : state]]
  })
  return groupedNotes("Not measured for", gaps)
}

function twoWritersText({ store, observed, note }: TwoWriters): string {
  return `Two writers on ${store ?? "one volume"}: ${observed}${note ? `. ${note}` : ""}`
}

function sections({ persistence }: Table): Block[] {
  return persistence.map(({ label, matrix, two_writers: writers, export_before_removal: exports }) => {
    const events = [...new Set(matrix.map(({ event }) => event))]
    const rows = [...new Set(matrix.map(({ state }) => state))].map((state) => [
      state,
      ...events.map((event) => outcomeOf(matrix.find((cell) => cell.state === state && cell.event === event))),
    ])
    const advice = exports.length > 0 ? exports : ["nothing that was measured"]
    const remarks = [
      ...notMeasuredNotes(matrix),
      ...(writers ? [twoWritersText(writers)] : []),
      ...advice.map((one) => `Export before removal: ${one}`),
    ]
    return section(`Persistence on ${label}`, table(["state", ...events], rows, "grid"), notes(remarks))
  })
}

function csv({ persistence }: Table): CsvLine[] {
  return persistence.flatMap(({ label, matrix }) =>
    matrix.map(({ state, event, observed, documented }) => ({
      row: `persistence:${state}:${event}`,
      column: label,
      status: observed,
      detail: documented && `documented: ${documented}`,
    })),
  )
}

export const persistence: View = { sections, csv }
