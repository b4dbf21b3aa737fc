import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { bin, codes } from "../../../support/cli.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { bindStore, QUICK, workplace } from "../../../support/trial.mjs"

const SMALL = ["--size", "64KiB", "--runs", "1"]
const COMMANDS = {
  run: ["run", ...QUICK],
  load: ["load", "--sandboxes", "1,2", "--size", "64KiB", "--creates", "1"],
  transfer: ["transfer", ...SMALL, "--rounds", "1", "--streams", "1"],
  durability: ["durability", "--records", "3", "--look-again", "0"],
  persistence: ["persistence", "--look-again", "0"],
}

/** A tmpfs in the workplace that the test may unmount or replace. */
function tmpfsIn({ home }) {
  const dir = join(home, "store")
  mkdirSync(dir)
  execFileSync("mount", ["-t", "tmpfs", "tmpfs", dir])
  onTestFinished(() => void spawnSync("umount", ["-l", dir]))
  return dir
}

describe.skipIf(missing("tmpfs")).each(Object.entries(COMMANDS))("%s", (_, args) => {
  test("stops at a dir: store that is unmounted, writes nothing beneath it and reports its folder", async () => {
    const place = workplace()
    const dir = tmpfsIn(place)
    const { code, result } = await place.run([...args, "--store", `dir:${dir}`, "--commit", `umount -l ${dir}; true`])
    expect(code).toBe(1)
    expect(result.error.code).toBe("MOUNT_CHANGED")
    const [{ measurements, extras, load, durability }] = result.stores
    const { provision, ...rows } = { ...measurements, ...extras }
    const all = [...Object.values(rows), ...(load?.steps.flatMap((step) => Object.values(step.rows)) ?? [])]
    expect(all.filter(({ status }) => status !== "failed")).toEqual([])
    expect(durability?.verdict ?? "inconclusive").toBe("inconclusive")
    expect(
      result.persistence?.matrix.filter((cell) => cell.state === "workspace" && cell.observed !== "not measured") ?? [],
    ).toEqual([])
    expect(readdirSync(dir)).toEqual([])
    expect(result.left_behind).toMatchObject([{ kind: "store", error: { code: "MOUNT_CHANGED" } }])
  })

  test("with --expect-fs writes nothing to a dir: store of another type", async () => {
    const place = workplace()
    const dir = tmpfsIn(place)
    // A write would end in another error.
    execFileSync("mount", ["-o", "remount,ro", dir])
    const { code, result } = await place.run([...args, "--store", `dir:${dir}`, "--expect-fs", "fuse"])
    expect([code, result.error.code, result.left_behind]).toEqual([1, "WRONG_FILE_SYSTEM", []])
    expect(place.ledgers()).toEqual([])
  })
})

describe.skipIf(missing("tmpfs"))("a folder that /etc/fstab has a mount for, with nothing mounted", () => {
  function withFstab(toArguments, name = "data") {
    const place = workplace()
    const [dir, fstab] = [name, "fstab"].map((one) => join(place.home, one))
    symlinkSync(".", join(place.home, "link"))
    mkdirSync(dir)
    writeFileSync(fstab, `server:/export ${dir} nfs4 nofail 0 0\n`)
    const inOwnNamespace = ["--mount", "sh", "-c", 'mount --bind "$0" /etc/fstab && exec "$@"', fstab]
    const argv = [...inOwnNamespace, process.execPath, bin, ...toArguments(dir, place), "--json"]
    const { status, stdout } = spawnSync("unshare", argv, { env: { ...process.env, ...place.env }, encoding: "utf8" })
    if (status !== 0) expect(readdirSync(dir)).toEqual([])
    return { status, result: JSON.parse(stdout) }
  }

  test("is not measured by choose, and no other store wins for that", () => {
    const { status, result } = withFstab((dir, { backing }) => ["choose", dir, backing, "--by=create", "--budget=60s"])
    expect([status, result.decision.verdict, result.decision.ruled_out]).toEqual([0, "undecided", []])
    expect(JSON.stringify(result.decision.unmeasured)).toContain("/etc/fstab has a mount at")
  }, 120_000)

  test("is measured by run only if --expect-fs names the disk beneath", () => {
    const run = (dir) => ["run", "--store", `dir:${dir}`, "--only=create", "--creates=1"]
    const { status, result } = withFstab(run)
    expect([status, result.error.code]).toEqual([1, "MOUNT_MISSING"])
    expect(withFstab(run, "link/data").result.error.code).toBe("MOUNT_MISSING")
    const [, type] = /this (\S+) disk/.exec(result.error.message)
    expect(withFstab((dir) => [...run(dir), "--expect-fs", type]).status).toBe(0)
  })

  test("is labelled in a directory's result", () => {
    expect(codes(withFstab((dir) => [dir, "--only=create", "--creates=1"]).result)).toContain("not-a-mount")
  })
})

describe.skipIf(missing("tmpfs"))("a store", () => {
  test("that is replaced between two steps by a new file system of its kind fails, and the next store goes on", async () => {
    const place = workplace()
    const swap = 'umount "$BENCH_MOUNT" && mount -t tmpfs tmpfs "$BENCH_MOUNT"'
    const swapped = bindStore("swapped", { mount: 'mount -t tmpfs tmpfs "$BENCH_MOUNT"', checkpoint: swap })
    const stores = [swapped, bindStore("steady")].flatMap((store) => ["--store", place.storeFile(store)])
    const { code, result } = await place.run(["run", ...stores, ...QUICK, "--only", "fork"])
    expect(code).toBe(1)
    expect(result.stores[0].measurements.fork.error.message).toMatch(/swapped .* is gone or was replaced/)
    expect(statuses(result.stores[1])).toEqual({ fork: "ok" })
    place.expectNothingLeft()
  })

  test("of dir: that is replaced is not taken for one whose folder was removed", async () => {
    const place = workplace()
    const dir = tmpfsIn(place)
    const swapper = bindStore("swapper", { create: `umount ${dir} && mount -t tmpfs tmpfs ${dir}` })
    const stores = ["--store", `dir:${dir}`, "--store", place.storeFile(swapper)]
    const { code, result } = await place.run(["run", ...stores, "--only", "provision", "--rounds", "2"])
    expect(code).toBe(1)
    expect(result.stores.map(statuses)).toEqual([{ provision: "failed" }, { provision: "ok" }])
    expect(result.left_behind).toMatchObject([{ error: { code: "MOUNT_CHANGED" } }])
    expect(readdirSync(dir)).toEqual([])
  })

  test("of the user's gets no folder if --expect-fs names another type, and is measured if it names its own", async () => {
    const place = workplace()
    const dir = tmpfsIn(place)
    const store = (options) => place.storeFile({ name: "mine", mount: `mount --bind ${options} ${dir} "$BENCH_MOUNT"` })
    const run = (file, type) =>
      place.run(["run", "--store", file, "--only", "create", "--creates", "1", "--expect-fs", type])
    const wrong = await run(store("-o ro"), "nfs4")
    expect([wrong.code, wrong.result.error.code, wrong.result.left_behind]).toEqual([1, "WRONG_FILE_SYSTEM", []])
    expect((await run(store(""), "tmpfs")).code).toBe(0)
    expect(readdirSync(dir)).toEqual([])
  })
})
