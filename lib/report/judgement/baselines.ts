/** Which column the gate holds to which. */
import { isEqual, maxBy } from "es-toolkit"
import type { Column, Row } from "../model/types"
import { groupPairs } from "../text"

/** Indexes of columns. */
export type Pair = [baseline: number, later: number]

interface Baselines {
  pairs: Pair[]
  /** A line for each store that only one side has. */
  unpaired: string[]
}

/** A store that was measured with different work has several columns. Returns the one that is most like `column`. */
function closest(column: number, candidates: number[], rows: Row[]): number | undefined {
  const sharedRows = (other: number): number =>
    rows.filter(({ cells }) => cells[column]?.figures && isEqual(cells[column].work, cells[other]?.work)).length
  return maxBy(candidates, sharedRows)
}

/**
 * Each store of the first file is the baseline for the same store in later files. A first file with one store is also
 * the baseline for a file that lacks that store, and within a single file the first column is the baseline.
 */
export function findBaselines(columns: Column[], rows: Row[]): Baselines {
  const [firsts = [], ...files] = groupPairs(columns.map(({ group }, at) => [String(group), at])).map(([, all]) => all)
  if (files.length === 0) return { pairs: firsts.slice(1).map((at) => [0, at]), unpaired: [] }
  const column = (at: number): Column => columns[at] as Column
  const sameStore = (at: number, among: number[]): number[] =>
    among.filter((other) => column(other).subject === column(at).subject)
  const isOneStore = sameStore(0, firsts).length === firsts.length
  const found: Baselines = { pairs: [], unpaired: [] }
  for (const laters of files) {
    const byName = !isOneStore || sameStore(0, laters).length > 0
    const partner = (at: number, among: number[]): number | undefined =>
      closest(at, byName ? sameStore(at, among) : among, rows)
    const paired = new Set<number>()
    for (const at of laters) {
      const baseline = partner(at, firsts)
      if (baseline === undefined) found.unpaired.push(`${column(at).label}: the baseline does not have this store`)
      else found.pairs.push([baseline, at])
      if (baseline !== undefined) paired.add(baseline)
    }
    for (const baseline of firsts.filter((at) => !paired.has(at))) {
      const at = partner(baseline, laters)
      const beside = column(laters[0] as number).label
      if (at !== undefined) found.pairs.push([baseline, at])
      else found.unpaired.push(`${column(baseline).label}: it is missing from the results that have ${beside}`)
    }
  }
  return found
}
