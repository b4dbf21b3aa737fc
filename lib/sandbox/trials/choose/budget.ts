/** Divides `--budget` between the checks, the turns and the clean-up. */
import { LARGE_GAP } from "./batch-means"
import { EVENT_DELAY_S, type Turn } from "./round"

/** A turn is stopped at `wallS`. After `afterS` it is stopped as soon as its timed work has run for `timedS`. */
export interface TurnLimit {
  wallS: number
  afterS: number
  timedS: number
}

/** A stopped turn must show a clear loss, or else the large gap. */
const CLEAR_LOSS = 3
const BEYOND_LARGE_GAP = 1.2 * LARGE_GAP

/** The rounds that a clear gap needs, and one more. */
const USUAL_ROUNDS = 8

/** With `--only`, the deciding rounds end at this share of the budget. */
const DECIDING_SHARE = 2 / 3

export function wallLimit(wallS: number): TurnLimit {
  return { wallS, afterS: wallS, timedS: 0 }
}

export class Budget {
  private readonly began = performance.now()
  /** When the last turn must end, so that the clean-up fits too. */
  private readonly endS: number
  private readonly decidingEndS: number
  private readonly costlyS: number
  readonly limits: Record<"check" | "mount" | "probe" | "trial" | "lookAgain" | "settle", number>

  constructor(
    readonly totalS: number,
    hasOtherRows: boolean,
  ) {
    this.endS = totalS - Math.min(totalS / 3, Math.max(2, totalS / 10))
    this.decidingEndS = hasOtherRows ? Math.min(this.endS, totalS * DECIDING_SHARE) : this.endS
    this.costlyS = Math.max(1, totalS / 30)
    this.limits = {
      check: Math.max(5, totalS / 10),
      mount: Math.min(this.endS, Math.max(10, totalS / 3)),
      probe: Math.max(2, totalS / 10),
      trial: totalS / 2,
      lookAgain: totalS / 10,
      settle: totalS / 100,
    }
  }

  get usedS(): number {
    return (performance.now() - this.began) / 1000
  }

  get leftS(): number {
    return this.endS - this.usedS
  }

  get leftForDecidingS(): number {
    return this.decidingEndS - this.usedS
  }

  /** The budget whose deciding rounds may last until `seconds`. */
  totalFor(seconds: number): number {
    return (seconds * this.totalS) / this.decidingEndS
  }

  /**
   * `fastest` is the fastest finished turn of another candidate, and `earlier` are this candidate's own turns.
   * `waiting` counts the turns still to take in this round, and `rivals` all the other candidates in it.
   */
  decidingTurn(fastest: Turn | undefined, earlier: Turn[], waiting: number, rivals: number): TurnLimit {
    const leftS = this.leftForDecidingS
    if (!fastest) {
      const isFirst = earlier.length === 0 && waiting > 1
      return wallLimit(isFirst ? Math.min(leftS / waiting, this.totalS / 4) : leftS / waiting)
    }
    const unitS = fastest.timedS + EVENT_DELAY_S
    const mayShowLargeGap = earlier.every(({ timedS }) => timedS - EVENT_DELAY_S >= LARGE_GAP * unitS)
    const factor = mayShowLargeGap ? BEYOND_LARGE_GAP : CLEAR_LOSS
    const affordableS = leftS / (2 * Math.max(2, USUAL_ROUNDS - earlier.length) * rivals)
    // The first turn gets longer, so that the table has a figure.
    const afterS = earlier.length === 0 ? this.totalS / 8 : mayShowLargeGap ? this.costlyS : affordableS
    const wallS = Math.min(earlier.length === 0 ? leftS / waiting : leftS, Math.max(afterS, 2 * factor * fastest.wallS))
    return { wallS, afterS, timedS: factor * unitS + EVENT_DELAY_S }
  }

  /** A turn at a row that does not decide may take three times its share of what is left. */
  otherTurn(waiting: number): TurnLimit {
    return wallLimit(this.leftS * (waiting === 1 ? 1 : Math.min(1 / 2, 3 / waiting)))
  }
}
