/** Sizes the agent rows' repository from a first round, so that stores that are far away get enough rounds. */
import { minBy, sumBy } from "es-toolkit"
import type { Turn } from "./round"

export const PILOT_FILES = 100
const SIZES = [PILOT_FILES, 200, 500, 1000, 2000]

/** The work of one round that the size aims for. */
const ROUND_S = 8

/** A first turn also starts processes and generates the repository, and later turns do not. */
const START_UP_S = 1

export function sizeAfterPilot(turns: Turn[]): number {
  const workS = sumBy(turns, ({ timedS, wallS }) => Math.max(timedS, wallS - START_UP_S, 0.001))
  const wanted = (PILOT_FILES * ROUND_S) / workS
  return minBy(SIZES, (size) => Math.abs(Math.log(size / wanted))) as number
}
