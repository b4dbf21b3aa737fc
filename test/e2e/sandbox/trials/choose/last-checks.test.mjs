import { readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { scratch } from "../../../../support/cli.mjs"
import { faultyStore } from "../../../../support/mounts/for-test.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { workplace } from "../../../../support/trial.mjs"

const OPTIONS = ["--settle=0", "--allow-volatile", "--json"]

test.skipIf(missing("faultfs"))("a leader that starts to drop writes loses its figure, and does not win", async () => {
  const [place, good, bad] = [workplace(), scratch(), await faultyStore()]
  const running = place.start(["choose", bad.dir, good, "--exec=echo text > file", "--margin=100000", ...OPTIONS])
  await running.waitForStderr(/round 1:/)
  await bad.configure({ rules: [{ op: "write", ignore: true }] })
  const { code, stderr, result } = await running.finished
  expect(code, stderr).toBe(0)
  expect(result.decision).toMatchObject({
    winner: good,
    ruled_out: [{ name: bad.dir, reason: expect.stringMatching(/^does not keep data/) }],
  })
  expect(result.stores[0].measurements.exec.status).toBe("failed")
  expect(result.stores[0].findings).toMatchObject([{ check: "read back", verdict: "fail" }])
  place.expectNothingLeft()
})

/** The store that hangs has had its last turn by then, as the command fails on it. */
async function startWithIdleStore() {
  const [place, good, bad] = [workplace(), [scratch(), scratch()], await faultyStore()]
  const exec = `--exec=case $PWD in ${bad.dir}/*) exit 1; esac`
  const running = place.start(["choose", bad.dir, ...good, exec, "--margin=100000", "--budget=50", ...OPTIONS])
  await running.waitForStderr(/round 3:/)
  await bad.configure({ rules: [{ op: "*", hang: true }] })
  return { place, bad, running }
}

test.skipIf(missing("faultfs")).each([
  ["the run ends", () => undefined, "completed"],
  ["the run is interrupted", (running) => running.child.kill("SIGINT"), "interrupted"],
])("if a store has hung since its last turn when %s, the clean-up does not wait for it", async (_, end, outcome) => {
  const { place, bad, running } = await startWithIdleStore()
  end(running)
  const { result } = await running.finished
  await bad.configure()
  expect(result.outcome === "interrupted").toBe(outcome === "interrupted")
  expect(result.left_behind.map(({ error }) => error.message)).toEqual([expect.stringContaining("within 1 s")])
  expect((await place.run(["teardown"])).code).toBe(0)
  expect(readdirSync(bad.dir)).toEqual([])
  place.expectNothingLeft()
})
