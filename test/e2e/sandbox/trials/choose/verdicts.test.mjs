import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { parseResult } from "../../../../../dist/index.js"
import { choose } from "../../../../../dist/sandbox.js"
import { cli, scratch } from "../../../../support/cli.mjs"
import { missing, podmanImage } from "../../../../support/mounts/index.mjs"
import { workplace } from "../../../../support/trial.mjs"

/** A command that sleeps for the seconds given for the directory that it runs in. */
function sleeping(secondsByDirectory) {
  const cases = Object.entries(secondsByDirectory).map(([dir, seconds]) => `${dir}/*) sleep ${seconds};;`)
  return ["--settle=0", "--exec", `case $PWD in ${cases.join(" ")} esac`]
}

async function decide(place, args, signal) {
  const saved = join(place.home, "saved.json")
  const running = place.start(["choose", ...args, "--out", saved])
  if (signal) await running.waitForStderr(/round 2:/).then(() => running.child.kill(signal))
  const { code, stdout, stderr } = await running.finished
  place.expectNothingLeft()
  return { code, stdout, stderr, saved, result: parseResult(readFileSync(saved, "utf8")) }
}

test("names the faster store, and compare shows the saved result with the same answer", async () => {
  const [slow, fast] = [scratch(), scratch()]
  const args = [slow, fast, ...sleeping({ [slow]: 0.4, [fast]: 0 }), "--only=create", "--creates=5", "--runs=2"]
  const { code, stdout, stderr, saved, result } = await decide(workplace(), args)
  expect(code, stderr).toBe(0)
  expect(result).toMatchObject({ command: "choose", provider: "local", outcome: "completed" })
  expect(result.decision).toMatchObject({ by: "exec", verdict: "winner", winner: fast, ruled_out: [] })
  const [{ measurements, capabilities }] = result.stores
  expect([measurements.exec.n, measurements.create.n]).toEqual([result.decision.rounds, 10])
  expect(measurements.exec.first_s).toBeGreaterThan(0.4)
  expect(capabilities.rename).toEqual({ works: true })
  expect(stdout.startsWith(`Use ${fast}.`), stdout).toBe(true)
  expect(stderr).toContain(`round 1: ${fast} leads, ${slow}`)
  expect((await cli(["compare", saved])).stdout).toBe(stdout)
  expect([slow, fast].flatMap((dir) => readdirSync(dir))).toEqual([])
})

test("stores within the margin tie, and a beaten one stops taking turns", async () => {
  const [one, two, slow] = [scratch(), scratch(), scratch()]
  const args = [one, two, slow, ...sleeping({ [one]: 0.2, [two]: 0.2, [slow]: 0.9 }), "--margin=100"]
  const { decision } = (await decide(workplace(), args)).result
  expect(decision).toMatchObject({ verdict: "tie", winner: null })
  expect(decision.rivals.map(({ state }) => state)).toEqual(["tied", "beaten"])
})

test("a store whose turn outlasts the budget is over 10 times slower, and has no figure", async () => {
  const [slow, fast] = [scratch(), scratch()]
  const { code, stdout, result } = await decide(workplace(), [slow, fast, ...sleeping({ [slow]: 900 }), "--budget=120"])
  expect([code, result.decision]).toMatchObject([0, { winner: fast, rivals: [{ at_least: true, interval: null }] }])
  expect(result.decision.rivals[0].ratio).toBeGreaterThan(10)
  expect(result.stores[0].measurements.exec).toMatchObject({ status: "timed-out", error: { code: "TOO_SLOW" } })
  expect(stdout).toMatch(/over\s+\d+/)
  expect(readdirSync(slow)).toEqual([])
})

test("a budget that ends first leaves the leader and a larger budget", async () => {
  const [slow, fast] = [scratch(), scratch()]
  const args = [slow, fast, ...sleeping({ [slow]: 1.6, [fast]: 0.8 }), "--budget=30s"]
  const { code, result } = await decide(workplace(), args)
  expect([code, result.decision]).toMatchObject([0, { verdict: "undecided", leader: fast, stopped: "budget" }])
  expect(result.decision.budget_needed_s).toBeGreaterThan(45)
})

test("if no turn fits the budget, no store has a figure", async () => {
  const args = [scratch(), scratch(), "--exec=sleep 900", "--budget=8"]
  const { code, result } = await decide(workplace(), args)
  expect([code, result.decision]).toMatchObject([0, { verdict: "undecided", leader: null, ruled_out: [] }])
  expect(result.stores.map(({ measurements }) => measurements.exec.status)).not.toContain("ok")
})

test("Ctrl-C gives the answer so far", async () => {
  const [slow, fast] = [scratch(), scratch()]
  const { code, stdout, result } = await decide(workplace(), [slow, fast, ...sleeping({ [slow]: 1 })], "SIGINT")
  expect([code, result.outcome]).toEqual([130, "interrupted"])
  expect(result.decision).toMatchObject({ verdict: "undecided", leader: fast, stopped: "interrupted" })
  expect(result.stores[0].measurements.exec.n).toBeGreaterThanOrEqual(2)
  expect(stdout.slice(0, 300)).toContain(fast)
})

test("a row that needs new sandboxes can decide, and a sandbox's own disk cannot win it", async () => {
  const [place, dir] = [workplace(), scratch()]
  place.enter()
  const { decision, stores } = await choose([dir, "disk"], { by: "read", size: "1MiB", settle: 0 })
  expect(decision).toMatchObject({ winner: dir, rounds: 3 })
  expect(decision.ruled_out).toEqual([{ name: "disk", reason: "cannot be read from a new sandbox" }])
  expect(stores.map(({ measurements: { read } }) => [read.n, read.sha_ok])).toEqual([
    [3, true],
    [1, true],
  ])
  place.expectNothingLeft()
})

test.skipIf(missing("podman"))("across providers, each round has new sandboxes", async () => {
  const { image, env } = await podmanImage()
  const dir = scratch()
  const args = [
    dir,
    "disk@podman",
    "--image",
    image,
    "--settle=0",
    "--allow-volatile",
    "--exec",
    `case $PWD in ${dir}/*) exit 1; esac`,
  ]
  const place = workplace(env)
  const { result } = await decide(place, args)
  expect([result.provider, result.stores.map(({ provider }) => provider)]).toEqual([null, ["local", "podman"]])
  expect(result.stores[1].measurements.exec).toMatchObject({ n: 3, sandboxes: 3 })
  // The checks, the warm-up round, the rounds until the directory is ruled out, the last round, and the winner's last check.
  expect(result.timings.sandbox_create).toHaveLength(2 + 2 + 2 * 2 + 1 + 1)
})

test("--dry-run creates nothing, and a path that is no directory is bad usage", async () => {
  const [place, dir] = [workplace(), scratch()]
  const { stdout } = await place.run(["choose", dir, "volume@vercel", "--dry-run"])
  expect(JSON.parse(stdout)).toMatchObject({
    dry_run: true,
    provider: null,
    stores: [{ name: dir }, { name: "volume@vercel" }],
  })
  const { code, stderr } = await place.run(["choose", dir, join(dir, "typo")])
  expect([code, stderr, readdirSync(dir)]).toEqual([2, expect.stringContaining('typo" is not a directory'), []])
  place.expectNothingLeft()
})
