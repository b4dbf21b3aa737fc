import { probit } from "simple-statistics"
import { whyNotEqual } from "../../result/hidden-command"
import { percentile, type Ranked, rank } from "../../result/statistics"
import type { Cell, Contrast, Figures, Row } from "../model/types"
import { HIDDEN_IN } from "../model/work"
import { rankTest, smallestP } from "./rank-test"

/** The limit of --runs. */
const MAX_RUNS = 1000
const POWER = 0.8

/** The samples of a batch share the store's state at that moment, so alone they support only a ratio this large. */
const LARGE_GAP = 2

const ALPHA = 0.05

export interface Levels {
  /** The largest p at which one test is significant. */
  current: number
  /** The level if every row had enough runs. Advice on more runs uses this level. */
  eventual: number
}

/** A row of k ranked cells needs k - 1 tests. Returns the smallest p that each test can reach. */
function smallestPs({ cells }: Row): number[] {
  const sizes = cells.flatMap(({ figures, unranked }) => (figures && !unranked ? [figures.runs.length] : []))
  const [largest = 0, ...others] = sizes.sort((a, b) => b - a)
  return others.map((size) => smallestP(size, largest))
}

/**
 * Shares 5% among all the tests of a report, so that equal stores get a winner in any row at most that often. As in
 * Tarone's form of the Bonferroni correction, a test with too few runs ever to succeed takes no share.
 */
export function levelsFor(rows: Row[]): Levels {
  const floors = rows.flatMap(smallestPs).sort((a, b) => a - b)
  let shares = 1
  while ((floors[shares] ?? 1) <= ALPHA / shares) shares += 1
  return { current: ALPHA / shares, eventual: ALPHA / Math.max(1, floors.length) }
}

/** The same fraction can differ in its last bit when it is reached by counting and by multiplying. */
function atMost(p: number, limit: number): boolean {
  return p <= limit * (1 + 1e-9)
}

function whyNotComparable(base: Cell, cell: Cell): string | null {
  if (base.unranked ?? cell.unranked) return base.unranked ?? cell.unranked
  const aspects = [...new Set([...Object.keys(base.work), ...Object.keys(cell.work)])]
  const differing = aspects.filter((aspect) => base.work[aspect] !== cell.work[aspect])
  if (differing.length === 0) return null
  const visible = differing.filter((aspect) => !aspect.startsWith(HIDDEN_IN))
  if (visible.length === 0) {
    const aspect = differing[0] as string
    return whyNotEqual(aspect.slice(HIDDEN_IN.length), base.work[aspect] ?? "", cell.work[aspect] ?? "")
  }
  const side = ({ work }: Cell): string => visible.flatMap((aspect) => work[aspect] ?? []).join(", ") || "the usual way"
  return `${side(cell)} against ${side(base)}`
}

/** Runs that do not overlap need only the test's minimum count. Otherwise Noether's formula estimates the count. */
function runsNeeded(greater: number, have: number, level: number): number | null {
  let runs = have + 1
  while (!atMost(smallestP(runs, runs), level)) runs += 1
  const lead = Math.abs(greater - 0.5)
  if (lead < 0.5) runs = Math.max(runs, Math.ceil((probit(1 - level / 2) + probit(POWER)) ** 2 / (6 * lead ** 2)))
  return runs <= MAX_RUNS ? runs : null
}

/**
 * The runs of one result share a sandbox and a time of day, so the medians of the results must show the difference too:
 * by the test if there are enough results, and otherwise by not overlapping.
 */
function resultsAgree(base: Figures, other: Figures, rises: boolean, level: number): boolean {
  const { p, greater } = rankTest(base.results, other.results)
  const testable = atMost(smallestP(base.results.length, other.results.length), level)
  return testable ? atMost(p, level) && greater > 0.5 === rises : greater === (rises ? 1 : 0)
}

export function middleHalvesOverlap(base: Cell, cell: Cell): boolean {
  const [first = [], second = []] = [base.detail?.latencies, cell.detail?.latencies]
  const reaches = (low: number[], high: number[]): boolean => percentile(low, 0.75) >= percentile(high, 0.25)
  return first.length > 0 && second.length > 0 && reaches(first, second) && reaches(second, first)
}

/** For too few batches: returns the p of the test on the single samples, if every batch shows a large gap. */
function largeGapInBatches(base: Cell, cell: Cell): number | null {
  const [first = [], second = []] = [base.detail?.latencies, cell.detail?.latencies]
  if (first.length === 0 || second.length === 0 || middleHalvesOverlap(base, cell)) return null
  const [a, b] = [base, cell].map(({ figures }) => rank(figures?.runs ?? [])) as [Ranked, Ranked]
  const isApart = (low: Ranked, high: Ranked): boolean => atMost(LARGE_GAP * percentile(low, 1), percentile(high, 0))
  return isApart(a, b) || isApart(b, a) ? rankTest(first, second).p : null
}

/** Compares `cell` with `base`. Both must have figures. */
export function contrast(base: Cell, cell: Cell, better: Row["better"], levels: Levels): Contrast {
  const reason = whyNotComparable(base, cell)
  if (reason) return { verdict: "not comparable", slowdown: null, p: null, runs_needed: null, reason }
  const [first, second] = [base.figures, cell.figures] as [Figures, Figures]
  const ratio = better === "lower" ? second.median / first.median : first.median / second.median
  const slowdown = ratio > 0 && Number.isFinite(ratio) ? ratio : null
  const { p, greater } = rankTest(first.runs, second.runs)
  const rises = greater > 0.5
  const mediansAgree = rises ? second.median > first.median : second.median < first.median
  if (atMost(p, levels.current) && mediansAgree && resultsAgree(first, second, rises, levels.current)) {
    return { verdict: rises === (better === "higher") ? "faster" : "slower", slowdown, p, runs_needed: null }
  }
  const testable = atMost(smallestP(first.runs.length, second.runs.length), levels.current)
  const bySample = testable ? null : largeGapInBatches(base, cell)
  if (bySample !== null && atMost(bySample, levels.eventual)) {
    return { verdict: rises ? "slower" : "faster", slowdown, p: bySample, runs_needed: null }
  }
  const have = Math.min(first.runs.length, second.runs.length)
  // The overlap of so few runs means little, so the advice is the smallest count at which the test can pass.
  const needed = runsNeeded(testable ? greater : 1, have, levels.eventual)
  if (!testable) return { verdict: "too few runs to tell", slowdown, p, runs_needed: needed }
  if (atMost(p, levels.current) && mediansAgree) {
    return { verdict: "within noise", slowdown, p, runs_needed: null, reason: "the pooled results disagree" }
  }
  return { verdict: "within noise", slowdown, p, runs_needed: needed }
}
