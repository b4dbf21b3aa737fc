import { spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, it } from "vitest"
import { codes, startCli } from "../../../support/cli.mjs"
import { left, SEQUENTIAL_FILES } from "../../../support/faults.mjs"
import { startInGvisor } from "../../../support/mounts/for-test.mjs"
import * as mounts from "../../../support/mounts/index.mjs"

const SIZE = 3 * 2 ** 20 + 123
const WRITE = ["--only", "create,write", "--size", String(SIZE), "--creates", "5"]

/** Debian's sshfs follows no link that is absolute or has `..`. */
const containsSymlinks = () => /contain_symlinks/.test(spawnSync("sshfs", ["--help"], { encoding: "utf8" }).stdout)

/** `lacks` is what is known of the store. `varies` depends on the kernel or on the client's version. */
const STORES = [
  { name: "tmpfs", mount: mounts.mountTmpfs, type: "tmpfs", cache: "memory-backed", varies: ["xattr", "direct"] },
  {
    name: "ramfs",
    mount: mounts.mountRamfs,
    type: "ramfs",
    cache: "memory-backed",
    lacks: ["xattr", "fallocate", "direct"],
  },
  { name: "ext4", mount: () => mounts.mountLoop("ext4"), type: "ext4" },
  { name: "xfs", mount: () => mounts.mountLoop("xfs"), type: "xfs" },
  { name: "overlay", mount: mounts.mountOverlay, type: "overlay" },
  { name: "bindfs", mount: mounts.mountBindfs, type: "fuse", varies: ["fallocate", "direct"] },
  {
    name: "sshfs",
    mount: mounts.mountSshfs,
    type: "fuse.sshfs",
    lacks: ["hardlink", "xattr", "fallocate", ...(containsSymlinks() ? ["symlink"] : [])],
  },
  {
    name: "rclone, cache off",
    needs: "rclone",
    mount: () => mounts.mountRclone({ cacheMode: "off" }),
    type: "fuse.rclone",
    lacks: ["append", "random_write", "symlink", "hardlink", "chmod", "xattr", "fallocate", "mmap"],
    varies: ["unlink_open", "rename_dir", "flock"],
  },
  {
    name: "rclone, cache full",
    needs: "rclone",
    mount: () => mounts.mountRclone({ cacheMode: "full" }),
    type: "fuse.rclone",
    lacks: ["symlink", "hardlink", "chmod", "xattr", "fallocate"],
    varies: ["unlink_open", "rename_dir"],
  },
  {
    name: "s3fs",
    mount: mounts.mountS3fs,
    type: "fuse.s3fs",
    lacks: ["hardlink", "chmod", "mtime", "fallocate"],
    varies: ["xattr"],
  },
  {
    name: "an object store",
    needs: "faultfs",
    mount: () => mounts.mountFaultFs({ objectStore: true, reopenDelayMs: 20 }),
    type: "fuse.faultfs",
    lacks: [
      ...["overwrite", "append", "random_write", "write_after_fsync", "rename", "rename_over", "rename_dir"],
      ...["symlink", "hardlink", "chmod", "xattr", "fallocate"],
    ],
    varies: ["flock", "mmap", "unlink_open"],
  },
  {
    name: "gvisor",
    mount: () => mounts.mountLoop("ext4"),
    type: "9p",
    cache: "unknown",
    lacks: ["direct"],
    varies: ["xattr", "copy_range"],
  },
]

for (const { name, needs = name, mount, type, cache = "evicted", lacks = [], varies = [] } of STORES) {
  describe.skipIf(mounts.missing(needs))(`on ${name}`, () => {
    let store
    let dir
    beforeAll(async () => {
      store = await mount()
      dir = join(store.dir, "data")
    })
    afterAll(() => store?.stop())

    const start = async (...args) =>
      name === "gvisor" ? startInGvisor([dir, ...args], [store.dir]) : startCli([dir, ...args])
    async function succeed(...args) {
      const { code, stderr, result } = await (await start(...args)).finished
      expect(code, stderr).toBe(0)
      expect(result).toMatchObject({ outcome: "completed", left_behind: [] })
      return result
    }

    it("write creates files, writes several runs and leaves the sequential file with its digest", async () => {
      const result = await succeed(...WRITE, "--runs", "2", "--engine", "native")
      expect(result.target).toMatchObject({ fs_type: type, mount_point: store.dir })
      expect(result.environment.gvisor).toBe(name === "gvisor")
      expect(result.create_4k_fsync_ms.n).toBe(5)
      expect(result.write_1gib_fsync_mb_s.runs).toHaveLength(2)
      expect(codes(result)).toContain("created-dir")
      expect(codes(result).includes("memory-backed")).toBe(cache === "memory-backed")
      expect(codes(result).includes("throwaway-overlay")).toBe(name === "overlay")
      expect(left(dir)).toEqual(SEQUENTIAL_FILES)
      const read = (file) => readFileSync(join(dir, "archil-bench", file))
      expect(createHash("sha256").update(read("seq.bin")).digest("hex")).toBe(read("seq.sha256").toString())
    })

    it(`read checks the file and reports the cache as ${cache}`, async () => {
      const result = await succeed("read")
      expect(result.measurements.read).toMatchObject({ status: "ok", sha_ok: true, size_bytes: SIZE, cache })
      expect(result.measurements.read.same_machine).toBe(name !== "gvisor")
    })

    it.each(["native", "js"])("a further run with --direct and the %s engine says what took effect", async (engine) => {
      const flags = ["--only=create,write,read", "--runs=1", "--direct", "--size", String(SIZE), "--engine", engine]
      const result = await succeed(...WRITE, ...flags)
      const { write, read } = result.measurements
      expect(result).toMatchObject({ engine, sha_ok: true })
      for (const one of [write, read]) expect(codes(one).includes("direct-unsupported")).toBe(!one.direct)
      if (!varies.includes("direct")) expect(result.settings.direct).toBe(!lacks.includes("direct"))
      expect(left(dir)).toEqual(SEQUENTIAL_FILES)
    })

    it("watch sees the marker that mark writes, and mark can replace it", async () => {
      const watcher = await start("watch")
      await watcher.waitForStderr(/ready/)
      await succeed("mark")
      const { code, result } = await watcher.finished
      expect(code).toBe(0)
      expect(result.visible_after_ms).toBeGreaterThanOrEqual(0)
      expect(codes(result)).not.toContain("marker-predates-watch")
      expect((await succeed("mark")).written_at_ms).toBeGreaterThan(result.measurements.visibility.written_at_ms)
    })

    it(`probe finds ${lacks.join(", ") || "nothing"} missing`, async () => {
      const { capabilities } = await succeed("probe")
      const gaps = Object.entries(capabilities).filter(([id, { works }]) => !works && !varies.includes(id))
      expect(Object.keys(capabilities)).toHaveLength(24)
      expect(gaps.map(([id]) => id).sort(), JSON.stringify(gaps.map(([id, { detail }]) => [id, detail]))).toEqual(
        [...lacks].sort(),
      )
      for (const [, gap] of gaps)
        expect(gap).toEqual({ works: false, detail: expect.any(String), impact: expect.any(String) })
    })

    it("clean removes it all", async () => {
      expect((await succeed("clean")).removed.sort()).toEqual([...SEQUENTIAL_FILES, "visible.txt"])
      expect(left(dir)).toEqual([])
    })
  })
}
