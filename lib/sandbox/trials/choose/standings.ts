/** The verdict that the rounds so far support. */
import { sortBy } from "es-toolkit"
import type { Decision, Rival } from "../../../result/trial-schemas/decision"
import {
  type Claim,
  claimOf,
  EARLIEST_S,
  intervalOf,
  keepsUp,
  limitsOf,
  type Summary,
  secondsToClaim,
} from "./batch-means"
import { leastRatio } from "./round"
import type { Rounds } from "./rounds"

export interface Rules {
  /** 0.1 for 10%. */
  margin: number
  /** How many candidates there are. The evidence that beats one before the verdict grows with it. */
  candidates: number
  /** Whether no further round follows. The rounds since the last scheduled look then get a look too. */
  final: boolean
}

export interface Standings extends Pick<Decision, "verdict" | "leader" | "rivals"> {
  /** The candidates that no other has beaten. They take the next round. */
  unbeaten: string[]
}

/** The second candidate's median over the first's, each over all its turns, as in the table. */
function ratioOfMedians(first: string, second: string, rounds: Rounds): number | null {
  const [base, other] = [rounds.timesOf(first).median, rounds.timesOf(second).median]
  return base === null || other === null ? null : other / base
}

function testedClaim(first: string, second: string, rounds: Rounds, rules: Rules): Claim | null {
  const pair = rounds.pair(first, second)
  const claim = (summary: Summary): Claim | null => claimOf(summary, rules.margin, Math.max(1, rules.candidates - 1))
  return claim(pair.latestLook()) ?? (rules.final ? claim(pair.allRounds()) : null)
}

/** A win holds only while the medians agree with it. So a beaten candidate returns if the winner slows down to its level. */
export function beats(first: string, second: string, rounds: Rounds, rules: Rules): boolean {
  if (rounds.timesOf(first).median === null) return false
  const ratio = ratioOfMedians(first, second, rounds) ?? Number.POSITIVE_INFINITY
  return Math.log(ratio) > limitsOf(rules.margin).win && testedClaim(first, second, rounds, rules) === "first"
}

function ties(first: string, second: string, rounds: Rounds, rules: Rules): boolean {
  const ratio = ratioOfMedians(first, second, rounds) ?? Number.POSITIVE_INFINITY
  return Math.abs(Math.log(ratio)) < limitsOf(rules.margin).tie && testedClaim(first, second, rounds, rules) === "tie"
}

/** Whether the first is shown to be at most the margin behind the second. */
export function keepsUpWith(first: string, second: string, rounds: Rounds, rules: Rules): boolean {
  const pair = rounds.pair(first, second)
  const ratio = ratioOfMedians(second, first, rounds) ?? Number.POSITIVE_INFINITY
  const looks = [pair.latestLook(), ...(rules.final ? [pair.allRounds()] : [])]
  return Math.log(ratio) < limitsOf(rules.margin).tie && looks.some((look) => keepsUp(look, "first", rules.margin))
}

export function rivalOf(leader: string, name: string, state: Rival["state"], rounds: Rounds, rules: Rules): Rival {
  const [ofLeader, own, pair] = [rounds.timesOf(leader), rounds.timesOf(name), rounds.pair(leader, name)]
  const rival = { name, state, rounds: pair.rounds, ratio: null, at_least: false, interval: null, range: null }
  if (ofLeader.median === null) return rival
  const ratio = ratioOfMedians(leader, name, rounds)
  if (ratio === null) {
    const least = leastRatio(own.medianTimedS, ofLeader.medianTimedS)
    return least > 1 ? { ...rival, ratio: least, at_least: true } : rival
  }
  const summary = rules.final ? pair.allRounds() : pair.latestLook()
  // Over less time, one slow spell can fill every block and give a narrow interval around a wrong ratio.
  const interval = state === "tied" || summary.seconds >= EARLIEST_S.largeGap ? intervalOf(summary, ratio) : null
  const at_least = interval === null && ratio > 1 && own.hasSlowStops && !ofLeader.hasSlowStops
  return { ...rival, ratio, at_least, interval, range: pair.range() }
}

/**
 * Any of the others could beat a candidate by chance, so that test is corrected for their number. A candidate that
 * beats all that are left needs no correction, as every one of its tests would have to be wrong.
 */
function unbeatenOf(eligible: string[], rounds: Rounds, rules: Rules): string[] {
  const left = eligible.filter((name) => !eligible.some((by) => by !== name && beats(by, name, rounds, rules)))
  const uncorrected = { ...rules, candidates: 2 }
  const winner = left.find((by) => left.every((name) => name === by || beats(by, name, rounds, uncorrected)))
  return winner === undefined ? left : [winner]
}

/** `eligible` are the candidates that are not ruled out. A candidate that only a ruled-out one beat is unbeaten. */
export function standingsOf(eligible: string[], rounds: Rounds, rules: Rules): Standings {
  const unbeaten = unbeatenOf(eligible, rounds, rules)
  const finished = unbeaten
    .map((name) => ({ name, times: rounds.timesOf(name) }))
    .filter(({ times }) => times.hasFinishedTurn)
  const leader = sortBy(finished, [
    ({ times }) => times.median ?? Number.MAX_VALUE,
    ({ times }) => times.medianTimedS,
  ])[0]?.name
  if (leader === undefined) {
    return { verdict: eligible.length > 0 ? "undecided" : "none", leader: null, rivals: [], unbeaten }
  }
  const stateOf = (name: string): Rival["state"] =>
    !unbeaten.includes(name) ? "beaten" : ties(leader, name, rounds, rules) ? "tied" : "open"
  const rivals = eligible.flatMap((name) =>
    name === leader ? [] : rivalOf(leader, name, stateOf(name), rounds, rules),
  )
  const order = ({ ratio }: Rival): number => ratio ?? Number.MAX_VALUE
  const has = (state: Rival["state"]): boolean => rivals.some((rival) => rival.state === state)
  const verdict = has("open") ? "undecided" : has("tied") ? "tie" : "winner"
  return { verdict, leader, rivals: rivals.sort((a, b) => order(a) - order(b)), unbeaten }
}

/** The seconds of rounds in all that would probably settle every open rival. Null if the rounds so far cannot tell. */
export function secondsNeeded({ leader, rivals }: Standings, rounds: Rounds, rules: Rules): number | null {
  if (leader === null) return null
  let moreS = 0
  for (const { name } of rivals.filter(({ state }) => state === "open")) {
    const summary = rounds.pair(leader, name).allRounds()
    const seconds = secondsToClaim(summary, rules.margin)
    if (seconds === null) return null
    moreS = Math.max(moreS, seconds - summary.seconds)
  }
  return rounds.seconds + moreS
}
