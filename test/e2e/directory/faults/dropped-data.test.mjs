import { describe, expect, it } from "vitest"
import { cli, scratch } from "../../../support/cli.mjs"
import { expectFault, left, small } from "../../../support/faults.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { withInstalledTree } from "../../../support/npm/wrapped-npm.mjs"

const LOSSES = [
  ["nothing", { ignore: true }, "SIZE_MISMATCH"],
  ["zeros", { zero: true }, "DATA_MISMATCH"],
]

describe.skipIf(missing("faultfs")).each(LOSSES)("a store that keeps %s", (_, effect, code) => {
  it.each([
    ["native", "create"],
    ["js", "write"],
  ])("fails the row, though the page cache has the data (%s, %s)", async (engine, only) => {
    const { dir } = await faultyStore({ keepCache: true, rules: [{ op: "write", ...effect }] })
    const run = await cli([dir, ...small(only), "--engine", engine])
    expectFault(run, { code })
    expect(run.stdout).not.toContain('"median"')
    expect(left(dir)).toEqual([])
  })
})

it.runIf(process.platform === "linux").each([
  ["one file is empty", "-path '*/typescript/README.md' -exec truncate -s 0 {} +", "SIZE_MISMATCH"],
  ["the files are zeros", "-type f -exec shred -n 0 -zx {} +", "DATA_MISMATCH"],
])("an npm tree in which %s gives no time", { timeout: 300_000 }, async (_, damage, code) => {
  const dir = scratch({ memory: true })
  const commit = `find ${dir}/archil-bench/scratch-app-* ${damage}`
  const run = await cli([dir, ...small("npm_ci"), "--commit", commit], await withInstalledTree())
  expectFault(run, { code })
  expect(statuses(run.result)).toEqual({ npm_ci: "failed", rm_rf: "failed" })
})

describe.skipIf(missing("faultfs"))("the read-back", () => {
  it("covers every run and every job, not only the last", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "write", match: "seq.1.bin", times: 1, zero: true }] })
    const run = await cli([dir, ...small("write"), "--runs=2", "--jobs=2"])
    expectFault(run, { code: "DATA_MISMATCH", path: expect.stringMatching(/seq\.1\.bin$/) })
  })

  it.each([
    ["seq.sha256", { ignore: true }, "SIZE_MISMATCH", small("write")],
    ["seq.1.json", { zero: true }, "DATA_MISMATCH", [...small("write"), "--jobs=2", "--engine=js"]],
    ["visible.txt", { zero: true }, "DATA_MISMATCH", ["mark"]],
  ])("covers %s", async (match, effect, code, args) => {
    const { dir } = await faultyStore({ keepCache: true, rules: [{ op: "write", match, ...effect }] })
    expectFault(await cli([dir, ...args]), { code, path: expect.stringContaining(match) })
    expect(left(dir)).toEqual([])
  })

  it("finds one empty file among many", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "write", match: "/f57", ignore: true }] })
    expectFault(await cli([dir, "--only=create"]), { code: "SIZE_MISMATCH", path: expect.stringMatching(/f57$/) })
  })

  it("waits for an object store that cannot reopen a file at once", async () => {
    const { dir } = await faultyStore({ objectStore: true, reopenDelayMs: 300, refuseDirect: "open" })
    const { code, result } = await cli([dir, ...small(), "--creates=3"])
    expect([code, statuses(result)]).toEqual([0, { create: "ok", write: "ok" }])
  })

  it("reads a few blocks of a large file, with no read-ahead", async () => {
    const store = await faultyStore()
    expect((await cli([store.dir, ...small("write"), "--size=64MiB"])).code).toBe(0)
    // Eight samples, and the file's first bytes once more before the digest is saved. Then seq.json and seq.sha256.
    expect((await store.calls()).read).toBe(11)
  })
})
