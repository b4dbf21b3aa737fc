import { execFileSync } from "node:child_process"
import { describe, expect, it } from "vitest"
import { bin, cli, codes, scratch } from "../../../support/cli.mjs"
import { expectFault, small } from "../../../support/faults.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { withOnePackage } from "../../../support/npm/wrapped-npm.mjs"

describe.skipIf(missing("faultfs"))("an errno that libuv does not know", () => {
  it.each(["native", "js"])("is named in a timed call (%s)", async (engine) => {
    const { dir } = await faultyStore({ rules: [{ op: "fsync", errno: 117 }] })
    expectFault(await cli([dir, ...small("create"), "--engine", engine]), { code: "EUCLEAN" })
  })

  it("is named in npm", { timeout: 400_000 }, async () => {
    const store = await faultyStore({ rules: [{ op: "create", match: "node_modules/", errno: "EDQUOT" }] })
    const { result, stdout } = await cli([store.dir, ...small("npm_ci")], await withOnePackage(store))
    expect(result.measurements.npm_ci.error.message).toContain("EDQUOT")
    expect(stdout).not.toContain("Unknown system error")
  })
})

describe.skipIf(missing("faultfs"))("a store", () => {
  it("whose f_bsize is 256 times its f_frsize has its true size, and gets the space warning", async () => {
    const { dir, backing } = await faultyStore({ ioSizeFactor: 256, rules: [{ op: "write", errno: "EIO" }] })
    const [blocks, unit] = execFileSync("stat", ["-f", "-c", "%b %S", backing], { encoding: "utf8" }).split(" ")
    const { result } = await cli([dir, ...small("write"), "--size", String(2 * blocks * unit)])
    expect(result.target.total_bytes).toBe(blocks * unit)
    expect(codes(result)).toContain("low-space")
  })

  it.each(["native", "js"])(
    "that may fetch at open has the clock running until the first read (%s)",
    async (engine) => {
      const store = await faultyStore({ keepCache: true })
      await cli([store.dir, ...small("write")])
      await store.configure({ rules: [{ op: "getattr", match: "seq.bin", delayMs: 200 }] })
      const before = (await store.calls()).fsync
      const [run] = (await cli([store.dir, "read", "--engine", engine])).result.measurements.read.runs
      expect(run.calls_ms.evict).toBeGreaterThanOrEqual(200)
      expect(run.seconds * 1000).toBeGreaterThan(run.calls_ms.open + run.calls_ms.evict)
      expect((await store.calls()).fsync).toBe(before)
    },
  )
})

it.each(["native", "js"])("a file smaller than a block is not called direct (%s)", async (engine) => {
  const { result } = await cli([scratch(), ...small("write"), "--size=100", "--direct", "--engine", engine])
  expect([result.settings.direct, result.measurements.write.direct]).toEqual([false, false])
  expect(codes(result)).toContain("direct-unsupported")
})

it("more jobs than CPUs warn that the write's time includes generating data", async () => {
  const args = [scratch({ memory: true }), ...small("write"), "--size=8MiB", "--jobs=16"]
  const { result } = await cli(
    args,
    process.platform === "linux" ? { program: ["taskset", "-c", "0", process.execPath, bin] } : {},
  )
  expect(codes(result.measurements.write)).toContain("data-generation")
})
