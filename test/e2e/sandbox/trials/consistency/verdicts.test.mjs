import { describe, expect, test } from "vitest"
import { scratch } from "../../../../support/cli.mjs"
import { bindfsStore, consistencyOf, verdictsOf } from "../../../../support/consistency.mjs"
import { faultyStore } from "../../../../support/mounts/for-test.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { lacks } from "../../../../support/need.mjs"
import { bindStore, workplace } from "../../../../support/trial.mjs"

const distinct = (results) => [...new Set(Object.values(verdictsOf(results)))]

describe.skipIf(lacks("sqlite3"))("consistency", () => {
  test("a plain directory passes everything, which shows nothing about two machines", async () => {
    const { changes, checks, one_mount, summary } = await consistencyOf(workplace(), scratch())
    expect([distinct(changes), distinct(checks), one_mount]).toEqual([["immediate"], ["holds"], true])
    expect(Object.values(checks).every(({ tries }) => tries >= 4)).toBe(true)
    expect(checks.random_ops.detail).toMatch(/with \d+ mapped writes/)
    expect(summary).toContain("shows nothing about two machines")
  })

  test.skipIf(missing("bindfs"))("two clients with 2 s caches serve old and cut data, and share no lock", async () => {
    const { all, changes, checks, one_mount, summary } = await consistencyOf(workplace(), bindfsStore(2))
    expect(all).toMatchObject({
      grow: "corrupt",
      flock: "broken",
      fcntl: "broken",
      inotify: "broken",
      sqlite: "broken",
    })
    expect(changes.grow.detail).toBe('read 1,500 × "new\\n" after 1,500 × "old\\n" became 2,500 × "new\\n"')
    expect(changes.grow.lag_ms).toBeGreaterThan(0)
    expect([checks.flock.detail, one_mount]).toEqual(["both clients held the lock", false])
    expect(checks.inotify.detail).toContain("hears its own")
    expect(summary).toMatch(/Do not share a SQLite database.* a git checkout/)
  })

  test.skipIf(missing("bindfs"))("two clients that cache nothing and forward locks", async () => {
    const store = bindfsStore(0, "--multithreaded --enable-lock-forwarding")
    const { changes, all } = await consistencyOf(workplace(), store)
    expect(distinct(changes)).toEqual(["immediate"])
    expect(all).toMatchObject({ exclusive_create: "holds", flock: "holds", fcntl: "holds" })
  })

  test.skipIf(missing("bind"))("a store that gives each sandbox a copy, and keeps the last one", async () => {
    const [data, copy] = ["data", "$BENCH_SANDBOX"].map((name) => `"$BACKING/$BENCH_STORE/${name}"`)
    const store = bindStore("copies", {
      mount: `cp -a ${data} ${copy} && mount --bind ${copy} "$BENCH_MOUNT"`,
      commit: `cp -a "$BENCH_MOUNT/." ${data} || true`,
    })
    const { changes, checks, all } = await consistencyOf(workplace(), store, ["--timeout=1"])
    expect([distinct(changes), changes.grow.lag_ms]).toEqual([["never"], null])
    expect(all).toMatchObject({ exclusive_create: "broken", append: "broken", sqlite: "broken", random_ops: "holds" })
    expect(checks.append.detail).toBe("104 of 208 records were lost or torn")
    expect(checks.sqlite.detail).toMatch(/both clients held the write lock, and 1 of 2 committed rows were lost/)
  })

  test.skipIf(missing("faultfs"))("a call that an object store refuses is unsupported", async () => {
    const { all } = await consistencyOf(workplace(), (await faultyStore({ objectStore: true })).dir)
    for (const id of ["overwrite", "replace", "append", "sqlite", "random_ops", "handoff"])
      expect(all[id], id).toBe("unsupported")
    expect(all.list).toBe("immediate")
  })

  test.skipIf(missing("faultfs"))("random_ops gives the same first wrong step for the same seed", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "truncate", match: "random_ops", ignore: true }] })
    const store = { name: "one", mount: `mount --bind ${dir} "$BENCH_MOUNT"`, unmount: 'umount "$BENCH_MOUNT"' }
    const found = async (seed) => (await consistencyOf(workplace(), store, [`--seed=${seed}`])).checks.random_ops
    const first = await found(7)
    expect(first).toEqual({ verdict: "broken", detail: expect.stringMatching(/^seed 7, step \d+: a read/) })
    expect(await found(7)).toEqual(first)
  })

  test.skipIf(missing("faultfs"))("a store that gives EIO for one kind of call gets its verdict", async () => {
    const { dir } = await faultyStore({ rules: ["flock", "rename"].map((op) => ({ op, errno: "EIO" })) })
    const { all } = await consistencyOf(workplace(), dir)
    expect(all).toMatchObject({ flock: "broken", replace: "unsupported", fcntl: "holds", grow: "immediate" })
  })

  test.skipIf(missing("faultfs")).for([
    ["rename", "EIO", 3, true],
    ["unlink", "EROFS", 1, true],
    ["rename", "EROFS", 1, false],
  ])("%s that gives %s after %i calls is an outage (shared: %s)", async ([op, errno, after, shared]) => {
    const { dir } = await faultyStore({ rules: [{ op, errno, after }] })
    const place = workplace()
    const store = { name: "one", shared, mount: `mount --bind ${dir} "$BENCH_MOUNT"`, unmount: 'umount "$BENCH_MOUNT"' }
    const { code, result } = await place.run(["consistency", "--store", place.storeFile(store)])
    const { changes, checks, error } = result.stores[0].consistency
    expect([code, error]).toMatchObject([1, { code: errno, syscall: op }])
    expect(checks.handoff).toBeUndefined()
    if (shared) expect(changes).toEqual({})
  })

  test.skipIf(missing("faultfs")).for([
    ["exclusive_create", { op: "create", match: "forced-1" }],
    ["flock", { op: "flock" }],
    ["append", { op: "write", match: "append/file", after: 3 }],
    ["inotify", { op: "create", match: "inotify/new-1" }],
    ["sqlite", { op: "write", match: "rollback.db-journal", after: 20 }],
    ["sqlite", { op: "create", match: "rollback.db-journal", after: 3 }],
    ["sqlite", { op: "write", match: "wal.db" }],
  ])("one EIO within %s gives that check no verdict", async ([check, rule]) => {
    const { dir } = await faultyStore({ rules: [{ ...rule, errno: "EIO", times: 1 }] })
    const { code, result } = await workplace().run(["consistency", "--store", `dir:${dir}`])
    const { checks, error } = result.stores[0].consistency
    expect([code, checks[check], error?.code]).toEqual([1, undefined, "EIO"])
    expect(error.message).toContain("did not come again")
  })

  test.skipIf(missing("faultfs"))("one EIO in the read-back is no verdict, even with --look-again=0", async () => {
    // Each of the two writers opens the file once.
    const { dir } = await faultyStore({
      rules: [{ op: "open", match: "append/file", after: 2, times: 1, errno: "EIO" }],
    })
    expect((await consistencyOf(workplace(), dir, ["--look-again=0"])).all.append).toBe("holds")
  })

  /** The first mount is plain, and the later ones have `options`. */
  const laterMounts = (options, shared) => ({
    name: "later",
    shared,
    create: 'mkdir "$BACKING/$BENCH_STORE" "$BACKING/$BENCH_STORE/data"',
    mount: `cd "$BACKING/$BENCH_STORE"; mkdir first 2>/dev/null || o="${options}"; bindfs $o "$PWD/data" "$BENCH_MOUNT"`,
    delete: 'rm -rf "$BACKING/$BENCH_STORE"',
  })

  test.skipIf(missing("bindfs"))("handoff is broken if a later sandbox may not rename or delete", async () => {
    const { checks, summary } = await consistencyOf(workplace(), laterMounts("--rename-deny --delete-deny", false))
    expect(checks.handoff.verdict).toBe("broken")
    expect(checks.handoff.detail).toMatch(/failed to rename \(rename gave EPERM\), delete \(unlink gave EPERM\)$/)
    expect(summary).toContain("A later sandbox cannot take over")
  })

  test.skipIf(missing("bindfs"))("handoff holds on a store that one sandbox mounts at a time", async () => {
    const { all, summary } = await consistencyOf(workplace(), laterMounts("", false))
    expect(Object.keys(all).filter((id) => all[id] === "holds")).toEqual(["random_ops", "handoff"])
    expect(summary).toContain("Sharing could not be tested")
  })

  test("a store with one client gets only random_ops", async () => {
    const { all, summary } = await consistencyOf(workplace(), "disk")
    expect(Object.keys(all).filter((id) => all[id] !== "unsupported")).toEqual(["random_ops"])
    expect(summary).toContain("Sharing could not be tested")
  })
})
