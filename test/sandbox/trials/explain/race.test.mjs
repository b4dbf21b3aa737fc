// The stopping rule of `--try`, with a scripted executor and clock.
import { expect, test } from "vitest"
import { Failure } from "../../../../lib/result/failure.ts"
import { succeeded } from "../../../../lib/result/statistics.ts"
import { Budget } from "../../../../lib/sandbox/trials/choose/budget.ts"
import { Candidate } from "../../../../lib/sandbox/trials/choose/candidate.ts"
import { Race } from "../../../../lib/sandbox/trials/explain/race.ts"
import { schedule } from "../../../../lib/sandbox/trials/schedule.ts"
import { failure } from "../../../support/scripted.mjs"

/** A script is the seconds of a turn or a Failure, or a function from the turn's number to one. */
async function race(scripts, { budgetS = 300, cold = true, storeS = 0 } = {}) {
  let atS = 0
  const budget = new Budget(budgetS, false, () => atS)
  const [unchanged, ...remedies] = Object.keys(scripts).map((name) => new Candidate(name))
  const turns = Object.fromEntries(Object.keys(scripts).map((name) => [name, 0]))
  const take = async ({ name }, { limit }) => {
    const number = ++turns[name]
    const given = typeof scripts[name] === "function" ? scripts[name](number) : scripts[name]
    const wallS = Math.min(given instanceof Failure ? 0.1 : given, limit.hardS)
    atS += wallS
    if (given instanceof Failure) throw given
    const measurements = wallS < given ? {} : { exec: succeeded("exec", [given]) }
    return { sample: { measurements, timedS: wallS, wallS }, io: [] }
  }
  const costs = { turnS: typeof scripts.unchanged === "number" ? scripts.unchanged : 1, setUpS: 0, storeS }
  const report = { announce: () => undefined, save: () => undefined }
  const rule = new Race(unchanged, remedies, { by: "exec", margin_pct: 10, cold }, budget, costs, report)
  const executor = { take, beginRound: async () => undefined, recover: async () => undefined }
  await schedule(executor, rule, new AbortController().signal).finally(() => rule.endRound())
  const outcomes = Object.fromEntries(remedies.map((one) => [one.name, rule.outcomeOf(one, true)]))
  return { ...outcomes, turns, seconds: atS, neededS: rule.budgetNeededS() }
}

/** Within 20% of `seconds`, and the same for each seed. */
function noisy(seconds, seed) {
  let state = seed * 7919 + 1
  return () => {
    state = (state * 48_271) % 2_147_483_647
    return seconds * (0.8 + (0.4 * state) / 2_147_483_647)
  }
}

test("each remedy gets its own verdict, and the ratio is before over after", async () => {
  const found = await race({ unchanged: 4, double: 2, same: 4.05, slight: 3.9, slower: 6 })
  expect(found.double).toMatchObject({ verdict: "faster", ratio: 2 })
  for (const name of ["same", "slight", "slower"]) expect(found[name].verdict, name).toBe("no-gain")
  expect(found.neededS).toBeUndefined()
})

test("a remedy that changes nothing is advised in at most 5% of noisy races", async () => {
  let advised = 0
  for (let seed = 1; seed <= 100; seed++) {
    const { a, b } = await race({ unchanged: noisy(3, seed), a: noisy(3, seed + 100), b: noisy(3, seed + 200) })
    advised += Number([a, b].some(({ verdict }) => verdict === "faster"))
  }
  expect(advised).toBeLessThanOrEqual(5)
})

test("the turn that warms the caches is not a sample", async () => {
  const { same } = await race({ unchanged: (turn) => (turn === 1 ? 30 : 2), same: 2 }, { cold: false })
  expect(same).toMatchObject({ verdict: "no-gain", ratio: 1 })
})

test("a small budget goes to the first remedies, is kept, and the answer has a budget that is enough", async () => {
  const scripts = { unchanged: 20, first: 5, second: 20, third: 20 }
  const found = await race(scripts, { budgetS: 120 })
  expect([found.first.verdict, found.third.verdict]).toEqual(["faster", "not-tried"])
  expect(found.seconds).toBeLessThanOrEqual(120)
  expect((await race(scripts, { budgetS: found.neededS })).third.verdict).toBe("no-gain")
})

test("two quick runs prove nothing", async () => {
  const { quick } = await race({ unchanged: 40, quick: 1 }, { budgetS: 100 })
  expect(quick).toMatchObject({ verdict: "undecided", ratio: 40 })
})

test.for([
  ["always", failure("EXEC_FAILED")],
  ["now and then", (turn) => (turn % 4 === 2 ? failure("EXEC_FAILED") : 1)],
])("a remedy with which the command fails %s is not advised", async ([, broken]) => {
  expect((await race({ unchanged: 10, broken })).broken.verdict).toBe("failed")
})

test("a remedy that hangs is stopped, and leaves time for the others", async () => {
  const { hung, good } = await race({ unchanged: 4, hung: 1e6, good: 1 })
  expect(hung).toMatchObject({ verdict: "not-tried", reason: expect.stringContaining("stopped") })
  expect(good.verdict).toBe("faster")
})

test("a command that cannot be repeated blames no remedy", async () => {
  const { remedy } = await race({ unchanged: failure("EXEC_FAILED"), remedy: failure("EXEC_FAILED") })
  expect(remedy).toMatchObject({ verdict: "not-tried", reason: expect.stringContaining("unchanged store") })
})

test("repeated runs that have nothing to do give no verdict, and ask for --prepare and not for time", async () => {
  const found = await race({ unchanged: 0.03, remedy: 0.03 }, { storeS: 2 })
  expect(found.remedy).toMatchObject({ verdict: "not-tried", reason: expect.stringContaining("--prepare") })
  expect([found.turns.remedy, found.neededS]).toEqual([2, undefined])
})
