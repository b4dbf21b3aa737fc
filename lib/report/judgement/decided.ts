/** The row that decided a `choose`, which keeps that command's verdict. */
import type { Decision, Rival } from "../../result/trial-schemas/decision"
import { counted } from "../../result/units"
import type { Column, Row, Verdict } from "../model/types"

const VERDICTS: Record<Rival["state"], Verdict> = {
  beaten: "slower",
  tied: "within noise",
  open: "too few runs to tell",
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
