import { describe, expect, it } from "vitest"
import { STORE_COMMAND } from "../../../../lib/result/blame.ts"
import { unfinished } from "../../../../lib/result/findings/finding.ts"
import { applyFindings, applySetUpFailure, ruleOutVolatile } from "../../../../lib/sandbox/trials/choose/eligibility.ts"
import { failure, scriptedChoice } from "../../../support/scripted.mjs"

const choose = (scripts, options) => scriptedChoice(scripts, { exec: "true", ...options })
const failing = (isFailing, error, seconds) => (turn) => (isFailing(turn) ? error : seconds)
const COMMAND = failure("EXEC_FAILED")
const PROVIDER = failure("ERROR")

describe("an answer in time", () => {
  it("decides a large gap in 30 s of rounds, and a gap of 1.5 × in 45 s", async () => {
    const [large, small] = [await choose({ a: 0.2, b: 1 }), await choose({ a: 0.2, b: 0.3 })]
    expect([large.decision.winner, small.decision.winner]).toEqual(["a", "a"])
    expect(large.decision.watched_s).toBeCloseTo(30.5, -0.5)
    expect(small.decision.watched_s).toBeCloseTo(45.5, -0.5)
  })

  it("stops the turns of a store that is far behind, and keeps its first figure", async () => {
    const { decision, seconds, rowsOf } = await choose({ a: 0.1, b: 25 })
    expect(decision).toMatchObject({ winner: "a", rivals: [{ ratio: 250, at_least: false }] })
    expect([rowsOf("b").exec.n, seconds < 80]).toEqual([1, true])
  })

  it("gives a bound for a store that never finishes a turn", async () => {
    const { decision, rowsOf } = await choose({ a: 0.1, b: 900 })
    expect(decision).toMatchObject({ winner: "a", rivals: [{ at_least: true, ratio: expect.any(Number) }] })
    expect(rowsOf("b").exec.error.code).toBe("TOO_SLOW")
  })

  it("decides between vendors whose sandboxes take 20 s to start", async () => {
    expect((await choose({ a: 2, b: 4 }, { roundSetUpS: 20 })).decision.winner).toBe("a")
  })

  it("keeps the budget, and says which would do", async () => {
    const { decision, seconds } = await choose({ a: 4, b: 6 }, { budget: 60 })
    expect(decision).toMatchObject({ verdict: "undecided", leader: "a", stopped: "budget" })
    expect(seconds).toBeLessThanOrEqual(54.1)
    expect((await choose({ a: 4, b: 6 }, { budget: decision.budget_needed_s })).decision.winner).toBe("a")
  })

  it("waits for a leader whose turn does not end by its own earlier turns, and not by a slow rival's", async () => {
    const starts = []
    const a = ({ attempt, atS }) => (starts.push(atS) && attempt === 3 ? 9000 : 0.1)
    await choose({ a, b: 20 })
    expect(starts[3] - starts[2]).toBeLessThan(300 / 8 + 2 * 20.1)
  })

  it("never suggests less than the budget that has ended", async () => {
    const { decision } = await choose({ a: ({ attempt }) => (attempt > 2 ? 9000 : 0.1), b: 3 }, { budget: 60 })
    expect(decision).toMatchObject({ verdict: "undecided", stopped: "budget" })
    expect(decision.budget_needed_s).toBeGreaterThanOrEqual(90)
  })

  it("announces the round, the standings and the time left, and not every quick round", async () => {
    const { announced, decision } = await choose({ a: 0.01, b: 0.05 })
    expect(announced[1]).toBe("round 1: a leads, b 5.00×; 270 s left")
    expect(announced.length).toBeLessThan(decision.rounds / 5)
  })
})

describe("the pilot round", () => {
  const perFile = (seconds) => (turn) => turn.files * seconds

  it.each([
    [0.001, 0.0015, 2000],
    [0.005, 0.01, 500],
    [0.06, 0.13, 100],
  ])("sizes the task for %f s and %f s a file", async (a, b, size) => {
    const { decision, files, turns, rowsOf } = await scriptedChoice({ a: perFile(a), b: perFile(b) })
    expect([decision.winner, files]).toEqual(["a", size])
    expect(turns.map((turn) => turn.files)).toEqual([100, 100, ...Array(turns.length - 2).fill(size)])
    expect(new Set(rowsOf("b").agent_task.samples)).toEqual(new Set([size * b]))
    expect(decision.rounds).toBe(turns.length / 2 - Number(size !== 100))
  })

  it("is left out if --files is given", async () => {
    const { turns } = await scriptedChoice({ a: perFile(0.001), b: perFile(0.005) }, { files: 300 })
    expect(new Set(turns.map(({ files }) => files))).toEqual(new Set([300]))
  })
})

describe("the first turn of --exec", () => {
  const slowAtFirst = ({ attempt }) => (attempt === 1 ? 10 : 0.2)

  it("is shown and not tested", async () => {
    const { decision, rowsOf } = await choose({ a: slowAtFirst, b: 0.2 })
    expect(decision.verdict).toBe("tie")
    expect(rowsOf("a").exec).toMatchObject({ first_s: 10, max: 0.2, n: decision.rounds })
  })

  it.each([2, 3, 4])("names no winner after an interruption in attempt %i", async (last) => {
    const b = (turn) => (turn.attempt === last ? turn.interrupt() : 0.2)
    const { decision } = await choose({ a: ({ attempt }) => (attempt < 3 ? 20 : 0.2), b })
    expect(decision).toMatchObject({ verdict: "undecided", winner: null, stopped: "interrupted" })
  })
})

describe("a store that is slow only in --prepare", () => {
  const slowToPrepare = (prepareS) => () => ({ seconds: 0.1, prepareS })

  it("gets the time to reach the command, and can win", async () => {
    const { decision } = await choose({ a: slowToPrepare(400), b: 1 }, { budget: 3000 })
    expect(decision).toMatchObject({ leader: "a", ruled_out: [], unmeasured: [] })
  })

  it("is unmeasured, and not ruled out, if it never reaches it", async () => {
    const { decision } = await choose({ a: slowToPrepare(9000), b: 1 })
    expect(decision).toMatchObject({ verdict: "undecided", ruled_out: [], budget_needed_s: 900 })
    expect(decision.unmeasured).toEqual([{ name: "a", reason: expect.stringMatching(/^did not get to your command/) }])
  })
})

describe("a turn that fails", () => {
  it.each([
    ["the user's command", COMMAND],
    ["the provider", PROVIDER],
    ["the store's mount command", failure("COMMAND_FAILED", { phase: STORE_COMMAND })],
  ])("is taken again after one failure of %s, and that is reported", async (_, error) => {
    const { decision, warningsOf, rowsOf } = await choose({
      a: failing((turn) => turn.attempt === 3, error, 0.1),
      b: 1,
    })
    expect(decision).toMatchObject({ winner: "a", ruled_out: [], unmeasured: [] })
    expect(rowsOf("a").exec.n).toBe(decision.rounds)
    expect(warningsOf("a")).toEqual([{ code: "retaken", message: expect.stringContaining(error.message) }])
  })

  it("does not count against a store if a short outage spans four of its attempts", async () => {
    const a = failing(({ attempt }) => attempt >= 3 && attempt <= 6, COMMAND, 0.1)
    expect((await choose({ a, b: 1 })).decision).toMatchObject({ winner: "a", ruled_out: [] })
  })

  it.each([
    ["always", ({ attempt }) => attempt > 2],
    ["in every other round", ({ attempt }) => attempt > 2 && attempt % 3 !== 2],
  ])("rules out a store on which alone the command fails %s", async (_, isFailing) => {
    const { decision, rowsOf } = await choose({ a: failing(isFailing, COMMAND, 0.1), b: 1 })
    expect(decision).toMatchObject({
      winner: "b",
      ruled_out: [{ name: "a", reason: expect.stringMatching(/^failed at your command/) }],
    })
    expect(rowsOf("a").exec.status).toBe("failed")
  })

  it("rules out no store if the command is flaky on all", async () => {
    const flaky = (seconds) => failing(({ attempt }) => attempt % 3 === 0, COMMAND, seconds)
    expect((await choose({ a: flaky(0.1), b: flaky(1) })).decision).toMatchObject({ winner: "a", ruled_out: [] })
  })

  it("rules out a store at once for its own fault", async () => {
    const a = failing(({ attempt }) => attempt === 3, failure("EIO", { syscall: "write", path: "/a" }), 0.1)
    const { decision, turns } = await choose({ a, b: 1, c: 4 })
    expect([decision.winner, turns.filter(({ name }) => name === "a").length]).toEqual(["b", 3])
    expect(decision.ruled_out).toEqual([{ name: "a", reason: "failed at your command (write: EIO)" }])
  })

  it("gives none if the command never works, and no finding if it stops working everywhere", async () => {
    expect((await choose({ a: COMMAND, b: COMMAND })).decision.verdict).toBe("none")
    const breaking = failing(({ atS }) => atS > 5, COMMAND, 0.5)
    const { decision } = await choose({ a: breaking, b: breaking })
    expect(decision).toMatchObject({ verdict: "undecided", stopped: "unmeasured", ruled_out: [] })
    expect(decision.unmeasured.map(({ name }) => name)).toEqual(["a", "b"])
  })

  it("does not blame the fast store if the command starts to fail everywhere while the slow one's turns are stopped", async () => {
    const breaking = (seconds) => (turn) => ({ seconds, failure: turn.atS > 28 ? COMMAND : undefined })
    const { decision } = await choose({ a: breaking(0.1), b: breaking(12) })
    expect(decision).toMatchObject({ winner: null, ruled_out: [], unmeasured: [{ name: "a" }, { name: "b" }] })
  })

  it("is the row's error if the run is interrupted before the turn is taken again", async () => {
    const { rowsOf } = await choose({ a: (turn) => (turn.attempt === 1 ? COMMAND : turn.interrupt()), b: 1 })
    expect(rowsOf("a").exec.error.code).toBe("EXEC_FAILED")
  })

  it("leaves a store unmeasured if its provider keeps failing", async () => {
    const { decision } = await choose({ a: failing(({ attempt }) => attempt > 2, PROVIDER, 0.1), b: 1, c: 9 })
    expect(decision).toMatchObject({ verdict: "undecided", winner: null, leader: "b", budget_needed_s: null })
    expect(decision.unmeasured).toEqual([{ name: "a", reason: "could not be measured (it gave ERROR)" }])
    expect(decision.rivals).toMatchObject([{ name: "c", state: "beaten" }])
  })
})

describe("the checks before the rounds", () => {
  it("leave no winner if a store was not ready, and ask for more time", async () => {
    const before = ({ a }) => applySetUpFailure(a, failure("BUDGET"), 100)
    const { decision, rowsOf } = await choose({ a: 0.1, b: 1 }, { before })
    expect(decision).toMatchObject({ verdict: "undecided", stopped: "unmeasured", ruled_out: [], budget_needed_s: 900 })
    expect([decision.unmeasured, rowsOf("b").exec.n]).toEqual([
      [{ name: "a", reason: "was not ready within 100 s" }],
      3,
    ])
  })

  it.each([
    [0.1, "undecided", ["a"]],
    [9, "winner", []],
  ])("let a store of %f s whose durability is unknown lose, but not win", async (seconds, verdict, unmeasured) => {
    const before = ({ a }) => applyFindings(a, [unfinished("durability", "fatal", failure("BUDGET").detail)])
    const { decision } = await choose({ a: seconds, b: 1 }, { before })
    expect([decision.verdict, decision.unmeasured.map(({ name }) => name)]).toEqual([verdict, unmeasured])
  })

  it.each([
    [["memory-backed", "slow"], "b"],
    [["throwaway-overlay", "slow"], "b"],
    [["fsync-ignored", "slow"], "b"],
    [["memory-backed", "fsync-ignored"], "a"],
  ])("rule out a volatile store unless all are: %j", async (codes, winner) => {
    const before = (all) =>
      ruleOutVolatile(Object.values(all).map((candidate, at) => ({ candidate, warnings: [{ code: codes[at] }] })))
    const { decision, rowsOf } = await choose({ a: 0.1, b: 1 }, { before })
    expect([decision.winner, rowsOf("a").exec.status]).toEqual([winner, "ok"])
  })

  it("let the only store that is left win after three rounds, and not after one", async () => {
    const before = ({ a }) => applySetUpFailure(a, failure("EROFS", { path: "/a" }), 100)
    expect((await choose({ a: 1, b: 1 }, { before })).decision).toMatchObject({ winner: "b", rounds: 3 })
    const b = (turn) => (turn.attempt === 3 ? turn.interrupt() : 1)
    expect((await choose({ a: 1, b }, { before })).decision).toMatchObject({ winner: null, leader: "b", rounds: 1 })
  })
})

describe("the other rows", () => {
  const only = { only: "write", runs: 2 }

  it("follow the verdict, and all run buffered if one store must", async () => {
    const store = (seconds, hasDirect) => (turn) =>
      turn.rows[0] === "write" ? { seconds, direct: hasDirect && !turn.buffered } : seconds
    const { decision, rowsOf } = await choose({ a: store(0.1, true), b: store(1, false) }, only)
    expect([decision.winner, rowsOf("a").write.direct, rowsOf("b").write.direct]).toEqual(["a", false, false])
  })

  it("rule out the winner if it returns wrong data", async () => {
    const a = failing(({ rows }) => rows[0] === "write", failure("DATA_MISMATCH"), 0.1)
    expect((await choose({ a, b: 1 }, only)).decision).toMatchObject({ winner: "b", ruled_out: [{ name: "a" }] })
  })
})

describe("with a workspace, which all turns share", () => {
  const options = { workspace: import.meta.dirname, exec: "make" }

  it("a slow store's turns are not stopped", async () => {
    const { decision, rowsOf } = await scriptedChoice({ fast: 1, slow: 45 }, options)
    expect(decision).toMatchObject({ winner: "fast", rivals: [{ name: "slow", ratio: 45 }] })
    expect(rowsOf("slow").exec.warnings.map(({ code }) => code)).not.toContain("stopped-turns")
  })

  it("a store whose first run is stopped is unmeasured, as its later runs would do other work", async () => {
    const slowBuild = ({ attempt }) => (attempt === 1 ? 1000 : 0.01)
    const { decision } = await scriptedChoice({ fast: 1, slow: slowBuild }, options)
    expect(decision).toMatchObject({ verdict: "undecided", unmeasured: [{ name: "slow" }] })
  })
})
