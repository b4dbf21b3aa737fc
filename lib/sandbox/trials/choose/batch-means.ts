/**
 * The test of two candidates. A store has slow spells, so rounds that are close in time are not independent. The test
 * therefore cuts the rounds into a few blocks of equal duration, and takes each block as one sample.
 */
import { mean, sumBy } from "es-toolkit"

/** The logarithm of the second candidate's time over the first's, in one round. A stopped turn gives only one bound. */
export interface Difference {
  low: number
  high: number
  /** How long the whole round took. */
  seconds: number
}

/** By how much one candidate is ahead in the blocks, as a logarithm. */
export interface Lead {
  mean: number
  standardError: number
  /** In its worst block. */
  least: number
}

export interface Summary {
  rounds: number
  seconds: number
  blocks: number
  /** The least lead that each candidate can have. Without stopped turns, one mean is the negative of the other. */
  first: Lead
  second: Lead
}

export type Claim = "first" | "second" | "tie"

export const FEWEST_ROUNDS = 3
const MOST_BLOCKS = 6

/** A candidate wins if it is faster by this factor in every block. */
export const LARGE_GAP = 3

/** The seconds of rounds that each claim needs. Those for a win are well over the 20 s of a long slow spell. */
export const EARLIEST_S = { tie: 10, largeGap: 30, win: 45 }

/** Looks are this far apart at first, and later whenever the time has grown by `LOOK_GROWTH`. */
const LOOK_STEP_S = 10
const LOOK_GROWTH = 1.5

/** A lead that is over this factor needs fewer standard errors, so that few long rounds can show it. */
const WIDE_GAP = 1.5

/**
 * The standard errors that each use needs, by the number of blocks. `interval` and `tie` are Student's t at 95% and 98%.
 * The others are set by simulation, as they must allow for repeated looks and for blocks that are still correlated.
 */
const STANDARD_ERRORS: Record<number, Record<"interval" | "tie" | "win" | "wideGap", number>> = {
  3: { interval: 4.3, tie: 6.96, win: Number.POSITIVE_INFINITY, wideGap: 20 },
  4: { interval: 3.18, tie: 4.54, win: 20, wideGap: 6 },
  5: { interval: 2.78, tie: 3.75, win: 12, wideGap: 2.5 },
  6: { interval: 2.57, tie: 3.36, win: 8, wideGap: 2.5 },
}

/** After a look at `seconds`, the time of the next. While a round is a whole block, every round gets a look. */
export function nextLookS(rounds: number, seconds: number): number {
  if (rounds < MOST_BLOCKS) return seconds
  let lookS = 0
  while (lookS <= seconds) lookS = Math.max(lookS + LOOK_STEP_S, lookS * LOOK_GROWTH)
  return lookS
}

/** The mean without the lowest and highest tenth, so that a few stalled or stopped turns do not decide a block. */
function trimmedMean(values: number[]): number {
  const cut = values.length < 3 ? 0 : Math.ceil(values.length / 10)
  const middle = Float64Array.from(values)
    .sort()
    .subarray(cut, values.length - cut)
  return middle.reduce((sum, value) => sum + value, 0) / middle.length
}

function leadOf(blocks: number[]): Lead {
  const centre = mean(blocks)
  const variance = sumBy(blocks, (block) => (block - centre) ** 2) / (blocks.length - 1)
  const standardError = Number.isFinite(variance) ? Math.sqrt(variance / blocks.length) : Number.POSITIVE_INFINITY
  return { mean: centre, standardError, least: Math.min(...blocks) }
}

/** A round belongs to the block that holds its middle, so long rounds leave fewer blocks. */
export function summarise(differences: Difference[]): Summary {
  const seconds = sumBy(differences, (difference) => difference.seconds)
  const all = Array.from({ length: MOST_BLOCKS }, (): Difference[] => [])
  let beganS = 0
  for (const difference of differences) {
    const at = Math.floor((MOST_BLOCKS * (beganS + difference.seconds / 2)) / seconds)
    all[Math.min(at, MOST_BLOCKS - 1)]?.push(difference)
    beganS += difference.seconds
  }
  const blocks = all.filter((block) => block.length > 0)
  return {
    rounds: differences.length,
    seconds,
    blocks: blocks.length,
    first: leadOf(blocks.map((block) => trimmedMean(block.map(({ low }) => low)))),
    second: leadOf(blocks.map((block) => trimmedMean(block.map(({ high }) => -high)))),
  }
}

function lowerBound({ mean, standardError }: Lead, standardErrors: number): number {
  return Number.isFinite(standardErrors) ? mean - standardErrors * standardError : Number.NEGATIVE_INFINITY
}

/** A win needs a lead of over half the margin, and a tie needs both leads within the whole margin. */
export function limitsOf(margin: number): { win: number; tie: number } {
  return { win: Math.log(1 + margin / 2), tie: Math.log(1 + margin) }
}

/** Whether a candidate is shown to be at most the margin behind the other. */
export function keepsUp(summary: Summary, who: "first" | "second", margin: number): boolean {
  const needed = STANDARD_ERRORS[summary.blocks]
  if (!needed || summary.seconds < EARLIEST_S.tie) return false
  return lowerBound(summary[who], needed.tie) > -limitsOf(margin).tie
}

/** `comparisons` is the number of tests among which the chance of a false win is divided. */
export function claimOf(summary: Summary, margin: number, comparisons = 1): Claim | null {
  const { seconds, blocks, first, second } = summary
  const needed = STANDARD_ERRORS[blocks]
  if (!needed) return null
  const limits = limitsOf(margin)
  if (keepsUp(summary, "first", margin) && keepsUp(summary, "second", margin)) return "tie"
  const hasLargeGap = ({ least }: Lead): boolean => least > Math.max(Math.log(LARGE_GAP), limits.tie)
  // The tail of Student's t falls with the power of its degrees of freedom.
  const correction = comparisons ** (1 / (blocks - 1))
  const passes = (lead: Lead): boolean =>
    lowerBound(lead, needed.win * correction) > limits.win ||
    lowerBound(lead, needed.wideGap * correction) > Math.max(Math.log(WIDE_GAP), limits.tie)
  const wins = (lead: Lead): boolean =>
    (seconds >= EARLIEST_S.largeGap && hasLargeGap(lead)) || (seconds >= EARLIEST_S.win && passes(lead))
  return wins(first) ? "first" : wins(second) ? "second" : null
}

/**
 * The 95% interval of the second candidate's time over the first's. `ratio` is another estimate of the same, and gets the
 * same allowance as the blocks' mean. Null with too few blocks, or if stopped turns leave a side open.
 */
export function intervalOf({ blocks, first, second }: Summary, ratio: number): [number, number] | null {
  const needed = STANDARD_ERRORS[blocks]
  if (!needed) return null
  const least = (lead: Lead, other: number): number => Math.min(lead.mean, other) - needed.interval * lead.standardError
  const [low, high] = [least(first, Math.log(ratio)), -least(second, -Math.log(ratio))]
  if (!Number.isFinite(high - low)) return null
  return [Math.min(ratio, Math.exp(low)), Math.max(ratio, Math.exp(high))]
}

/** A projection further than this multiple of the time so far says more about the noise than about the stores. */
const FURTHEST_PROJECTION = 10

/** The seconds at which a look would make a claim, if the leads and the noise stayed as they are. */
export function secondsToClaim(summary: Summary, margin: number): number | null {
  const roundS = summary.seconds / summary.rounds
  if (!(roundS > 0)) return null
  const furthestS = FURTHEST_PROJECTION * Math.max(summary.seconds, EARLIEST_S.win)
  let { rounds, seconds } = summary
  while (true) {
    rounds = Math.max(rounds + 1, Math.ceil(nextLookS(rounds, seconds) / roundS))
    seconds = rounds * roundS
    if (seconds > furthestS) return null
    // Under three blocks the noise is unknown, so only a large gap can be projected.
    const shrink = summary.blocks < FEWEST_ROUNDS ? Number.POSITIVE_INFINITY : Math.sqrt(summary.rounds / rounds)
    const later = (lead: Lead): Lead => ({ ...lead, standardError: lead.standardError * shrink })
    const blocks = Math.min(rounds, MOST_BLOCKS)
    if (claimOf({ rounds, seconds, blocks, first: later(summary.first), second: later(summary.second) }, margin)) {
      return seconds
    }
  }
}
