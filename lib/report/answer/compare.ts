/** The answer for results that hold no verdict of `choose`. */
import { maxBy } from "es-toolkit"
import { reasonOf } from "../../result/findings/finding"
import { counted } from "../../result/units"
import { adviceLines } from "../checks/table"
import type { Column, Comparison, Row } from "../model/types"
import { groupPairs, shortList } from "../text"
import { factorText } from "../wording"
import { achievement, seriousCaveats, WHOLE_TASKS } from "./phrases"

const POINT_TO_CHOOSE = "archil-bench choose measures in turns until it can tell."

/** The columns with a figure, from the best median to the worst. Empty unless all did the same work and can be ranked. */
function ranking({ cells, better }: Row): number[] {
  const measured = cells.flatMap(({ figures }, at) => (figures ? at : []))
  if (measured.length < 2 || cells.some(({ against_first }) => against_first?.verdict === "not comparable")) return []
  const cost = (at: number): number => (cells[at]?.figures?.median as number) * (better === "lower" ? 1 : -1)
  return measured.sort((a, b) => cost(a) - cost(b))
}

function nameWithCaveats(columns: Column[], at: number, rows: Row[]): string {
  const caveats = seriousCaveats(rows, at)
  return `${columns[at]?.label}${caveats.length > 0 ? ` (but: ${caveats.join(", ")})` : ""}`
}

function taskWinnerLine(row: Row, columns: Column[]): string {
  const [first, second] = ranking(row) as [number, number]
  const [best, next] = [first, second].map((at) => row.cells[at]?.figures?.median) as [number, number]
  const lead = best > 0 ? `, ${factorText(next / best)} × faster than ${columns[second]?.label}` : ""
  return `${nameWithCaveats(columns, first, [row])} is fastest. It ${achievement(row, first)}${lead}.`
}

function leaderLine(ranked: Row[], columns: Column[]): string {
  const leads = groupPairs(ranked.map((row) => [String(ranking(row)[0]), row]))
  const [at, rows] = maxBy(leads, ([, led]) => led.length) as [string, Row[]]
  const where = ranked.length === 1 ? rows[0]?.label : `${rows.length} of ${ranked.length} rows`
  return `${nameWithCaveats(columns, Number(at), rows)} leads in ${where}, but these runs settle no row.`
}

function rankingLines({ rows, columns }: Comparison): string[] {
  const timed = columns.filter((column) => column.timed)
  if (timed.length === 0) return []
  if (timed.length === 1) return [`Only ${timed[0]?.label} has timed rows, so nothing is ranked.`]
  const ranked = rows.filter((row) => ranking(row).length > 0)
  if (ranked.length === 0) {
    const hasTwoFigures = rows.some(({ cells }) => cells.filter(({ figures }) => figures).length > 1)
    return [
      `No row can be ranked: ${hasTwoFigures ? "the stores did not all do the same work" : "none has figures for two stores"}.`,
    ]
  }
  const [task] = [...WHOLE_TASKS.keys()].flatMap((id) => ranked.filter((row) => row.id === id && row.winner !== null))
  if (task) return [taskWinnerLine(task, columns)]
  const wins = groupPairs(ranked.flatMap((row) => (row.winner === null ? [] : [[String(row.winner), row] as const])))
  if (wins.length === 0) return [`${leaderLine(ranked, columns)} ${POINT_TO_CHOOSE}`]
  const claims = wins
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([at, won]) => {
      const where =
        won.length === rows.length && won.length > 1 ? "in every row" : `at ${shortList(won.map(({ label }) => label))}`
      return `${nameWithCaveats(columns, Number(at), won)} is fastest ${where}`
    })
  const open = ranked.filter(({ winner }) => winner === null).length
  const rest = open > 0 ? ` The runs do not settle ${counted(open, "other row")}: ${POINT_TO_CHOOSE}` : ""
  return [`${shortList(claims, "; ")}.${rest}`]
}

/** One sentence for each failure that matters, with all the stores that have it. */
function failureLines({ columns }: Comparison): string[] {
  const failures = columns.flatMap(({ label, findings }) =>
    findings
      .filter(({ verdict, severity }) => verdict === "fail" && severity !== "minor")
      .map((finding) => [reasonOf(finding), label] as const),
  )
  return groupPairs(failures).map(([reason, labels]) =>
    labels.length > 1 ? `Each of ${shortList(labels)} ${reason}.` : `${labels[0]} ${reason}.`,
  )
}

export function comparisonLines(comparison: Comparison): string[] {
  const { rows, columns } = comparison
  // Beside timed rows there is room only for the names.
  const advice = rows.length === 0 ? columns.flatMap((column) => adviceLines(column)) : []
  return [...rankingLines(comparison), ...failureLines(comparison), ...advice]
}
