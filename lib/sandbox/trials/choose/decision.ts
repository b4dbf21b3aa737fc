/** The answer that a contest supports. */
import { interrupted } from "../../../result/failure"
import type { Decision, Rival } from "../../../result/trial-schemas/decision"
import { FEWEST_ROUNDS } from "./batch-means"
import type { Candidate } from "./candidate"
import { asTime, type Contest } from "./contest"
import { type Standings, secondsNeeded } from "./standings"

/** The projected budget is raised by this factor, as the projection is of a typical case. */
const BUDGET_ALLOWANCE = 1.5

/** Nobody knows how long a store that was not ready needs, so it is offered this multiple of the budget. */
const LONGER_WAIT = 3

function budgetNeededS(contest: Contest, standings: Standings, unmeasured: Candidate[]): number | null {
  const { budget, tested, beganS = 0 } = contest
  if (unmeasured.length > 0) return unmeasured.every(({ needsTime }) => needsTime) ? LONGER_WAIT * budget.totalS : null
  const neededS = secondsNeeded(standings, tested, contest.rules(true))
  if (neededS === null) return null
  const roundsS = Math.max(neededS, (tested.seconds * FEWEST_ROUNDS) / tested.length)
  // Rounds that were cut short can project less than the budget that has just ended.
  const projectedS = Math.max(budget.totalFor(beganS + roundsS), budget.hasTimeToDecide ? 0 : budget.totalS)
  return Math.ceil((projectedS * BUDGET_ALLOWANCE) / 10) * 10
}

/** The test uses the median of each turn, and the table pools their samples. The ratio must be that of the table. */
function withTableRatio(rival: Rival, leader: string | null, { candidates, settings: { by } }: Contest): Rival {
  const [own, base] = [rival.name, leader].map(
    (name) => candidates.find((one) => one.name === name)?.measurements([by], interrupted())[by],
  )
  if (own?.status !== "ok" || base?.status !== "ok") return rival
  const ratio = asTime(by, own) / asTime(by, base)
  const { interval } = rival
  return { ...rival, ratio, interval: interval && [Math.min(interval[0], ratio), Math.max(interval[1], ratio)] }
}

/** `final` is false while more rounds may follow. */
export function decisionOf(contest: Contest, final: boolean, isInterrupted: boolean): Decision {
  const { candidates, settings, budget, tested } = contest
  const standings = contest.standings(final)
  const { leader, rivals, unbeaten } = standings
  const whyUnmeasured = ({ name, ruledOut, unmeasured, unchecked }: Candidate): string | undefined =>
    ruledOut ? undefined : (unmeasured ?? (unbeaten.includes(name) ? unchecked : undefined))
  const unmeasured = candidates.filter(whyUnmeasured)
  const isTooEarly = standings.verdict !== "none" && tested.length < FEWEST_ROUNDS
  const verdict = unmeasured.length > 0 || isTooEarly ? "undecided" : standings.verdict
  const isOpen = verdict === "undecided"
  return {
    by: settings.by,
    verdict,
    winner: verdict === "winner" ? leader : null,
    rounds: tested.length,
    ruled_out: candidates.flatMap(({ name, ruledOut }) => (ruledOut ? [{ name, reason: ruledOut }] : [])),
    unmeasured: unmeasured.map((one) => ({ name: one.name, reason: whyUnmeasured(one) as string })),
    leader,
    rivals: rivals.map((rival) => withTableRatio(rival, leader, contest)),
    margin_pct: settings.margin_pct,
    budget_s: budget.totalS,
    seconds: contest.endedS ?? budget.usedS,
    watched_s: tested.seconds,
    stopped: !isOpen ? "decided" : isInterrupted ? "interrupted" : unmeasured.length > 0 ? "unmeasured" : "budget",
    budget_needed_s: isOpen ? budgetNeededS(contest, standings, unmeasured) : null,
  }
}
