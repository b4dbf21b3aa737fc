/** The sentences that open a report. */
import { maxBy } from "es-toolkit"
import { reasonOf } from "../result/findings/finding"
import type { Decision, Rival } from "../result/trial-schemas/decision"
import { counted, formatNumber } from "../result/units"
import { adviceLines } from "./checks/table"
import { SERIOUS_CAVEATS } from "./model/caveats"
import type { Cell, Column, Comparison, Row } from "./model/types"
import { groupPairs, shortList } from "./text"
import { factorText } from "./wording"

/** The rows that stand for a whole piece of work, in the order in which one answers for the report. */
const WHOLE_TASKS = new Map([
  ["exec", "runs your command in"],
  ["agent_task", "does an agent's task in"],
])

const POINT_TO_CHOOSE = "archil-bench choose measures in turns until it can tell."

/** A predicate, as in "does an agent's task in 4.1 s". */
function achievement({ id, label, unit, cells }: Row, at: number): string {
  const figures = cells[at]?.figures
  if (!figures) return `finished turns at ${label}`
  const amount = `${formatNumber(figures.median)} ${unit}`
  const verb = WHOLE_TASKS.get(id)
  return verb ? `${verb} ${amount}` : `does ${label} ${unit.endsWith("/s") || unit === "IOPS" ? "at" : "in"} ${amount}`
}

function seriousCaveats(cell: Cell | undefined): string[] {
  return (cell?.caveats ?? []).filter(({ code }) => SERIOUS_CAVEATS.includes(code)).map(({ text }) => text)
}

function boundsText({ interval, range, rounds, at_least }: Rival): string {
  if (interval) return ` (95%: ${interval.map((end) => factorText(end)).join(" to ")})`
  if (at_least) return ", whose turns had to be stopped"
  const spread = range && rounds > 1 ? `: ${range.map((end) => factorText(end)).join(" to ")}` : ""
  return ` (${counted(rounds, "round")}${spread})`
}

function leadText(rival: Rival | undefined): string {
  if (!rival || rival.ratio === null) return ""
  const { ratio, at_least, name } = rival
  const gap = at_least ? `over ${factorText(ratio, Math.floor)}` : factorText(ratio)
  return ratio < 1 ? `, level with ${name}${boundsText(rival)}` : `, ${gap} × faster than ${name}${boundsText(rival)}`
}

function budgetAdvice({ stopped, budget_needed_s: needed }: Decision): string {
  if (needed === null) return stopped === "interrupted" ? "" : " Try a larger --budget, or a wider --margin."
  return ` --budget ${needed < 120 ? `${needed}s` : `${Math.ceil(needed / 60)}m`} would probably settle it.`
}

function verdictLine(decision: Decision, row: Row | undefined): string {
  const { verdict, leader, rivals, margin_pct, stopped, rounds } = decision
  if (verdict === "none") return "None of these stores can be used."
  const when = stopped === "interrupted" ? "the run was interrupted" : "the budget ended"
  if (leader === null || !row) return `Undecided: no store finished a turn before ${when}.${budgetAdvice(decision)}`
  const does = achievement(row, 0)
  if (verdict === "winner") return `Use ${leader}. It ${does}${leadText(rivals[0]) || ", and is the only store left"}.`
  if (verdict === "tie") {
    const tied = [leader, ...rivals.flatMap(({ name, state }) => (state === "tied" ? name : []))]
    const beaten = rivals.find(({ state }) => state === "beaten")
    return `Use ${tied.join(" or ")}: they tie, within ${margin_pct}%. ${leader} ${does}${leadText(beaten)}.`
  }
  const closest = leadText(rivals.find(({ state }) => state === "open"))
  return `${leader} leads, but ${when} after ${counted(rounds, "round")}. It ${does}${closest}.${budgetAdvice(decision)}`
}

/** Names the row in which the leader is furthest behind a store that is not ruled out. */
function behindLines({ rows, columns }: Comparison, { by, leader, rivals }: Decision): string[] {
  const isRival = (at: number): boolean => rivals.some(({ name }) => name === columns[at]?.candidate)
  const losses = rows.flatMap(({ id, label, cells }) =>
    cells.flatMap(({ against_first: against }, at) =>
      id !== by && isRival(at) && against?.verdict === "faster" && against.slowdown
        ? { label, at, factor: 1 / against.slowdown }
        : [],
    ),
  )
  const worst = maxBy(losses, ({ factor }) => factor)
  if (!worst) return []
  const more = new Set(losses.map(({ label }) => label)).size - 1
  const others = more > 0 ? `, and behind in ${counted(more, "more row")}` : ""
  const gap = `${factorText(worst.factor)} × slower than ${columns[worst.at]?.candidate} at ${worst.label}`
  return [`But ${leader} is ${gap}${others}.`]
}

function decisionLines(comparison: Comparison, decision: Decision): string[] {
  const { rows, columns } = comparison
  const ruledOut = decision.ruled_out.map(({ name, reason }) => `${name} ${reason}`)
  const caveats = decision.leader === null ? [] : [...new Set(rows.flatMap(({ cells }) => seriousCaveats(cells[0])))]
  return [
    verdictLine(
      decision,
      rows.find(({ id }) => id === decision.by),
    ),
    ...(ruledOut.length > 0 ? [`Ruled out: ${ruledOut.join("; ")}.`] : []),
    ...(decision.leader === null ? [] : behindLines(comparison, decision)),
    ...(caveats.length > 0 ? [`Caution for ${decision.leader}: ${caveats.join(", ")}.`] : []),
    ...(decision.leader === null || !columns[0]
      ? []
      : adviceLines(columns[0], (label) => `${label} ${decision.leader}`)),
  ]
}

/** The columns with a figure, from the best median to the worst. Empty unless all did the same work and can be ranked. */
function ranking({ cells, better }: Row): number[] {
  const measured = cells.flatMap(({ figures }, at) => (figures ? at : []))
  if (measured.length < 2 || cells.some(({ against_first }) => against_first?.verdict === "not comparable")) return []
  const cost = (at: number): number => (cells[at]?.figures?.median as number) * (better === "lower" ? 1 : -1)
  return measured.sort((a, b) => cost(a) - cost(b))
}

function nameWithCaveats(columns: Column[], at: number, rows: Row[]): string {
  const caveats = [...new Set(rows.flatMap(({ cells }) => seriousCaveats(cells[at])))]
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
  if (ranked.length === 0) return ["No row can be ranked: none has figures for the same work on two stores."]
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

export function answerLines(comparison: Comparison): string[] {
  const { decision, rows, columns } = comparison
  if (decision) return decisionLines(comparison, decision)
  // Beside timed rows there is room only for the names.
  const advice = rows.length === 0 ? columns.flatMap((column) => adviceLines(column)) : []
  return [...rankingLines(comparison), ...failureLines(comparison), ...advice]
}
