import { execFileSync } from "node:child_process"
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { describe, expect, test, vi } from "vitest"
import { createProvider, run } from "../../../../dist/sandbox.js"
import { statuses } from "../../../support/measurements.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { bindStore, QUICK, workplace } from "../../../support/trial.mjs"

/** Every command that a whole run gives its store, in order. */
const STEPS = [
  ...["create", "mount", "mount", "unmount", "unmount", "mount", "unmount"],
  ...["mount", "checkpoint", "branch", "mount", "unmount", "unmount", "delete"],
].map((name, index) => [index + 1, name])

/** A store that, at its nth command, runs `before` it or `after` it. */
function storeWithHook(place, nth, { before = "true", after = "true" }) {
  const log = join(place.home, "steps")
  const trap = (step, command) => `echo ${step} >> ${log}; n=$(wc -l < ${log})
if [ $n = ${nth} ]; then ${before}; fi; ${command}; code=$?; if [ $n = ${nth} ]; then ${after}; fi; exit $code`
  const plain = bindStore("trapped")
  const file = place.storeFile({
    ...plain,
    ...Object.fromEntries(STEPS.map(([, step]) => [step, trap(step, plain[step])])),
  })
  return {
    args: ["run", "--store", file, ...QUICK],
    file,
    reached: () => readFileSync(log, "utf8").split("\n")[nth - 1],
  }
}

/** Starts a run and returns it once its nth command has done its work. That command then waits for `release`. */
async function startAndBlockAt(place, nth) {
  const gate = join(place.home, "gate")
  const store = storeWithHook(place, nth, { after: `touch ${gate}; while [ -e ${gate} ]; do sleep 0.05; done` })
  const running = place.start(store.args)
  await vi.waitUntil(() => existsSync(gate), { timeout: 100_000 })
  return { ...running, ...store, release: () => rmSync(gate) }
}

describe.skipIf(missing("bind"))("nothing is left behind", () => {
  test.each(STEPS)("when command %i, a %s, fails", async (nth, step) => {
    const place = workplace()
    const store = storeWithHook(place, nth, step.match(/unmount|delete/) ? { before: "exit 9" } : { after: "exit 9" })
    const { code, result } = await place.run(store.args)
    expect(store.reached()).toBe(step)
    // A clean-up step is tried again.
    expect(code).toBe(step.match(/unmount|delete/) ? 0 : 1)
    expect(result.left_behind).toEqual([])
    place.expectNothingLeft()
  })

  test.each(STEPS)("by teardown, after SIGKILL in command %i, a %s", async (nth, step) => {
    const place = workplace()
    const { child, finished, release, reached, file } = await startAndBlockAt(place, nth)
    child.kill("SIGKILL")
    await finished
    release()
    expect(reached()).toBe(step)
    rmSync(file)
    const { code, result } = await place.run(["teardown"])
    expect(code).toBe(0)
    expect(result.removed.map(({ kind }) => kind)).toContain("store")
    place.expectNothingLeft()
  })

  test("by teardown, which unmounts cleanly though the sandbox holds the bundle of another release", async () => {
    const place = workplace()
    const [started, unmounted] = ["started", "unmounted"].map((name) => join(place.home, name))
    const store = bindStore("old", { unmount: `umount -l "$BENCH_MOUNT" && touch ${unmounted}` })
    const exec = `touch ${started}; sleep 600`
    const { child, finished } = place.start(["run", "--store", place.storeFile(store), "--exec", exec])
    await vi.waitUntil(() => existsSync(started), { timeout: 100_000 })
    child.kill("SIGKILL")
    await finished
    const bundles = readdirSync(place.home, { recursive: true }).filter((name) => name.endsWith("/bench.mjs"))
    expect(bundles).toHaveLength(1)
    writeFileSync(join(place.home, bundles[0]), "JSON.parse(process.env.REQUEST_OF_ANOTHER_PROTOCOL)")
    const { code, result } = await place.run(["teardown"])
    expect([code, result.warnings, existsSync(unmounted)]).toEqual([0, [], true])
    place.expectNothingLeft()
  })

  test.each([
    ["SIGINT", 130, 2],
    ["SIGTERM", 143, 10],
  ])("after %s", async (signal, exitCode, nth) => {
    const place = workplace()
    const { child, finished, release, waitForStderr } = await startAndBlockAt(place, nth)
    child.kill(signal)
    await waitForStderr(/removing what was created/)
    release()
    const { code, result } = await finished
    expect(code).toBe(exitCode)
    expect(result).toMatchObject({ outcome: "interrupted", left_behind: [] })
    expect(statuses(result.stores[0])).toMatchObject({ provision: "ok", fork: "interrupted" })
    place.expectNothingLeft()
  })

  test("after a signal in the middle of a measurement", async () => {
    const place = workplace()
    const { code, result } = await place.signalMidway(["run", "--store", place.storeFile(bindStore("busy"))], "SIGINT")
    expect(code).toBe(130)
    expect(result.warnings).toEqual([])
    place.expectNothingLeft()
  })

  test.each(["SIGINT", "SIGKILL"])("after %s, when the create command has yet to make the store", async (signal) => {
    const place = workplace()
    const [gate, pid] = ["gate", "pid"].map((name) => join(place.home, name))
    const create = `echo $$ > ${pid}; touch ${gate}; while [ -e ${gate} ]; do sleep 0.05; done; ${bindStore("").create}`
    const { child, finished } = place.start([
      "run",
      "--store",
      place.storeFile(bindStore("slow", { create })),
      ...QUICK,
    ])
    await vi.waitUntil(() => existsSync(gate), { timeout: 100_000 })
    child.kill(signal)
    await finished
    if (signal === "SIGKILL") expect((await place.run(["teardown"])).code).toBe(0)
    rmSync(gate)
    await vi.waitUntil(() => !existsSync(`/proc/${Number(readFileSync(pid, "utf8"))}/cwd`), { timeout: 100_000 })
    place.expectNothingLeft()
  })

  test("a second signal leaves at once and says what is left", async () => {
    const place = workplace()
    const { child, finished, release, waitForStderr } = await startAndBlockAt(place, 2)
    child.kill("SIGINT")
    await waitForStderr(/removing what was created/)
    await new Promise((resolve) => setTimeout(resolve, 100))
    child.kill("SIGINT")
    const { code, result } = await finished
    release()
    expect(code).toBe(130)
    expect(result.left_behind.map(({ kind }) => kind)).toEqual(expect.arrayContaining(["store", "sandbox"]))
    expect((await place.run(["teardown"])).code).toBe(0)
    place.expectNothingLeft()
  })

  test("what cannot be deleted is in left_behind, skips nothing else, and stays in the ledger until it can be", async () => {
    const place = workplace()
    const broken = join(place.home, "broken")
    writeFileSync(broken, "")
    const stubborn = bindStore("stubborn", {
      delete: `[ ! -e ${broken} ] || { echo it is locked; exit 1; }; ${bindStore("").delete}`,
    })
    const stores = [bindStore("easy"), stubborn].flatMap((one) => ["--store", place.storeFile(one)])
    const { code, result, stderr } = await place.run(["run", ...stores, "--only", "create", "--settle", "0"])
    expect(code).toBe(1)
    expect(result.left_behind).toMatchObject([
      { kind: "store", error: { message: expect.stringContaining("it is locked") } },
    ])
    expect(stderr).toContain("archil-bench teardown")
    expect((await place.run(["teardown"])).code).toBe(1)
    rmSync(broken)
    expect((await place.run(["teardown"])).result.removed).toMatchObject([{ name: result.left_behind[0].name }])
    place.expectNothingLeft()
  })

  test("an unmount that hangs is given up on, and the mount goes with its sandbox", async () => {
    const place = workplace()
    const file = place.storeFile(bindStore("stuck", { unmount: "sleep 600" }))
    const { result } = await place.run(["run", "--store", file, "--only", "create", "--stall-timeout", "5"])
    expect(result).toMatchObject({ left_behind: [], warnings: [{ code: "unclean-unmount" }] })
    place.expectNothingLeft()
  })

  test("teardown runs a store's commands in the run's directory or not at all", async () => {
    const place = workplace()
    const [first, moved, other] = ["first", "moved", "other"].map((name) => join(place.home, name))
    for (const folder of [first, join(other, "scratch")]) mkdirSync(folder, { recursive: true })
    const file = place.storeFile({
      name: "relative",
      create: "mkdir scratch; sleep 600",
      mount: "true",
      delete: "rm -r scratch",
    })
    const { child, finished } = place.start(["run", "--store", file], { cwd: first })
    await vi.waitUntil(() => existsSync(join(first, "scratch")), { timeout: 100_000 })
    child.kill("SIGKILL")
    await finished
    renameSync(first, moved)
    expect((await place.run(["teardown"], { cwd: other })).result.left_behind[0].error.message).toContain("is gone")
    renameSync(moved, first)
    expect((await place.run(["teardown"], { cwd: other })).code).toBe(0)
    expect([first, other].map((folder) => existsSync(join(folder, "scratch")))).toEqual([false, true])
  })

  test("a dir: store that is only unmounted does not count as removed", async () => {
    const place = workplace()
    const point = join(place.home, "point")
    mkdirSync(point)
    const attach = () => execFileSync("mount", ["--bind", place.backing, point])
    attach()
    await place.signalMidway(["run", "--store", `dir:${point}`], "SIGKILL")
    execFileSync("umount", ["-l", point])
    expect((await place.run(["teardown"])).result.left_behind).toMatchObject([{ kind: "store" }])
    attach()
    const { code } = await place.run(["teardown"])
    execFileSync("umount", [point])
    expect(code).toBe(0)
    place.expectNothingLeft()
  })

  test("teardown never touches a run that is alive, or what no ledger names", async () => {
    const place = workplace()
    const lookalike = join(place.backing, "archil-bench-0123456789abcdef-store-1")
    mkdirSync(lookalike)
    const { finished, release } = await startAndBlockAt(place, 2)
    const { code, result } = await place.run(["teardown"])
    expect(code).toBe(0)
    expect(result).toMatchObject({ removed: [], warnings: [{ code: "still-running" }] })
    expect(place.mounts()).toHaveLength(1)
    release()
    expect((await finished).code).toBe(0)
    expect(existsSync(lookalike)).toBe(true)
  })

  test("teardown reads a ledger whose last line was cut short, and refuses one from another account", async () => {
    const place = workplace()
    const { child, finished, release } = await startAndBlockAt(place, 1)
    child.kill("SIGKILL")
    await finished
    release()
    const [ledger] = place.ledgers()
    appendFileSync(ledger, '\n{"add":{"kind":"sand')
    const text = readFileSync(ledger, "utf8")
    writeFileSync(ledger, text.replace('"scope":"the machine ', '"scope":"the other machine '))
    const refused = await place.run(["teardown"])
    expect(refused.code).toBe(1)
    expect(refused.result.left_behind).toMatchObject([{ error: { code: "OTHER_ACCOUNT" } }])
    writeFileSync(ledger, text)
    expect((await place.run(["teardown", "--dry-run"])).result.removed).toHaveLength(1)
    expect((await place.run(["teardown"])).result.removed).toHaveLength(1)
    place.expectNothingLeft()
  })
})

describe("a provider's own failure leaves nothing behind", () => {
  const failing = {
    "a create that made the sandbox all the same": (real) => ({
      create: (spec) => real.create(spec).then(() => Promise.reject(new Error("timed out"))),
    }),
    "an upload that damages the bundle": (real) => ({
      create: async (spec) => {
        const connection = await real.create(spec)
        return { ...connection, put: (path, data) => connection.put(path, data.subarray(1)) }
      },
    }),
    "a sandbox without Node": (real) => ({
      create: async (spec) => ({ ...(await real.create(spec)), node: "/no/node" }),
    }),
  }
  test.each([
    ["a create that made the sandbox all the same", "timed out"],
    ["an upload that damages the bundle", "another sha256"],
    ["a sandbox without Node", "The sandbox has no Node. Put Node 18 or later on its PATH."],
  ])("%s", async (name, message) => {
    const place = workplace()
    place.enter()
    const real = createProvider("local")
    const result = await run({ ...real, ...failing[name](real) }, { only: ["create"] })
    expect(result.outcome).toBe("failed")
    expect(result.stores[0].measurements.create.error.message).toContain(message)
    place.expectNothingLeft()
  })
})
