import { join } from "node:path"
import { expect, test } from "vitest"
import { bin, root, scratch } from "../../../../support/cli.mjs"
import { consistencyOf } from "../../../../support/consistency.mjs"
import { forTest } from "../../../../support/mounts/for-test.mjs"
import { missing, startSshd } from "../../../../support/mounts/index.mjs"
import { sshOnPath } from "../../../../support/programs.mjs"
import { workplace } from "../../../../support/trial.mjs"

const example = (name) => join(root, "examples", "stores", `${name}.json`)

test.skipIf(missing("sshfs"))("sshfs", async () => {
  const [place, sshd] = [workplace(), await forTest(startSshd())]
  const env = { STORE_HOST: sshd.host, STORE_PATH: place.backing, PATH: sshOnPath(scratch(), sshd.sshConfig) }
  const { all } = await consistencyOf(place, example("sshfs"), ["--timeout=3"], { env })
  expect(all).toMatchObject({ list: "never", flock: "broken", fcntl: "broken", sqlite: "broken", random_ops: "holds" })
  expect(all.exclusive_create).toBe("holds")
})

test.skipIf(missing("sshfs"))("sshfs with long caches cuts a file of which it knows only the size", async () => {
  const [place, sshd] = [workplace(), await forTest(startSshd())]
  const options = "kernel_cache,attr_timeout=600,entry_timeout=600,dcache_timeout=600"
  const mount = `sshfs -F ${sshd.sshConfig} -o ${options} ${sshd.host}:${place.backing} "$BENCH_MOUNT"`
  const { changes, all } = await consistencyOf(place, { name: "cached", shared: true, mount }, ["--timeout=1"])
  expect(all).toMatchObject({ grow: "corrupt", overwrite: "never", handoff: "holds" })
  expect(changes.grow.detail).toContain("with only the file's size cached")
})

test.skipIf(missing("rclone"))("rclone", async () => {
  const place = workplace({ RCLONE_CONFIG: "/dev/null" })
  const { all } = await consistencyOf(place, example("rclone"), [], { env: { STORE_REMOTE: place.backing } })
  expect(all).toMatchObject({ list: "stale", exclusive_create: "broken", append: "broken", sqlite: "broken" })
})

test.skipIf(missing("nfs"))(
  "NFS 4.2",
  async () => {
    // The guest's /run is its own, and goes with it.
    const place = workplace({ FIXTURE_CACHE: join(root, ".cache"), NFS_TIMEOUT: "850" })
    // With cached names, whether a commit in rollback mode fails depends on timing, so it has no known answer.
    const options = "addr=127.0.0.1,vers=4.2,nosharecache,actimeo=3,lookupcache=none"
    const mount = `mount -t nfs4 -o ${options} 127.0.0.1:/ "$BENCH_MOUNT"`
    const store = { name: "nfs", shared: true, mount, unmount: 'umount "$BENCH_MOUNT"' }
    const program = [join(root, "test", "support", "mounts", "nfs.sh"), "env", "TMPDIR=/run", process.execPath, bin]
    const { all, checks, one_mount } = await consistencyOf(place, store, [], { program })
    expect(all).toMatchObject({ grow: "immediate", exclusive_create: "holds", flock: "holds", fcntl: "holds" })
    expect(all).toMatchObject({ append: "broken", inotify: "broken", random_ops: "holds", handoff: "holds" })
    expect([checks.sqlite.modes, one_mount]).toEqual([{ wal: "broken", rollback: "holds" }, false])
  },
  900_000,
)
