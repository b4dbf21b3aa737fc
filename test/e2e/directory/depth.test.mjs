// `--depth`, with io_uring and with the threads that replace it.
import { describe, expect, it } from "vitest"
import { openSession } from "../../../dist/index.js"
import { compare, render } from "../../../dist/report.js"
import { bin, cli, scratch, startCli } from "../../support/cli.mjs"
import { left } from "../../support/faults.mjs"
import { scratchOnDisk } from "../../support/folders.mjs"
import { faultyStore, startInGvisor } from "../../support/mounts/for-test.mjs"
import { missing } from "../../support/mounts/index.mjs"
import { lacks } from "../../support/need.mjs"
import { refusing } from "../../support/static-program.mjs"

const READS = ["--only=rand_read", "--size=4MiB", "--duration=0.3", "--runs=1"]
const FILE = "/f0"
const IO_URING_SETUP = 425

describe.skipIf(missing("faultfs") ?? lacks("cc")).for([
  ["by io_uring", async () => undefined],
  // As Docker's default profile does.
  ["by threads, as io_uring gave EPERM", async () => [await refusing(IO_URING_SETUP), process.execPath, bin]],
])("reads in flight %s", ([how, programOf]) => {
  const start = async (dir, ...flags) =>
    startCli([dir, ...READS, "--depth=12", ...flags], { program: await programOf() })
  const read = async (...args) => (await start(...args)).finished

  it("are all timed, on a disk with two jobs", async () => {
    const dir = scratchOnDisk()
    const { result, stderr } = await read(dir, "--jobs=2", "--block-size=8KiB")
    const { rand_read } = result.measurements
    expect(rand_read, stderr).toMatchObject({ status: "ok", depth: 12, how, direct: true })
    expect(rand_read.histogram.reduce((sum, [, count]) => sum + count, 0)).toBe(rand_read.operations[0])
    expect(rand_read.workers.slowest + rand_read.workers.fastest).toBeGreaterThanOrEqual(rand_read.median)
    expect(left(dir)).toEqual([])
  })

  it("are as many as the depth, also where the kernel needs a thread for each", async () => {
    const { dir } = await faultyStore({ directIo: true, rules: [{ op: "read", match: FILE, delayMs: 200 }] })
    const { operations, seconds, histogram } = (await read(dir, "--duration=2")).result.measurements.rand_read
    const mean = histogram.reduce((sum, [ms, count]) => sum + ms * count, 0) / operations[0]
    expect(mean).toBeGreaterThan(195)
    expect((operations[0] * 0.2) / seconds[0]).toBeGreaterThan(9)
    expect((operations[0] * 0.2) / seconds[0]).toBeLessThan(12.5)
  })

  it("read no page twice where O_DIRECT is refused", async () => {
    const store = await faultyStore({ refuseDirect: "open" })
    const { rand_read } = (await read(store.dir, "--duration=30")).result.measurements
    expect(rand_read).toMatchObject({ status: "ok", direct: false })
    expect(rand_read.operations[0]).toBeLessThanOrEqual(1024)
    expect(rand_read.operations[0]).toBeGreaterThan(900)
  })

  it.for([
    [{ corrupt: true }, "DATA_MISMATCH"],
    [{ errno: "EIO" }, "EIO"],
    [{ hang: true }, "STALLED"],
  ])("give no figure if one of them has %j", async ([effect, code]) => {
    const { dir } = await faultyStore({
      directIo: true,
      rules: [{ op: "read", match: FILE, after: 50, times: 1, ...effect }],
    })
    const { error } = (await read(dir, "--duration=100", "--stall-timeout=2")).result.measurements.rand_read
    expect(error).toMatchObject({ code, path: expect.stringContaining(FILE) })
  })

  it("continue after a short read", async () => {
    const { dir } = await faultyStore({ directIo: true, rules: [{ op: "read", match: FILE, short: 4096 }] })
    expect((await read(dir, "--block-size=16KiB")).result.measurements.rand_read.status).toBe("ok")
  })

  it("end at Ctrl-C, and leave nothing", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "read", match: FILE, delayMs: 50 }] })
    const running = await start(dir, "--duration=600")
    await running.waitForStderr(/random read/)
    running.child.kill("SIGINT")
    const { code, result } = await running.finished
    expect([code, result.measurements.rand_read.status, left(dir)]).toEqual([130, "interrupted", []])
  })
})

it.skipIf(missing("gvisor"))("under gVisor, threads keep the depth", async () => {
  const dir = scratchOnDisk()
  const { result } = await (await startInGvisor([dir, ...READS, "--depth=4"], [dir])).finished
  expect(result.measurements.rand_read).toMatchObject({
    status: "ok",
    depth: 4,
    how: expect.stringMatching(/^by threads/),
  })
})

it.skipIf(missing("faultfs"))("a FUSE mount gets more reads than its max_background", async () => {
  const { dir } = await faultyStore({ rules: [{ op: "read", match: FILE, delayMs: 100 }] })
  const { rand_read } = (await cli([dir, ...READS, "--depth=48", "--duration=2"])).result.measurements
  const inFlight = rand_read.histogram.reduce((sum, [ms, count]) => sum + ms * count, 0) / 1000 / rand_read.seconds[0]
  expect(rand_read.how).toBe("by threads, as FUSE limits io_uring to 12 reads")
  expect(inFlight).toBeGreaterThan(30)
  expect(rand_read.warnings.map(({ code }) => code)).not.toContain("depth-not-reached")
})

it("a run that is too short to reach its depth says so in the report", async () => {
  const { result } = await cli([scratchOnDisk(), ...READS, "--depth=64", "--duration=0.000001"])
  expect(result.measurements.rand_read.warnings.map(({ code }) => code)).toContain("depth-not-reached")
  expect(render(result)).toMatch(
    /up to 64 in flight.*half\s+of\s+the\s+depth|half\s+of\s+the\s+depth.*up to 64 in flight/s,
  )
})

it.skipIf(lacks("cc"))("io_uring and threads are named, and not pooled", async () => {
  const args = [scratch(), ...READS, "--depth=2"]
  const program = [await refusing(IO_URING_SETUP), process.execPath, bin]
  const content = [(await cli(args)).result, (await cli(args, { program })).result]
  const comparison = compare([{ name: "a", content }])
  expect(comparison.columns.length).toBe(2)
  expect(render(comparison)).toMatch(/reads by io_uring.*reads by threads/s)
})

it("a session's depth is for its rand_read alone", async () => {
  const session = await openSession(scratch(), { depth: 4, size: "1MiB", duration: 0.1, runs: 1 })
  const [read, write] = [await session.measure("rand_read"), await session.measure("write")]
  await session.close()
  expect([read.depth, write.status]).toEqual([4, "ok"])
  await expect(openSession(scratch(), { depth: 0 })).rejects.toThrow("--depth")
})

it("different depths are neither pooled nor ranked", async () => {
  const dir = scratch()
  const content = [(await cli([dir, ...READS])).result, (await cli([dir, ...READS, "--depth=2"])).result]
  expect(content[0].measurements.rand_read.depth).toBe(1)
  const { columns, rows } = compare([{ name: "a", content }])
  expect([columns.length, JSON.stringify(rows)]).toEqual([
    2,
    expect.stringContaining("up to 2 in flight against 1 in flight"),
  ])
})

it.for([
  [["--only=create", "--depth=2"], /--depth is for the row rand_read/],
  [[...READS, "--depth=0"], /--depth/],
  [[...READS, "--depth=128"], /needs a --size of 8192KiB/],
  [[...READS, "--depth=18", "--size=1.1MiB"], /needs a --size of 1152KiB/],
  [[...READS, "--depth=32", "--jobs=64"], /at most 1024 reads/],
])("%j is bad usage", async ([flags, message]) => {
  expect(await cli([scratch(), ...flags])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) })
})
