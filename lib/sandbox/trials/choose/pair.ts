/** Compares two candidates by the rounds in which both had a turn. */
import { type Difference, nextLookS, type Summary, summarise } from "./batch-means"
import { leastRatio, type Round, type Turn } from "./round"

export interface TimedRound {
  turns: Round
  seconds: number
}

function difference(first: Turn | undefined, second: Turn | undefined, seconds: number): Difference | null {
  if (!first || !second || (first.time === null && second.time === null)) return null
  if (second.time === null) {
    return { low: Math.log(leastRatio(second.timedS, first.timedS)), high: Number.POSITIVE_INFINITY, seconds }
  }
  if (first.time === null) {
    return { low: Number.NEGATIVE_INFINITY, high: -Math.log(leastRatio(first.timedS, second.timedS)), seconds }
  }
  const exact = Math.log(second.time / first.time)
  return { low: exact, high: exact, seconds }
}

/** A new round costs a constant time. Only a look reads all the rounds. */
export class Pair {
  /** How many rounds the two shared. */
  rounds = 0
  private seconds = 0
  private lowest = Number.POSITIVE_INFINITY
  private highest = Number.NEGATIVE_INFINITY
  private nextLookS = 0
  /** How many of `all` have been read, and how many the latest look covers. */
  private read = 0
  private looked = 0
  private look: Summary | undefined

  /** `all` may grow. Call `update` after it has. */
  constructor(
    private readonly first: string,
    private readonly second: string,
    private readonly all: readonly TimedRound[],
  ) {}

  update(): this {
    while (this.read < this.all.length) {
      const shared = this.differenceAt(this.read++)
      if (!shared) continue
      this.rounds += 1
      this.seconds += shared.seconds
      this.lowest = Math.min(this.lowest, shared.low)
      this.highest = Math.max(this.highest, shared.high)
      if (this.seconds < this.nextLookS) continue
      this.nextLookS = nextLookS(this.rounds, this.seconds)
      this.looked = this.read
      this.look = undefined
    }
    return this
  }

  /** The rounds up to the latest scheduled look. */
  latestLook(): Summary {
    this.look ??= this.summaryOf(this.looked)
    return this.look
  }

  allRounds(): Summary {
    return this.summaryOf(this.read)
  }

  /** The lowest and highest ratio of one round. Null if a turn was stopped. */
  range(): [number, number] | null {
    return Number.isFinite(this.highest - this.lowest) ? [Math.exp(this.lowest), Math.exp(this.highest)] : null
  }

  private differenceAt(at: number): Difference | null {
    const { turns, seconds } = this.all[at] as TimedRound
    return difference(turns.get(this.first), turns.get(this.second), seconds)
  }

  private summaryOf(count: number): Summary {
    const differences: Difference[] = []
    for (let at = 0; at < count; at++) {
      const shared = this.differenceAt(at)
      if (shared) differences.push(shared)
    }
    return summarise(differences)
  }
}
