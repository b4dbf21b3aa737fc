import { execFileSync } from "node:child_process"
import { appendFileSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { Writable } from "node:stream"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, onTestFinished, test } from "vitest"
import { createProvider, load } from "../../../../dist/sandbox.js"
import { codes, root, scratch } from "../../../support/cli.mjs"
import { missing, podmanImage, startSshd } from "../../../support/mounts/index.mjs"
import { sshOnPath } from "../../../support/programs.mjs"
import { bindStore, workplace } from "../../../support/trial.mjs"

const SMALL = ["--size", "1MiB", "--creates", "10"]

function expectCurve({ load: { steps } }, counts) {
  expect(steps.map(({ sandboxes }) => sandboxes)).toEqual(counts)
  for (const { sandboxes, rows } of steps) {
    expect(Object.keys(rows)).toEqual(["create", "write", "read"])
    for (const [metric, row] of Object.entries(rows)) {
      expect(row.status, JSON.stringify(row)).toBe("ok")
      expect(row.per_sandbox).toHaveLength(sandboxes)
      expect(row.efficiency).toBeCloseTo(row.aggregate / steps[0].rows[metric].aggregate / sandboxes)
    }
  }
}

function inWorkplace() {
  const place = workplace()
  place.enter()
  return place
}

test.skipIf(missing("podman"))(
  "containers share one volume",
  async () => {
    const { image, env, stop } = await podmanImage()
    onTestFinished(stop)
    const { code, result, stderr } = await workplace(env).run([
      "load",
      "podman",
      "--image",
      image,
      "--sandboxes",
      "1,2",
      ...SMALL,
    ])
    expect(code, stderr).toBe(0)
    expectCurve(result.stores[0], [1, 2])
    expect(result.stores[0].load.shared_store).toBe(true)
    expect(execFileSync("podman", ["ps", "-aq"], { env: { ...process.env, ...env } }).toString()).toBe("")
  },
  300_000,
)

test.skipIf(missing("sshfs"))("sshfs clients share one server", async () => {
  const sshd = await startSshd()
  onTestFinished(sshd.stop)
  const place = workplace()
  const env = { STORE_HOST: sshd.host, STORE_PATH: place.backing, PATH: sshOnPath(scratch(), sshd.sshConfig) }
  const store = join(root, "examples", "stores", "sshfs.json")
  const { code, result, stderr } = await place.run(["load", "--store", store, "--sandboxes", "3,1", ...SMALL], { env })
  expect(code, stderr).toBe(0)
  expectCurve(result.stores[0], [1, 3])
  place.expectNothingLeft()
})

test.skipIf(missing("bind"))("a store with one writer gets one store a sandbox, labelled so", async () => {
  const place = workplace()
  const file = place.storeFile(bindStore("single", { shared: false }))
  const { result } = await place.run(["load", "--store", file, "--sandboxes", "2", "--only", "read", ...SMALL])
  expect(result.stores[0].load).toMatchObject({
    shared_store: false,
    steps: [{ rows: { read: { status: "ok", efficiency: null } } }],
  })
  expect(codes(result.stores[0])).toContain("store-per-sandbox")
  place.expectNothingLeft()
})

/** Awaits `act` before each request for a measurement reaches the agent. */
function beforeBench(connection, act) {
  const open = (argv) => {
    const channel = connection.open(argv)
    const write = async (request, _, done) => {
      if (request.includes('"operation":"bench"')) await act()
      channel.input.write(request)
      done()
    }
    return { ...channel, input: new Writable({ write }) }
  }
  return { ...connection, open }
}

test("no sandbox starts before the last has reached the barrier, and creation keeps to its cap", async () => {
  const place = inWorkplace()
  const log = join(place.home, "log")
  const real = createProvider("local")
  let [creating, most] = [0, 0]
  const create = async (spec) => {
    most = Math.max(most, ++creating)
    const connection = await real.create(spec).finally(() => creating--)
    const late = async () => {
      await sleep(1500)
      appendFileSync(log, "late\n")
    }
    return spec.index === 2 ? beforeBench(connection, late) : connection
  }
  await load(
    { ...real, create },
    { sandboxes: [3], concurrency: 2, only: "create", creates: 1, commit: `echo timed >> ${log}` },
  )
  expect(readFileSync(log, "utf8")).toBe("late\ntimed\ntimed\ntimed\n")
  expect(most).toBe(2)
})

test("no sandbox cleans up while another is still timed", async () => {
  const place = workplace()
  const log = join(place.home, "log")
  const commit = `case $BENCH_SANDBOX in *-2) sleep 1.5; find "$BENCH_MOUNT" -name f0 | wc -l > ${log};; esac`
  await place.run(["load", "--sandboxes", "2", "--only", "create", "--creates", "1", "--commit", commit])
  expect(Number(readFileSync(log, "utf8"))).toBe(2)
})

test("a signal keeps the rows that were finished", async () => {
  const commit = '[ ! -e "$BENCH_MOUNT"/load-1/archil-bench/seq.bin ] || { echo in; sleep 600; }'
  const place = workplace()
  const running = place.start(["load", "--sandboxes", "1", ...SMALL, "--commit", commit])
  await running.waitForStderr(/^in$/m)
  running.child.kill("SIGINT")
  const { code, result } = await running.finished
  expect(code).toBe(130)
  expect(result.stores[0].load.steps[0].rows).toMatchObject({
    create: { status: "ok" },
    write: { status: "interrupted" },
  })
  place.expectNothingLeft()
})

test("a sandbox that dies is reported, gives no figure, and holds up neither the barrier nor the next count", async () => {
  const place = inWorkplace()
  const real = createProvider("local")
  const create = async (spec) => {
    const connection = await real.create(spec)
    return spec.index === 1 ? beforeBench(connection, connection.cut) : connection
  }
  const result = await load({ ...real, create }, { sandboxes: "2,3", only: "create", creates: 1 })
  expect(result.outcome).toBe("failed")
  expect(result.stores[0].load.steps.map(({ rows }) => rows.create)).toMatchObject([
    { status: "failed", error: { code: "SANDBOX_LOST", message: expect.stringMatching(/sandbox \d of 2/) } },
    { status: "ok" },
  ])
  place.expectNothingLeft()
})

test("more than 8 sandboxes that cost money need --yes", async () => {
  const place = inWorkplace()
  const billed = {
    ...createProvider("local"),
    billed: true,
    check: () => Promise.reject(new Error("reached the vendor")),
  }
  await expect(load(billed, { sandboxes: [9] })).rejects.toThrow("needs --yes")
  await expect(load(billed, { sandboxes: [9], yes: true })).rejects.toThrow("reached the vendor")
  expect(place.ledgers()).toEqual([])
})

test("--runs repeats each count, in the plan too, and without it a count runs once", async () => {
  const load = (...flags) => workplace().run(["load", "--sandboxes=1,2", "--only=create", ...SMALL, ...flags])
  const run = async (...flags) => (await load(...flags)).result
  const samples = ({ stores }) => stores[0].load.steps.map(({ rows }) => rows.create.samples?.length)
  const [once, twice] = [await run(), await run("--runs=2")]
  expect([once.settings.runs, samples(once)]).toEqual([1, [undefined, undefined]])
  expect([twice.settings.runs, samples(twice)]).toEqual([2, [2, 2]])
  expect(once.stores[0].load.flattens_at).toEqual({ create: null })
  const { plan } = JSON.parse((await load("--runs=2", "--dry-run")).stdout)
  expect(plan.sandboxes).toBe(twice.timings.sandbox_create.length)
})
