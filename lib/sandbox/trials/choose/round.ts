/** What the test knows of a round and its turns. */

/** One candidate's turn at the deciding row. */
export interface Turn {
  /** The row's figure as a time, so that lower is better. Null if the turn was stopped before its end. */
  time: number | null
  /** How long the timed work ran, as the controller saw it. */
  timedS: number
  /** With the untimed work around it. */
  wallS: number
  /** From the start of the first tested round to the end of this turn. */
  atS: number
}

/** The turns of one round, by candidate. */
export type Round = ReadonlyMap<string, Turn>

/** Whether all these turns were stopped in their untimed work, such as `--prepare`. */
export function wasNeverTimed(turns: Turn[]): boolean {
  return turns.length > 0 && turns.every(({ time, timedS }) => time === null && timedS === 0)
}

/** The most by which delays of the progress events may change `timedS`. */
export const EVENT_DELAY_S = 0.1

/** The least that a stopped turn's time can be, over a finished one's. Both are given by their `timedS`. */
export function leastRatio(stoppedS: number, finishedS: number): number {
  return Math.max(0, stoppedS - EVENT_DELAY_S) / (finishedS + EVENT_DELAY_S)
}
