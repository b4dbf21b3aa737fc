/** The answer of `choose`: its verdict, and then whatever could change a reader's mind. */
import { maxBy } from "es-toolkit"
import type { Decision, Rival } from "../../result/trial-schemas/decision"
import { counted } from "../../result/units"
import { adviceLines } from "../checks/table"
import type { Comparison, Row } from "../model/types"
import { earlyFsyncLines, oneFileSystemLines } from "../mounts"
import { allOf } from "../text"
import { budgetFlag, factorText } from "../wording"
import { achievement, seriousCaveats } from "./phrases"

function boundsText({ interval, range, rounds, at_least }: Rival): string {
  if (at_least) return ", whose turns had to be stopped"
  if (interval) return ` (95%: ${interval.map((end) => factorText(end)).join(" to ")})`
  const spread = range && rounds > 1 ? `: ${range.map((end) => factorText(end)).join(" to ")}` : ""
  return ` (${counted(rounds, "round")}${spread})`
}

function gapText(rival: Rival): string[] {
  const { ratio, at_least, name } = rival
  if (ratio === null) return []
  const gap = at_least ? `over ${factorText(ratio, Math.floor)}` : factorText(ratio)
  return [`${ratio < 1.005 ? "level with" : `${gap} × faster than`} ${name}${boundsText(rival)}`]
}

/** The leader's figure and its gap to each of these rivals, as a predicate. */
function leadText(row: Row, rivals: Rival[]): string {
  return [achievement(row, 0), rivals.flatMap(gapText).join("; ")].filter(Boolean).join(", ")
}

function verdictLine({ verdict, leader, rivals, margin_pct }: Decision, row: Row | undefined): string {
  if (verdict === "none") return "None of these stores can be used."
  if (leader === null || !row) return "No store that can still win has finished a tested turn."
  const [beaten, tied] = ["beaten", "tied"].map((one) => rivals.filter(({ state }) => state === one)) as [
    Rival[],
    Rival[],
  ]
  if (verdict === "winner") {
    return `Use ${leader}. It ${leadText(row, rivals.slice(0, 1))}${rivals.length > 0 ? "" : ", and is the only store left"}.`
  }
  if (verdict === "tie") {
    const names = [leader, ...tied.map(({ name }) => name)].join(" or ")
    return `Use ${names}: they tie, within ${margin_pct}%. ${leader} ${leadText(row, beaten.slice(0, 1))}.`
  }
  const about = (some: Rival[], one: string, many: string, what: string): string =>
    some.length > 0 ? ` ${allOf(some.map(({ name }) => name))} ${some.length > 1 ? many : one} ${what}.` : ""
  const unknown = rivals.filter(({ ratio }) => ratio === null)
  return [
    `${leader} leads so far. It ${leadText(row, rivals)}.`,
    about(beaten, "is", "are", "already beaten"),
    about(tied, "is", "are", `within ${margin_pct}% of it`),
    about(unknown, "has", "have", "no figure to compare yet"),
  ].join("")
}

function reasons(stores: Decision["ruled_out"]): string {
  return stores.map(({ name, reason }) => `${name} ${reason}`).join("; ")
}

/** Why there is no verdict, and what would give one. */
function undecidedLine({ stopped, rounds, unmeasured = [], budget_needed_s: needed }: Decision): string {
  const budget = needed !== null && budgetFlag(needed)
  const when = rounds > 0 ? `after ${counted(rounds, "round")}` : "before the first tested round ended"
  const why = `Undecided: ${stopped === "interrupted" ? "the run was interrupted" : "the budget ended"} ${when}.`
  if (unmeasured.length > 0) {
    const lead =
      stopped === "unmeasured" ? "Undecided, as not every store was measured in full" : `${why} Not measured in full`
    return `${lead}: ${reasons(unmeasured)}. ${budget ? `Try ${budget}.` : "A larger --budget alone would not help."}`
  }
  if (budget) return `${why} ${budget} would probably settle it.`
  return stopped === "interrupted" ? why : `${why} Try a larger --budget, or a wider --margin.`
}

/** Names the row in which the leader is furthest behind a store that is not ruled out. */
function behindLines({ rows, columns }: Comparison, { by, leader, rivals }: Decision): string[] {
  const isRival = (at: number): boolean => rivals.some(({ name }) => name === columns[at]?.candidate)
  const losses = rows.flatMap(({ id, label, cells }) =>
    cells.flatMap(({ against_first: against }, at) =>
      id !== by && cells[0]?.figures && isRival(at) && against?.verdict === "faster" && against.slowdown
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

function leaderLines(comparison: Comparison, decision: Decision): string[] {
  const { rows, columns } = comparison
  const { leader } = decision
  if (leader === null || !columns[0]) return []
  const caveats = seriousCaveats(rows, 0)
  return [
    ...behindLines(comparison, decision),
    ...(caveats.length > 0 ? [`Caution for ${leader}: ${caveats.join(", ")}.`] : []),
    ...adviceLines(columns[0], (label) => `${label} ${leader}`),
  ]
}

export function decisionLines(comparison: Comparison, decision: Decision): string[] {
  const { rows, columns } = comparison
  const { verdict, by, ruled_out } = decision
  const row = rows.find(({ id }) => id === by)
  const candidates = columns.filter(({ candidate }) => candidate !== undefined)
  return [
    verdictLine(decision, row),
    ...(verdict === "undecided" ? [undecidedLine(decision)] : []),
    ...oneFileSystemLines(candidates),
    ...(ruled_out.length > 0 ? [`Ruled out: ${reasons(ruled_out)}.`] : []),
    ...leaderLines(comparison, decision),
    ...earlyFsyncLines(candidates.filter(({ candidate }) => !ruled_out.some(({ name }) => name === candidate))),
  ]
}
