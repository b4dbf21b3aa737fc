import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { scratch } from "../../../../support/cli.mjs"
import { bindfsStore, consistencyOf } from "../../../../support/consistency.mjs"
import { faultyStore } from "../../../../support/mounts/for-test.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { bindStore, workplace } from "../../../../support/trial.mjs"

describe.skipIf(missing("faultfs"))("a fault is an error, and no verdict", () => {
  test("a store that hangs", async () => {
    const store = await faultyStore({ rules: [{ op: "open", match: "append/file", after: 0, hang: true }] })
    const running = workplace().start(["consistency", "--store", store.dir, "--stall-timeout=8"])
    await running.waitForStderr(/removing/)
    await store.configure()
    const { code, result } = await running.finished
    const { checks, error } = result.stores[0].consistency
    expect([code, error.code, checks.flock.verdict, checks.append]).toEqual([1, "STEP_TIMEOUT", "holds", undefined])
  })

  test("a store that is full", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "write", match: "random_ops", errno: "ENOSPC" }] })
    const { code, result } = await workplace().run(["consistency", "--store", dir])
    expect([code, result.stores[0].consistency]).toMatchObject([1, { checks: {}, error: { code: "ENOSPC" } }])
    expect(result.stores[0].consistency.checks).toEqual({})
  })

  test.each([
    ["random_ops", { op: "write", errno: "EIO", after: 50 }],
    ["random_ops", { op: "write", errno: "EIO", match: "random_ops", after: 50, times: 1 }],
    ["grow", { op: "write", errno: "EROFS", match: "grow-1/", after: 1, times: 1 }],
  ])("an outage during %s: %j", async (id, rule) => {
    const { dir } = await faultyStore({ rules: [rule] })
    const { code, result } = await workplace().run(["consistency", "--store", dir])
    const { changes, checks, error } = result.stores[0].consistency
    expect([code, error.code, { ...changes, ...checks }[id]]).toEqual([1, rule.errno, undefined])
  })

  test.each([
    ["changes", "write", "EROFS"],
    ["changes", "read", "EIO"],
    ["exclusive_create", "create", "EROFS"],
    ["fcntl", "write", "EIO"],
    ["sqlite", "write", "EIO"],
    ["starting a sandbox for the reader", "read", "EIO"],
  ])("an outage from %s on, in which each %s gives %s", async (step, op, errno) => {
    const store = await faultyStore()
    const running = workplace().start(["consistency", "--store", store.dir, "--timeout=1", "--look-again=0"])
    await running.waitForStderr(new RegExp(`: ${step}`))
    await store.configure({ rules: [{ op, errno }] })
    const { code, result } = await running.finished
    const { changes, checks, error } = result.stores[0].consistency
    const bad = Object.values({ ...changes, ...checks }).filter(({ verdict }) => !/immediate|holds/.test(verdict))
    expect([code, error.code, bad]).toEqual([1, errno, []])
  })

  test("a mount that goes away", async () => {
    const place = workplace()
    const file = place.storeFile(bindStore("lost", { commit: 'umount -l "$BENCH_MOUNT"; true' }))
    const { code, result } = await place.run(["consistency", "--store", file, "--timeout=1"])
    const { changes, error } = result.stores[0].consistency
    expect([code, changes, error.code]).toEqual([1, {}, "NOT_MOUNTED"])
    place.expectNothingLeft()
  })
})

test.skipIf(missing("bind"))("a mount point whose name is not ASCII", async () => {
  const [place, dir] = [workplace(), join(scratch(), "données 数据 🙂")]
  mkdirSync(dir)
  const { all } = await consistencyOf(place, bindStore("é"), [], { env: { TMPDIR: dir } })
  expect(all).toMatchObject({ grow: "immediate", append: "holds", handoff: "holds" })
})

test("Ctrl-C leaves nothing", async () => {
  const place = workplace()
  const running = place.start(["consistency", "--store", place.backing])
  await running.waitForStderr(/: flock/)
  running.child.kill("SIGINT")
  const { code, result } = await running.finished
  expect([code, result.stores[0].consistency.error.code]).toEqual([130, "INTERRUPTED"])
  place.expectNothingLeft()
})

test("run adds the trial and the probe", async () => {
  const place = workplace()
  const { code, result, stderr } = await place.run(["run", "--only=create", "--creates=2", "--consistency", "--probe"])
  expect(code, stderr).toBe(0)
  expect(result.stores[0]).toMatchObject({
    consistency: { checks: { flock: { verdict: "holds" } } },
    capabilities: { hardlink: { works: true }, inotify: { works: true } },
  })
  place.expectNothingLeft()
})

test.skipIf(missing("bindfs"))("choose rules out a store that serves corrupt data", async () => {
  const [place, dir] = [workplace(), scratch()]
  const args = [place.storeFile(bindfsStore(3)), dir, "--exec=true", "--consistency", "--look-again=0", "--settle=0"]
  const { code, stdout, stderr } = await place.run(["choose", ...args, "--allow-volatile"])
  expect(code, stderr).toBe(0)
  expect(stdout.replace(/\s+/g, " ")).toMatch(/Ruled out: bindfs serves corrupt data.* sharing one mount corrupt/)
  place.expectNothingLeft()
})
