/** Divides `--budget` between the checks, the turns and the clean-up. */
import { LARGE_GAP } from "./batch-means"
import { EVENT_DELAY_S, type Turn, wasNeverTimed } from "./round"

/** A turn is stopped at `hardS`. After `graceS` it is stopped as soon as its timed work has run for `timedS`. */
export interface TurnLimit {
  hardS: number
  graceS: number
  timedS: number
}

/** What the limit of a turn at the deciding row depends on. */
export interface Situation {
  /** The fastest of the other candidates' latest finished turns. */
  fastest: Turn | undefined
  /** This candidate's own tested turns. */
  earlier: Turn[]
  /** The turns still to take in this round, with this one. */
  waiting: number
  /** The other candidates in this round. */
  rivals: number
}

/** With less time left than this, a turn could not even start. */
export const SHORTEST_TURN_S = 0.3

/** A stopped turn must still show the large gap. */
const BEYOND_LARGE_GAP = 1.2 * LARGE_GAP

/** A turn that takes this many times as long as the candidate's slowest has probably hung. */
const BEYOND_OWN_SLOWEST = 10

/** A turn may take this many times the untimed work of the candidate's earlier turns. */
const BEYOND_OWN_UNTIMED = 3

/** With `--only`, the deciding rounds end at this share of the budget. */
const DECIDING_SHARE = 2 / 3

export function hardLimit(hardS: number): TurnLimit {
  return { hardS, graceS: hardS, timedS: Number.POSITIVE_INFINITY }
}

export class Budget {
  private readonly beganS: number
  /** When the last turn must end, so that the clean-up fits too. */
  private readonly endS: number
  private readonly decidingEndS: number
  readonly limits: Record<"answer" | "mount" | "probe" | "check" | "lookAgain" | "settle" | "hungCleanUp", number>

  /** `clock` gives seconds. */
  constructor(
    readonly totalS: number,
    hasOtherRows: boolean,
    private readonly clock: () => number = () => performance.now() / 1000,
  ) {
    this.beganS = clock()
    this.endS = totalS - Math.min(totalS / 3, Math.max(2, totalS / 10))
    this.decidingEndS = hasOtherRows ? Math.min(this.endS, totalS * DECIDING_SHARE) : this.endS
    this.limits = {
      answer: Math.max(5, totalS / 10),
      mount: Math.min(this.endS, Math.max(10, totalS / 3)),
      probe: Math.max(2, totalS / 10),
      check: totalS / 2,
      lookAgain: totalS / 10,
      settle: totalS / 100,
      hungCleanUp: Math.max(1, totalS / 50),
    }
  }

  get usedS(): number {
    return this.clock() - this.beganS
  }

  get leftS(): number {
    return this.endS - this.usedS
  }

  get leftForDecidingS(): number {
    return this.decidingEndS - this.usedS
  }

  get hasTimeToDecide(): boolean {
    return this.leftForDecidingS >= SHORTEST_TURN_S
  }

  /** The budget whose deciding rounds may last until `seconds`. */
  totalFor(seconds: number): number {
    return (seconds * this.totalS) / this.decidingEndS
  }

  decidingTurn({ fastest, earlier, waiting, rivals }: Situation): TurnLimit {
    const { totalS, leftForDecidingS: leftS } = this
    const isFirst = earlier.length === 0
    const shareS = isFirst || !fastest ? leftS / waiting : leftS
    const slowestS = earlier.reduce((most, { time, wallS }) => (time === null ? most : Math.max(most, wallS)), 0)
    const untimedS = earlier.reduce(
      (most, { timedS, wallS }) => (timedS > 0 ? Math.max(most, wallS - timedS) : most),
      0,
    )
    const usualS = wasNeverTimed(earlier)
      ? Math.max(totalS / 8, leftS / 2)
      : Math.max(totalS / 8, BEYOND_OWN_SLOWEST * slowestS, BEYOND_OWN_UNTIMED * untimedS)
    if (!fastest)
      return hardLimit(Math.min(shareS, slowestS > 0 ? usualS : isFirst && waiting > 1 ? totalS / 4 : leftS))
    return {
      // Once it has finished a turn, a slow rival is no reason to wait longer for it.
      hardS: Math.min(shareS, slowestS > 0 ? usualS : Math.max(usualS, 2 * BEYOND_LARGE_GAP * fastest.wallS)),
      // The first turn gets longer, so that the table has a figure.
      graceS: isFirst ? totalS / 8 : Math.max(1, totalS / 30 / Math.max(1, rivals)),
      timedS: BEYOND_LARGE_GAP * (fastest.timedS + EVENT_DELAY_S) + EVENT_DELAY_S,
    }
  }

  /** A turn at a row that does not decide may take three times its share of what is left. */
  otherTurn(waiting: number): TurnLimit {
    return hardLimit(this.leftS * (waiting === 1 ? 1 : Math.min(1 / 2, 3 / waiting)))
  }
}
