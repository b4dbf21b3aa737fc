/** The row that decided a `choose`, which keeps that command's verdict. */
import type { Decision, Rival } from "../../result/trial-schemas/decision"
import { counted } from "../../result/units"
import type { Column, Row, Table, Verdict } from "../model/types"

const VERDICTS: Record<Rival["state"], Verdict> = {
  beaten: "slower",
  tied: "within noise",
  open: "too few runs to tell",
}

/**
 * Gives each rival the ratio of the two medians that the table shows. A saved ratio may be another estimate, such as
 * the typical ratio of one round.
 */
export function withTableRatios(decision: Decision, { rows, columns }: Pick<Table, "rows" | "columns">): Decision {
  const row = rows.find(({ id }) => id === decision.by)
  const medianOf = (name: string | null): number | undefined =>
    row?.cells[columns.findIndex(({ candidate }) => candidate === name)]?.figures?.median
  const base = medianOf(decision.leader)
  const rivals = decision.rivals.map((rival): Rival => {
    const own = medianOf(rival.name)
    if (!own || !base) return rival
    const ratio = row?.better === "higher" ? base / own : own / base
    const { interval, at_least } = rival
    if (at_least && ratio <= 1) return { ...rival, ratio: null, interval: null }
    return { ...rival, ratio, interval: interval && [Math.min(interval[0], ratio), Math.max(interval[1], ratio)] }
  })
  return { ...decision, rivals }
}

/** The leader is the first column. Each rival gets the ratio that the decision holds. */
export function withDecision(row: Row, columns: Column[], { winner, rivals, verdict, rounds }: Decision): Row {
  const cells = row.cells.map((cell, at) => {
    const rival = rivals.find(({ name }) => name === columns[at]?.candidate)
    if (!rival || rival.ratio === null) return cell
    const against = { verdict: VERDICTS[rival.state], slowdown: rival.ratio, p: null, runs_needed: null }
    return { ...cell, against_first: { ...against, ...(rival.at_least && { at_least: true }) } }
  })
  const at = columns.findIndex(({ candidate }) => candidate === winner)
  const outcome = at < 0 ? `No winner: ${verdict}` : `Winner: ${columns[at]?.label}`
  return { ...row, cells, winner: at < 0 ? null : at, conclusion: `${outcome}. Based on ${counted(rounds, "round")}.` }
}
