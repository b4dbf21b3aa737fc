import { execFileSync, spawnSync } from "node:child_process"
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { CHUNK_BYTES, SMALL_FILE_BYTES } from "../../../lib/directory/engine/engine.ts"
import { LOOPS } from "../../../lib/directory/engine/loops.ts"
import {
  chunkOf,
  createJob,
  engines,
  newSeed,
  readJob,
  run,
  streamOf,
  until,
  workerAt,
  writeJob,
} from "../../support/engine.mjs"
import { scratchOnDisk } from "../../support/folders.mjs"
import { need } from "../../support/need.mjs"

const SIZES = [0, 1, 31, 4096, 4097, CHUNK_BYTES - 1, CHUNK_BYTES, 9 * CHUNK_BYTES + 4099]
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

function folders(count) {
  const dir = scratchOnDisk()
  return Array.from({ length: count }, (_, index) => {
    mkdirSync(join(dir, `${index}`))
    return workerAt(join(dir, `${index}`))
  })
}

function expectTransfer(transfer, size) {
  expect(transfer.bytes).toBe(size)
  expect(transfer.startNs).toBeGreaterThanOrEqual(0)
  expect(transfer.endNs - transfer.startNs).toBe(transfer.ns)
  expect(sum(Object.values(transfer.calls))).toBeLessThanOrEqual(transfer.ns)
  expect(transfer.slowestNs).toBeLessThanOrEqual(transfer.calls.write ?? transfer.calls.read)
  expect(transfer.timeline.length).toBeLessThanOrEqual(256)
  let before = [0, 0]
  for (const point of transfer.timeline) {
    expect(point[0]).toBeGreaterThan(before[0])
    expect(point[1]).toBeGreaterThan(before[1])
    before = point
  }
  expect(before[0]).toBeLessThanOrEqual(transfer.ns)
  expect(before[1]).toBe(size)
}

describe.each(engines)("the $name engine", (engine) => {
  describe("data", () => {
    test("chunk 0 begins with the seed, and a shorter target gets a prefix", () => {
      const seed = newSeed()
      expect([...chunkOf(engine, seed, 0, 32)]).toEqual([...seed])
      for (const index of [0, 1, 2 ** 40]) {
        const whole = chunkOf(engine, seed, index)
        for (const size of [0, 1, 31, 33, 63, 64, 65, 4096, 65537, CHUNK_BYTES - 1]) {
          expect(chunkOf(engine, seed, index, size).equals(whole.subarray(0, size))).toBe(true)
        }
      }
    })

    test("fill stays inside a view", () => {
      const seed = newSeed()
      const around = Buffer.alloc(300)
      engine.fill(seed, 3, around.subarray(7, 207))
      expect(around).toEqual(Buffer.concat([Buffer.alloc(7), chunkOf(engine, seed, 3, 200), Buffer.alloc(93)]))
    })

    test("no 4 KiB block repeats, even between seeds one bit apart", () => {
      const seeds = Array.from({ length: 33 }, (_, byte) => Uint8Array.from({ length: 32 }, (_, at) => +(at === byte)))
      const starts = new Set()
      for (const seed of seeds) {
        for (const index of [0, 1, 2 ** 32]) {
          const chunk = chunkOf(engine, seed, index)
          for (let at = 0; at < CHUNK_BYTES; at += 4096) starts.add(chunk.toString("hex", at + 32, at + 48))
        }
      }
      expect(starts.size).toBe(seeds.length * 3 * (CHUNK_BYTES / 4096))
    })

    test("zstd --long gains nothing", (context) => {
      need(context, spawnSync("zstd", ["--version"]).status === 0, "zstd is not installed")
      const input = Buffer.concat([0, 1].map((byte) => streamOf(engine, new Uint8Array(32).fill(byte), 24 << 20)))
      const packed = execFileSync("zstd", ["--long=27", "-c"], { input, maxBuffer: 2 * input.length })
      expect(packed.length).toBeGreaterThanOrEqual(input.length)
    })
  })

  describe("create", () => {
    test("gives each file its own data and a row whose parts add up", async () => {
      const workers = folders(3)
      const { output, rows, done, call } = await run(engine, createJob(workers, 40))
      expect({ done, call, rows: rows.length, spans: output.length }).toEqual({
        done: 120,
        call: null,
        rows: 120,
        spans: 3,
      })
      for (const { total, ...parts } of rows) {
        expect(sum(Object.values(parts))).toBe(total)
        expect(Math.min(parts.open, parts.write, parts.fsync, parts.close)).toBeGreaterThan(0)
        expect(parts.commit).toBe(0)
      }
      expect(sum(output.map((span) => span.endNs - span.startNs))).toBeGreaterThan(sum(rows.map((row) => row.total)))
      for (const { path, seed } of workers) {
        expect(readdirSync(path)).toHaveLength(40)
        for (let i = 0; i < 40; i++) {
          expect(readFileSync(join(path, `f${i}`)).equals(chunkOf(engine, seed, i, SMALL_FILE_BYTES))).toBe(true)
        }
      }
    })

    test("stops at a file that exists, leaves it alone and keeps the earlier rows", async () => {
      const workers = folders(1)
      const path = join(workers[0].path, "f3")
      writeFileSync(path, "mine")
      const { fault, rows } = await run(engine, createJob(workers, 10))
      expect(fault).toEqual({ code: "EEXIST", syscall: "open", path, detail: "" })
      expect(rows).toHaveLength(3)
      expect(readFileSync(path, "utf8")).toBe("mine")
    })

    test("a fault in one worker cancels the others", async () => {
      const workers = [...folders(2), workerAt(join(scratchOnDisk(), "missing"))]
      const { fault } = await run(engine, createJob(workers, 1e9))
      expect(fault).toMatchObject({ code: "ENOENT", syscall: "open", path: join(workers[2].path, "f0") })
    })

    test("can be cancelled, and returns a row for every file it counted", async () => {
      const task = engine.start(createJob(folders(2), 1e9))
      const early = await until(task, (status) => status.done >= 10)
      task.cancel()
      const late = await until(task)
      expect(late.fault.code).toBe("CANCELLED")
      expect(early.rows.length + late.rows.length).toBe(late.done)
      expect(task.poll()).toMatchObject({ end: late.end, samples: new Float64Array(0) })
    })
  })

  describe.each([
    { direct: false, fillAhead: false },
    { direct: false, fillAhead: true },
    { direct: true, fillAhead: true },
  ])("write and read with %o", ({ direct, fillAhead }) => {
    test.for(SIZES)("%i bytes", async (size, context) => {
      const worker = workerAt(join(scratchOnDisk(), 'a $(file) "named"\nbadly é'))
      const written = await run(engine, writeJob([worker], size, { direct, fillAhead }))
      need(context, written.fault?.code !== "DIRECT_REFUSED", "the checkout's file system refuses O_DIRECT")
      expect(written.fault).toBeUndefined()
      expect(written.done).toBe(size)
      expectTransfer(written.output[0], size)
      expect(sum(Object.values(written.output[0].calls))).toBe(written.output[0].ns)
      expect(readFileSync(worker.path).equals(streamOf(engine, worker.seed, size))).toBe(true)

      const read = await run(engine, readJob([worker.path], { direct, evict: fillAhead }))
      expect(read.done).toBe(size)
      expectTransfer(read.output[0], size)
      expect(read.output[0].firstByteNs).toBeGreaterThan(read.output[0].calls.open)
      expect(read.output[0].firstByteNs).toBeLessThan(read.output[0].ns)
    })
  })

  describe("write and read", () => {
    test("workers keep their order and their own streams", async () => {
      const dir = scratchOnDisk()
      const workers = [0, 1, 2, 3, 4].map((index) => workerAt(join(dir, `${index}`)))
      const size = 5 * CHUNK_BYTES + 1
      const written = await run(engine, writeJob(workers, size, { fillAhead: true }))
      expect(written.done).toBe(5 * size)
      for (const [index, { path, seed }] of workers.entries()) {
        expectTransfer(written.output[index], size)
        expect(readFileSync(path).equals(streamOf(engine, seed, size))).toBe(true)
        writeFileSync(path, Buffer.alloc(index), { flag: "a" })
      }
      const paths = workers.map((worker) => worker.path)
      const { output } = await run(engine, readJob(paths, { evict: true }))
      expect(output).toHaveLength(5)
      for (const [index, transfer] of output.entries()) expectTransfer(transfer, size + index)
    })

    test("a long transfer has a bounded timeline", async () => {
      const path = join(scratchOnDisk(), "sparse")
      writeFileSync(path, "")
      const size = 601 * CHUNK_BYTES
      truncateSync(path, size)
      const { output } = await run(engine, readJob([path]))
      expectTransfer(output[0], size)
      expect(output[0].timeline.length).toBeGreaterThanOrEqual(128)
    })

    test("the job owns copies of its inputs", async () => {
      const worker = workerAt(join(scratchOnDisk(), "file"))
      const expected = streamOf(engine, worker.seed, 3 * CHUNK_BYTES)
      const task = engine.start(writeJob([worker], expected.length))
      worker.seed.fill(0)
      await until(task)
      expect(readFileSync(worker.path).equals(expected)).toBe(true)
    })

    test.for([false, true])("a write can be cancelled (fillAhead: %s)", async (fillAhead) => {
      const worker = workerAt(join(scratchOnDisk(), "file"))
      const task = engine.start(writeJob([worker], 8 * 2 ** 30, { fillAhead }))
      await until(task, (status) => status.done > 0)
      task.cancel()
      const { fault, done } = await until(task)
      expect(fault.code).toBe("CANCELLED")
      expect(statSync(worker.path).size).toBe(done)
    })

    test("a symbolic link is never followed", async () => {
      const dir = scratchOnDisk()
      const link = join(dir, "link")
      symlinkSync(join(dir, "target"), link)
      expect((await run(engine, writeJob([workerAt(link)], 1))).fault).toMatchObject({ code: "EEXIST", path: link })
      expect(existsSync(join(dir, "target"))).toBe(false)
      writeFileSync(join(dir, "target"), "secret")
      expect((await run(engine, readJob([link]))).fault).toMatchObject({ code: "ELOOP", syscall: "open", path: link })
    })

    test("read refuses a FIFO, a folder and a missing file, and no other worker waits for it", async () => {
      const dir = scratchOnDisk()
      execFileSync("mkfifo", [join(dir, "fifo")])
      writeFileSync(join(dir, "good"), "data")
      for (const [name, code] of Object.entries({ fifo: "EINVAL", ".": "EISDIR", missing: "ENOENT" })) {
        const { fault } = await run(engine, readJob([join(dir, "good"), join(dir, name)]))
        expect(fault).toMatchObject({ code, syscall: "open", path: join(dir, name) })
      }
    })

    test.runIf(process.platform === "linux")("a refusal of O_DIRECT is told apart from other faults", async () => {
      const { fault } = await run(engine, readJob(["/proc/version"], { direct: true }))
      expect(fault).toEqual({ code: "DIRECT_REFUSED", syscall: "open", path: "/proc/version", detail: "EINVAL" })
      expect((await run(engine, readJob([join(scratchOnDisk(), "missing")], { direct: true }))).fault.code).toBe(
        "ENOENT",
      )
    })
  })

  describe("commit", () => {
    test("runs once after each close, inside the timed work", async () => {
      const [worker] = folders(1)
      const log = join(scratchOnDisk(), "log")
      const command = `cat '${worker.path}'/* | wc -c >> '${log}'`
      const { rows } = await run(engine, createJob([worker], 3, command))
      const { output } = await run(engine, writeJob([workerAt(join(worker.path, "big"))], 5, { commit: command }))
      expect(readFileSync(log, "utf8").trim().split(/\s+/)).toEqual(["4096", "8192", "12288", "12293"])
      for (const { total, ...parts } of [...rows, { total: output[0].ns, ...output[0].calls }]) {
        expect(parts.commit).toBeGreaterThan(0)
        expect(sum(Object.values(parts))).toBe(total)
      }
    })

    test.for([
      ["exit 7", "exit code 7"],
      ["kill -TERM $$", "signal 15"],
      ["kill -PIPE $$", "signal 13"],
    ])("`%s` is a fault, and discards the sample", async ([command, detail]) => {
      const expected = { code: "COMMIT_FAILED", syscall: "commit", detail }
      expect((await run(engine, { kind: "commit", command })).fault).toMatchObject(expected)
      expect(await run(engine, createJob(folders(1), 2, command))).toMatchObject({ fault: expected, rows: [], done: 0 })
    })

    test("is the current call while it runs", async () => {
      const [worker] = folders(1)
      const gate = join(scratchOnDisk(), "gate")
      const task = engine.start(createJob([worker], 1, `until [ -e '${gate}' ]; do sleep 0.01; done`))
      try {
        const first = await until(task, (status) => status.call?.syscall === "commit")
        expect(first.call).toMatchObject({ syscall: "commit", path: join(worker.path, "f0") })
        expect(task.poll().call.ns).toBeGreaterThan(first.call.ns)
      } finally {
        writeFileSync(gate, "")
      }
      expect(await until(task)).toMatchObject({ done: 1, call: null })
    })

    test("a commit job returns its time", async () => {
      expect((await run(engine, { kind: "commit", command: ":" })).output.ns).toBeGreaterThan(0)
    })
  })

  test.for(["flock", "fcntl_lock", "mmap", "fallocate", "xattr", "seek_data"])(
    "checks %s, or says that it cannot",
    async (operation) => {
      const path = join(scratchOnDisk(), "file")
      const { end } = await run(engine, { kind: "check", operation, path })
      if (engine.name === "js") {
        expect(end).toEqual({ output: { works: null, detail: expect.stringContaining("native") } })
      } else {
        expect(end).toEqual({ output: { works: true, detail: "" } })
        expect((await run(engine, { kind: "check", operation, path })).fault).toMatchObject({ code: "EEXIST", path })
      }
    },
  )

  test("bad arguments throw before anything starts", () => {
    const dir = scratchOnDisk()
    const worker = workerAt(join(dir, "file"))
    const bad = [
      writeJob([], 1),
      writeJob([worker], -1),
      writeJob([worker], 1.5),
      writeJob([worker], 1, { direct: "yes" }),
      writeJob([worker], 1, { commit: "true\0false" }),
      writeJob([{ ...worker, seed: new Uint8Array(31) }], 1),
      writeJob([workerAt(`${worker.path}\0more`)], 1),
      createJob([workerAt(dir)], Number.NaN),
      readJob([""]),
      { kind: "check", operation: "teleport", path: worker.path },
      { kind: "nothing" },
    ]
    for (const job of bad) expect(() => engine.start(job)).toThrow(TypeError)
    expect(() => engine.fill(worker.seed, 0, new Uint8Array(CHUNK_BYTES + 1))).toThrow(TypeError)
    expect(() => engine.fill(worker.seed, -1, new Uint8Array(1))).toThrow(TypeError)
    expect(readdirSync(dir)).toEqual([])
  })

  test("an error names the bad argument", () => {
    const workers = [workerAt("a"), workerAt("")]
    expect(() => engine.start(writeJob(workers, 1))).toThrow("write.workers[1].path must be a path")
    expect(() => engine.start(readJob(["a"], { timeEviction: 1 }))).toThrow("read.timeEviction must be true or false")
  })

  test("a loop that the engine lacks is refused with the reason", async () => {
    LOOPS.walk = LOOPS.read
    onTestFinished(() => delete LOOPS.walk)
    const job = readJob(["a", "b"], { kind: "walk" })
    if (engine.name === "js") {
      const { fault } = await run(engine, job)
      expect(fault).toMatchObject({ code: "UNSUPPORTED", detail: "only the native engine has the walk loop" })
    } else {
      expect(() => engine.start(job)).toThrow("the addon has no loop named walk")
    }
  })

  test("reports the cost of its clock", () => {
    expect(engine.clockCostNs()).toBeGreaterThan(0)
  })
})
