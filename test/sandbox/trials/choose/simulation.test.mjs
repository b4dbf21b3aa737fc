import { describe, expect, it } from "vitest"
import { share, simulate } from "../../../support/contests.mjs"

/** `SIMULATION_SCALE=20` plays that many times the contests, and prints the shares for the table in CONTRIBUTING.md. */
const SCALE = Number(process.env.SIMULATION_SCALE ?? 1)
const TIMEOUT_MS = 60_000 * SCALE

function shown(label, value) {
  if (SCALE > 1) process.stdout.write(`${label}: ${(100 * value).toFixed(1)}%\n`)
  return value
}

const spells = (depth, lengthS, apartS, fixed) => ({ noise: 0.1, spells: { depth, lengthS, apartS, fixed } })
const behind = (candidates, gap) => [1, ...Array(candidates - 1).fill(gap)]

describe("equal stores get a winner at most 5% of the time", () => {
  /** Contests for each length of round, with two candidates. Short rounds and more candidates cost more. */
  const CONTESTS = [
    [0.02, 1],
    [0.2, 3],
    [1, 15],
    [5, 25],
    [20, 50],
  ]

  it.each([
    ["independent noise of 30%", { noise: 0.3 }],
    ["the same, with autocorrelation 0.6", { noise: 0.3, autocorrelation: 0.6 }],
    ["spells of 1.7 × for 20 s", spells(1.7, 20, 40, true)],
    ["spells of 1.7 × for 20 s on average", spells(1.7, 20, 60)],
    ["spells of 5 × for 20 s", spells(5, 20, 180, true)],
    ["stalls of 50 × for 0.5 s on average", spells(50, 0.5, 10)],
  ])(
    "with %s",
    (label, conditions) => {
      for (const candidates of [2, 4, 10]) {
        const contests = CONTESTS.flatMap(([roundS, count]) => {
          const played = simulate(
            { ...conditions, roundS, times: behind(candidates, 1) },
            Math.round((count * SCALE * 2) / candidates),
          )
          shown(`${label}, ${candidates} candidates, ${played.length} of ${roundS} s`, share(played, isWon))
          return played
        })
        expect(share(contests, isWon)).toBeLessThanOrEqual(0.05)
      }
    },
    TIMEOUT_MS,
  )
})

function isWon({ verdict }) {
  return verdict === "winner"
}

describe.each([2, 4, 10])("among %i candidates", (candidates) => {
  it.each([
    { gap: 8, roundS: 12, noise: 0.1, withinS: 42, least: 0.95 },
    { gap: 8, roundS: 0.02, noise: 0.3, withinS: 31, least: 0.95, count: 2 },
    { gap: 2, roundS: 10, noise: 0.1, withinS: 100, least: 0.95 },
    { gap: 2, roundS: 20, noise: 0.03, withinS: 105, least: 0.95 },
    { gap: 2, roundS: 20, noise: 0.1, withinS: 110, least: 0.7 },
    { gap: 1.5, roundS: 1, noise: 0.1, withinS: 50, least: 0.9 },
    { gap: 1, roundS: 1, noise: 0.03, withinS: 50, least: 0.95 },
    { gap: 1, roundS: 10, noise: 0.02, withinS: 120, least: 0.9 },
  ])(
    "a gap of $gap with rounds of $roundS s and noise of $noise is decided within $withinS s",
    ({ gap, roundS, noise, withinS, least, count = 30 }) => {
      const contests = simulate({ times: behind(candidates, gap), roundS, noise }, count * SCALE)
      const isRight = ({ verdict, leader }) => (gap === 1 ? verdict === "tie" : verdict === "winner" && leader === "s0")
      const decided = share(contests, (contest) => isRight(contest) && contest.seconds <= withinS)
      expect(shown(`${candidates} candidates, gap ${gap}, ${roundS} s, ${noise}`, decided)).toBeGreaterThanOrEqual(
        least,
      )
    },
    TIMEOUT_MS,
  )
})

it("one of ten equal stores is called beaten at most 5% of the time", { timeout: TIMEOUT_MS }, () => {
  const contests = simulate({ ...spells(1.7, 20, 40, true), times: behind(10, 1), roundS: 5 }, 20 * SCALE)
  const isBeaten = contests.flatMap(({ rivals }) => rivals.map(({ state }) => state === "beaten"))
  expect(shown("beaten", share(isBeaten, Boolean))).toBeLessThanOrEqual(0.05)
})

it("stores that differ by 15% tie at most 5% of the time", { timeout: TIMEOUT_MS }, () => {
  const contests = simulate({ times: [1, 1.15], roundS: 1, noise: 0.1 }, 100 * SCALE)
  expect(
    shown(
      "false ties",
      share(contests, ({ verdict }) => verdict === "tie"),
    ),
  ).toBeLessThanOrEqual(0.05)
})

it("the 95% interval holds the true ratio", { timeout: TIMEOUT_MS }, () => {
  const contests = simulate({ times: [1, 1.5], roundS: 1, noise: 0.1 }, 200 * SCALE)
  const covers = ({ rivals: [{ interval }] }) => interval[0] <= 1.5 && interval[1] >= 1.5
  expect(shown("covered", share(contests, covers))).toBeGreaterThanOrEqual(0.95)
})
