import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { connectionOver, createProvider, run } from "../../../../dist/sandbox.js"
import { HostMount } from "../../../../lib/sandbox/core/host-mount.ts"
import { localShell, shellOver } from "../../../../lib/sandbox/core/launcher.ts"
import { missing } from "../../../support/mounts/index.mjs"
import { workplace } from "../../../support/trial.mjs"

function mountAt(dir, ...source) {
  mkdirSync(dir, { recursive: true })
  execFileSync("mount", [...source, dir])
  onTestFinished(() => void spawnSync("umount", ["-l", dir]))
  return dir
}

const tmpfsAt = (dir) => mountAt(dir, "-t", "tmpfs", "tmpfs")

/** Linux reuses the ids of a namespace that has ended. Nesting every third command gives it other ids. */
function newNamespaceEachTime() {
  let count = 0
  return (argv) => ["unshare", "-m", ...(count++ % 3 === 0 ? ["unshare", "-m"] : []), ...argv]
}

describe.skipIf(missing("tmpfs"))("where each command has a mount namespace of its own", () => {
  test("a store that stays mounted is measured", async () => {
    const place = workplace()
    place.enter()
    const dir = tmpfsAt(join(place.home, "store"))
    const local = createProvider("local")
    const launch = newNamespaceEachTime()
    const provider = {
      ...local,
      host: { ...local.host, ...shellOver(launch) },
      create: async (spec) => ({ ...connectionOver(launch, (await local.create(spec)).home), node: process.execPath }),
    }
    const options = { only: ["create"], creates: 2, runs: 1, rounds: 2, spread: 0, settle: 0 }
    const result = await run(provider, { ...options, stores: [`dir:${dir}`] })
    expect(result.stores[0].measurements.create).toMatchObject({ status: "ok" })
    expect(result.left_behind).toEqual([])
    expect(readdirSync(dir)).toEqual([])
  })

  test("a store that is unmounted or replaced is reported", async () => {
    const dir = tmpfsAt(join(workplace().home, "store"))
    const mount = new HostMount(shellOver(newNamespaceEachTime()), dir)
    await mount.record()
    await mount.verify()
    await mount.verify()
    execFileSync("umount", [dir])
    await expect(mount.verify()).rejects.toMatchObject({ code: "MOUNT_CHANGED" })
    tmpfsAt(dir)
    await expect(mount.verify()).rejects.toMatchObject({ code: "MOUNT_CHANGED" })
  })
})

test.skipIf(missing("bind"))("in one namespace, a mount that differs only in its id is reported", async () => {
  const { home, backing } = workplace()
  const dir = mountAt(join(home, "store"), "--bind", backing)
  const mount = new HostMount(localShell, dir)
  await mount.record()
  await mount.verify()
  mountAt(dir, "--bind", backing)
  await expect(mount.verify()).rejects.toMatchObject({ code: "MOUNT_CHANGED" })
})
