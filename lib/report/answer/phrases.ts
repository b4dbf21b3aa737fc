/** What both kinds of answer say about one store. */
import { formatNumber } from "../../result/units"
import { SERIOUS_CAVEATS } from "../model/caveats"
import type { Row } from "../model/types"

/** The rows that stand for a whole piece of work, in the order in which one answers for the report. */
export const WHOLE_TASKS = new Map([
  ["exec", "runs your command"],
  ["agent_task", "does an agent's task"],
])

/** A predicate, as in "does an agent's task on 200 files in 4.1 s". */
export function achievement({ id, label, unit, cells }: Row, at: number): string {
  const cell = cells[at]
  if (!cell?.figures) return `finished turns at ${label}`
  const size = cell.work.files ? ` on ${cell.work.files}` : ""
  const amount = `${unit.endsWith("/s") || unit === "IOPS" ? "at" : "in"} ${formatNumber(cell.figures.median)} ${unit}`
  return `${WHOLE_TASKS.get(id) ?? `does ${label}`}${size} ${amount}`
}

export function seriousCaveats(rows: Row[], at: number): string[] {
  const all = rows.flatMap(({ cells }) => cells[at]?.caveats ?? [])
  return [...new Set(all.filter(({ code }) => SERIOUS_CAVEATS.includes(code)).map(({ text }) => text))]
}
