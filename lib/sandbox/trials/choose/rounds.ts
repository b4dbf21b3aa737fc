/** The tested rounds so far, kept so that the standings after one more round are cheap. */
import { sortedIndex } from "es-toolkit/compat"
import { middle } from "../../../result/statistics"
import { Pair, type TimedRound } from "./pair"
import type { Round, Turn } from "./round"

function insert(sorted: number[], value: number): void {
  sorted.splice(sortedIndex(sorted, value), 0, value)
}

/** All the turns of one candidate. */
export class Times {
  private readonly finished: number[] = []
  private readonly timedS: number[] = []
  private longestFinishedS = -1
  /** The `timedS` of the stopped turns that ran longer than any finished one. */
  private longerS: number[] = []

  add({ time, timedS }: Turn): void {
    insert(this.timedS, timedS)
    if (time !== null) insert(this.finished, time)
    if (timedS <= this.longestFinishedS) return
    if (time === null) {
      this.longerS.push(timedS)
    } else {
      this.longestFinishedS = timedS
      this.longerS = this.longerS.filter((stoppedS) => stoppedS > timedS)
    }
  }

  get hasFinishedTurn(): boolean {
    return this.finished.length > 0
  }

  /** Whether the true median may be higher than `median`, as slow turns were stopped. */
  get hasSlowStops(): boolean {
    return this.longerS.length > 0
  }

  /** The figure in the table: the median of the finished turns, or null if half of all turns ran longer. */
  get median(): number | null {
    return this.finished.length > this.longerS.length ? middle(this.finished) : null
  }

  /** Over finished and stopped turns. 0 without any. */
  get medianTimedS(): number {
    return this.timedS.length > 0 ? middle(this.timedS) : 0
  }
}

export class Rounds {
  /** From the start of the first round to the end of the last. */
  seconds = 0
  private readonly all: TimedRound[] = []
  private readonly times = new Map<string, Times>()
  private readonly pairs = new Map<string, Map<string, Pair>>()

  constructor(rounds: Iterable<Round> = []) {
    for (const round of rounds) this.add(round)
  }

  get length(): number {
    return this.all.length
  }

  /** Add a round when it is over, and do not change it afterwards. It may lack candidates. */
  add(turns: Round): void {
    if (turns.size === 0) return
    const beganS = this.seconds
    for (const [name, turn] of turns) {
      this.timesOf(name).add(turn)
      this.seconds = Math.max(this.seconds, turn.atS)
    }
    this.all.push({ turns, seconds: this.seconds - beganS })
  }

  timesOf(name: string): Times {
    if (!this.times.has(name)) this.times.set(name, new Times())
    return this.times.get(name) as Times
  }

  pair(first: string, second: string): Pair {
    if (!this.pairs.has(first)) this.pairs.set(first, new Map())
    const ofFirst = this.pairs.get(first) as Map<string, Pair>
    if (!ofFirst.has(second)) ofFirst.set(second, new Pair(first, second, this.all))
    return (ofFirst.get(second) as Pair).update()
  }
}
