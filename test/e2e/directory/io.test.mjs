import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { measure } from "../../../dist/index.js"
import { compare, render } from "../../../dist/report.js"
import { all } from "../../support/agent.mjs"
import { cli, codes, scratch, startCli } from "../../support/cli.mjs"
import { expectFault, left, SEQUENTIAL_FILES } from "../../support/faults.mjs"
import { scratchOnDisk } from "../../support/folders.mjs"
import { statuses } from "../../support/measurements.mjs"
import { faultyStore, forTest } from "../../support/mounts/for-test.mjs"
import { missing, mountTmpfs } from "../../support/mounts/index.mjs"
import { workplace } from "../../support/trial.mjs"

const IO_ROWS = ["rand_read", "rand_write", "sustained_write"]
const short = (only = "io") => ["--only", only, "--size=4MiB", "--duration=0.2", "--runs=1"]
/** The path of a row's own file on a faulty store. */
const FILE = "/f0"

describe("the io rows", () => {
  it("measure a disk with several jobs, and leave seq.bin alone", async () => {
    const dir = scratchOnDisk()
    await cli([dir, ...short("write")])
    const sequential = () => readFileSync(join(dir, "archil-bench", "seq.bin"))
    const before = sequential()
    const { code, stderr, result } = await cli([
      dir,
      "--only=io",
      "--size=4200KiB",
      "--duration=0.1",
      "--jobs=2",
      "--block-size=12KiB",
    ])
    expect([code, statuses(result)], stderr).toEqual([0, all(IO_ROWS, "ok")])
    const { rand_read, rand_write, sustained_write } = result.measurements
    expect(rand_read).toMatchObject({ unit: "IOPS", n: 3, direct: true, cache: "evicted", block_bytes: 12_288 })
    expect([sustained_write.n, typeof sustained_write.steady]).toEqual([1, "boolean"])
    for (const { samples, operations, seconds, histogram, latency_ms } of [rand_read, rand_write]) {
      const total = operations.reduce((sum, count) => sum + count)
      expect(samples).toEqual(operations.map((count, run) => count / seconds[run]))
      expect(histogram.reduce((sum, [, count]) => sum + count, 0)).toBe(total)
      expect(latency_ms.p50 <= latency_ms.p99 && latency_ms.p99 <= latency_ms.max).toBe(true)
      expect("p999" in latency_ms).toBe(total >= 1000)
    }
    expect([left(dir), sequential().equals(before)]).toEqual([SEQUENTIAL_FILES, true])
  })

  it.each([["--direct", "--size=3000000"], ["--size=1000"], ["--block-size=2MiB"]])(
    "work with %s %s",
    async (...flags) => {
      const only = flags[0] === "--size=1000" ? "sustained_write" : "io"
      const { code, stderr } = await cli([scratchOnDisk(), ...short(only), ...flags, "--strict"])
      expect(code, stderr).toBe(0)
    },
  )

  it.each([512, 1536, 4608, 2 ** 20 + 512])("read back random writes of %i bytes", async (bytes) => {
    const { code, stderr, result } = await cli([scratchOnDisk(), ...short("rand_write"), `--block-size=${bytes}`])
    expect([code, statuses(result)], stderr).toEqual([0, { rand_write: "ok" }])
  })

  it.skipIf(missing("faultfs"))(
    "find a wrong block of 512 bytes, though the page cache has the right one",
    async () => {
      const { dir } = await faultyStore({ keepCache: true, rules: [{ op: "write", match: FILE, zero: true }] })
      expectFault(await cli([dir, ...short("rand_write"), "--block-size=512"]), { code: "DATA_MISMATCH" })
    },
  )

  it("are unsupported with the portable engine", async () => {
    const { code, result } = await cli([scratch(), ...short(), "--engine=js"])
    expect([code, statuses(result)]).toEqual([0, all(IO_ROWS, "unsupported")])
  })

  it.each([
    ["--block-size=4KB", "--block-size must be a multiple of 512 bytes"],
    ["--block-size=8MiB", "--size must be at least --block-size"],
    ["--duration=0", "--duration must be"],
  ])("refuse %s", async (flag, message) => {
    expect(await cli([scratch(), ...short(), flag])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    })
  })

  it("pool their turns in run, add up in load, and are plotted over time", async () => {
    const place = workplace()
    const { code, stderr, result } = await place.run(["run", ...short(), "--runs=2", "--settle=0"])
    expect(code, stderr).toBe(0)
    const { rand_write, sustained_write } = result.stores[0].measurements
    expect([rand_write.operations.length, sustained_write.runs.length]).toEqual([2, 2])
    expect(rand_write.histogram.reduce((sum, [, count]) => sum + count, 0)).toBe(
      rand_write.operations[0] + rand_write.operations[1],
    )
    const html = render(compare([{ name: "a", content: result }]), "html")
    expect(html).toContain("sustained write: rate over time")
    expect(html).toMatch(/p50 [\d.]+, p99 /)

    const load = await place.run(["load", ...short(), "--sandboxes=2"])
    expect(load.result.stores[0].load.steps[0].rows, load.stderr).toMatchObject({
      rand_read: { status: "ok", unit: "IOPS" },
      rand_write: { status: "ok", unit: "IOPS" },
      sustained_write: { status: "ok", unit: "MB/s" },
    })
    place.expectNothingLeft()
  })

  it.skipIf(missing("tmpfs"))("need no more space than --size", async () => {
    const { dir } = await forTest(mountTmpfs({ size: "4300k" }))
    const { result } = await cli([dir, ...short(), "--runs=2"])
    expect([statuses(result), codes(result).includes("low-space")]).toEqual([all(IO_ROWS, "ok"), false])
    expect(result.measurements.sustained_write.runs[0].bytes).toBeGreaterThan(4300 * 1024)
    expect(result.measurements.rand_read.cache).toBe("memory-backed")
  })
})

describe.skipIf(missing("faultfs"))("the io rows on a faulty store", () => {
  it.each(["open", "transfer"])(
    "O_DIRECT refused at %s: every read still reaches the store, once",
    async (refuseDirect) => {
      const store = await faultyStore({ refuseDirect })
      const row = await measure("rand_read", store.dir, { size: "1MiB", duration: 30, runs: 1 })
      expect([row.direct, row.cache, codes(row)]).toEqual([false, "evicted", ["direct-unsupported"]])
      expect(row.operations[0]).toBeLessThanOrEqual(256)
      expect((await store.calls()).read).toBe(refuseDirect === "open" ? 256 : 257)
    },
  )

  it("each random write is synced, and followed by the commit command", async () => {
    const [store, log] = [await faultyStore(), join(scratch(), "log")]
    const { operations } = await measure("rand_write", store.dir, {
      size: "1MiB",
      duration: 0.2,
      runs: 1,
      commit: `echo >> ${log}`,
    })
    expect((await store.calls()).fsync).toBeGreaterThan(operations[0])
    expect(statSync(log).size).toBeGreaterThan(operations[0])
  })

  it.each([
    ["rand_read", { op: "read", after: 20, times: 1, corrupt: true }],
    ["rand_read", { op: "write", zero: true }],
    ["rand_write", { op: "write", after: 40, ignore: true }],
    ["sustained_write", { op: "write", zero: true }],
  ])("%s fails on %j", async (row, rule) => {
    const store = await faultyStore({ rules: [{ match: FILE, ...rule }] })
    const run = await cli([store.dir, ...short(row)])
    expectFault(run, { code: "DATA_MISMATCH" })
    expect([run.result.measurements[row].median, left(store.backing)]).toEqual([undefined, []])
  })

  it("a misplaced block fails rand_read", async () => {
    const store = await faultyStore()
    const swap = join(scratch(), "swap.cjs")
    writeFileSync(
      swap,
      `const fs = require("fs"), b = fs.readFileSync(process.argv[2])
      fs.writeFileSync(process.argv[2], Buffer.concat([b.subarray(4096), b.subarray(0, 4096)]))`,
    )
    const commit = `${process.execPath} ${swap} ${store.backing}/archil-bench/scratch-rand_read-*/f0`
    expectFault(await cli([store.dir, ...short("rand_read"), "--commit", commit]), { code: "DATA_MISMATCH" })
  })

  it.each(["rand_write", "sustained_write"])("a failed sync fails %s", async (row) => {
    const store = await faultyStore({ rules: [{ op: "fsync", match: FILE, after: 1, errno: "EIO" }] })
    expectFault(await cli([store.dir, ...short(row), "--duration=30"]), { code: "EIO", syscall: "fdatasync" })
  })

  it("a hung read is a stall", async () => {
    const store = await faultyStore({ rules: [{ op: "read", after: 5, hang: true }] })
    const run = await cli([store.dir, ...short("rand_read"), "--stall-timeout=1"])
    await store.configure({})
    expectFault(run, { code: "STALLED", syscall: "read" })
  })

  it("Ctrl-C ends a long run, and leaves nothing", async () => {
    const store = await faultyStore()
    const running = startCli([store.dir, "--only=sustained_write", "--size=4MiB"])
    await running.waitForStderr(/sustained write/)
    running.child.kill("SIGINT")
    expect([(await running.finished).code, readdirSync(store.backing)]).toEqual([130, []])
  })

  it("an object store has no rand_write, and gets a new file for each sync", async () => {
    const store = await faultyStore({ objectStore: true, reopenDelayMs: 20 })
    const { code, stderr, result } = await cli([store.dir, ...short(), "--duration=0.5"])
    expect([code, statuses(result)], stderr).toEqual([0, { ...all(IO_ROWS, "ok"), rand_write: "unsupported" }])
    expect(result.measurements.rand_write.error.missing_operations).toContain("random_write")
    expect([result.measurements.sustained_write.how, left(store.backing)]).toEqual(["a new file for each sync", []])
  })

  it("a store whose rate falls has a burst in sustained_write, and a warning in write and read", async () => {
    const falling = { burstBytes: 32 * 2 ** 20, burstBytesPerSecond: 200e6, bytesPerSecond: 5e6 }
    const store = await faultyStore(falling)
    const sustained = await measure("sustained_write", store.dir, { size: "8MiB", duration: 3 })
    expect(sustained.burst.mb_s).toBeGreaterThan(sustained.median)
    for (const row of ["write", "read"]) {
      await store.configure(falling)
      expect(codes(await measure(row, store.dir, { size: "42MiB", runs: 1 }))).toContain("burst")
    }
  })
})
