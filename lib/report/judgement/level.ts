import type { Row } from "../model/types"
import { smallestP } from "./rank-test"

const ALPHA = 0.05

export interface Levels {
  /** The p at or under which one test counts. */
  now: number
  /** What it would be if every row had enough runs. Advice on more runs must aim at this. */
  eventual: number
}

/** A row of k ranked cells makes k - 1 claims. This is the smallest p that each of them could reach. */
function floorsOf({ cells }: Row): number[] {
  const sizes = cells.flatMap(({ figures, unranked }) => (figures && !unranked ? [figures.runs.length] : []))
  const [largest = 0, ...others] = sizes.sort((a, b) => b - a)
  return others.map((size) => smallestP(size, largest))
}

/**
 * Shares 5% among all the tests of a report, so that equal stores get a winner in any row at most that often. As in
 * Tarone's form of the Bonferroni correction, a test with too few runs ever to succeed takes no share.
 */
export function levelsFor(rows: Row[]): Levels {
  const floors = rows.flatMap(floorsOf).sort((a, b) => a - b)
  let shares = 1
  while ((floors[shares] ?? 1) <= ALPHA / shares) shares += 1
  return { now: ALPHA / shares, eventual: ALPHA / Math.max(1, floors.length) }
}
