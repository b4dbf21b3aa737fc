import { spawn } from "node:child_process"
import { once } from "node:events"
import { constants, existsSync } from "node:fs"
import * as fs from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest"
import * as fixtures from "../support/mounts/index.mjs"
import { mountsWithin } from "../support/mounts/mount-table.mjs"
import { anyCommandLineHas, run, until } from "../support/process.mjs"

const { missing } = fixtures
const MIB = 2 ** 20

let scratch
let started

// Every test also proves clean-up: its fixtures get a temporary folder of their own, which must end up empty.
beforeEach(async () => {
  scratch = await fs.realpath(await fs.mkdtemp(join(tmpdir(), "mounts-")))
  await fs.chmod(scratch, 0o755)
  vi.stubEnv("TMPDIR", scratch)
  started = []
})

afterEach(async () => {
  vi.unstubAllEnvs()
  for (const fixture of started.reverse()) await fixture.stop()
  if (started.length > 0) {
    expect(mountsWithin(scratch)).toEqual([])
    expect(anyCommandLineHas(scratch)).toBe(false)
  }
  expect(await fs.readdir(scratch)).toEqual([])
  await fs.rmdir(scratch)
})

async function use(starting) {
  started.push(await starting)
  return started.at(-1)
}

async function open(path, flags) {
  const handle = await fs.open(path, flags)
  onTestFinished(() => handle.close().catch(() => {}))
  return handle
}

const outcome = (promise) =>
  promise.then(
    () => "ok",
    (error) => error.code,
  )
const text = (path) => fs.readFile(path, "utf8")

async function timed(action) {
  const start = performance.now()
  await action()
  return performance.now() - start
}

describe.skipIf(missing("faultfs"))("faultfs", () => {
  async function faultFs(config) {
    const mount = await use(fixtures.mountFaultFs(config))
    return { ...mount, file: join(mount.dir, "file"), stored: join(mount.backing, "file") }
  }

  test("passes calls through, counts them, and caches no attributes", async () => {
    const { dir, file, stored, calls } = await faultFs({ fsname: "store,1" })
    await fs.writeFile(file, "one")
    await fs.symlink("file", join(dir, "soft"))
    await fs.link(file, join(dir, "hard"))
    await fs.appendFile(stored, "two")
    expect(await text(join(dir, "soft"))).toBe("onetwo")
    expect((await fs.readdir(dir)).sort()).toEqual(["file", "hard", "soft"])
    expect(await calls()).toMatchObject({ create: 1, write: 1, symlink: 1, link: 1, fsync: 0 })
    expect(mountsWithin(dir)).toMatchObject([{ type: "fuse.faultfs", source: "store,1" }])
  })

  test("an unlinked file stays readable, and locks conflict", async () => {
    const { dir, file } = await faultFs()
    await fs.writeFile(file, "one")
    await expect(run(["flock", file, "flock", "-n", "-E", "7", file, "true"])).rejects.toMatchObject({ code: 7 })
    const handle = await open(file, "r")
    await fs.unlink(file)
    expect(await fs.readdir(dir)).toEqual([])
    expect((await handle.read(Buffer.alloc(3), 0, 3, 0)).buffer.toString()).toBe("one")
  })

  test("fsyncDelayMs delays each fsync, and sixteen are served at once", async () => {
    const { dir, file, calls, configure } = await faultFs({ fsyncDelayMs: 20 })
    const handle = await open(file, "w")
    expect(await timed(() => handle.sync())).toBeGreaterThanOrEqual(20)
    await configure({ fsyncDelayMs: 600_000 })
    for (let i = 0; i < 16; i++) await fs.writeFile(join(dir, `${i}`), "")
    for (let i = 0; i < 16; i++) spawn("sync", [join(dir, `${i}`)], { stdio: "ignore" })
    await expect.poll(async () => (await calls()).fsync, { timeout: 30_000 }).toBe(17)
    await started[0].stop()
    await until("the callers to end", () => !anyCommandLineHas(dir))
  })

  test("bytesPerSecond is shared by readers and writers, and idling earns nothing", async () => {
    const { dir, file, stored } = await faultFs({ bytesPerSecond: 20 * MIB })
    await fs.writeFile(stored, Buffer.alloc(MIB))
    await new Promise((resolve) => setTimeout(resolve, 150))
    const both = () => Promise.all([fs.readFile(file), fs.writeFile(join(dir, "other"), Buffer.alloc(MIB))])
    expect(await timed(both)).toBeGreaterThanOrEqual(100)
  })

  test("a rule heeds op, match, after and times", async () => {
    const { dir } = await faultFs({ rules: [{ op: "mkdir", match: "a b", after: 1, times: 2, errno: "ENOSPC" }] })
    const seen = []
    for (const name of ["a b1", "other", "a b2", "a b3", "a b4"]) seen.push(await outcome(fs.mkdir(join(dir, name))))
    expect(seen).toEqual(["ok", "ok", "ENOSPC", "ENOSPC", "ok"])
  })

  test("errors arrive at close, or at every call, until the configuration is replaced", async () => {
    const { dir, file, configure } = await faultFs({ rules: [{ op: "flush", errno: "EIO" }] })
    await expect(fs.writeFile(file, "one")).rejects.toMatchObject({ code: "EIO", syscall: "close" })
    await configure({ rules: [{ op: "*", errno: "EACCES" }] })
    expect(await outcome(fs.stat(dir))).toBe("EACCES")
    await configure({})
    expect(await text(file)).toBe("one")
  })

  test("delayMs, ignore and corrupt", async () => {
    const { file, stored, configure } = await faultFs({
      rules: [
        { op: "create", delayMs: 30 },
        { op: "unlink", ignore: true },
      ],
    })
    expect(await timed(() => fs.writeFile(file, "one"))).toBeGreaterThanOrEqual(30)
    await fs.unlink(file)
    expect(await text(stored)).toBe("one")
    await configure({ rules: [{ op: "read", corrupt: true }] })
    expect([...(await fs.readFile(file))]).toEqual([0x90, 0x6e, 0x65])
    await configure({ rules: [{ op: "write", corrupt: true }] })
    await fs.writeFile(file, Buffer.from([1, 2]))
    expect([...(await fs.readFile(stored))]).toEqual([0xfe, 2])
  })

  test("short halves a transfer or caps it", async () => {
    const { file, calls } = await faultFs({
      directIo: true,
      rules: [
        { op: "write", short: true },
        { op: "read", short: 7 },
      ],
    })
    const handle = await open(file, "w+")
    // Node writes the remainder itself: 32, 16, 8, 4, 2, 1 and 1 bytes.
    await handle.write(Buffer.alloc(64))
    expect((await calls()).write).toBe(7)
    expect((await handle.read(Buffer.alloc(50), 0, 50, 0)).bytesRead).toBe(7)
  })

  test.each([
    ["a new configuration", (mount) => mount.configure({}), /^ok$/],
    ["stop", (mount) => mount.stop(), /^(ECONNABORTED|ENOTCONN)$/],
  ])("hang lasts until %s", async (_, release, expected) => {
    const mount = await faultFs({ rules: [{ op: "mkdir", hang: true }] })
    const hung = outcome(fs.mkdir(mount.file))
    await until("the call to arrive", async () => (await mount.calls()).mkdir === 1)
    expect(await Promise.race([hung, new Promise((resolve) => setTimeout(resolve, 100, "hung"))])).toBe("hung")
    await release(mount)
    expect(await hung).toMatch(expected)
  })

  test("refuseDirect refuses at open or at the transfer", async () => {
    const { file, configure } = await faultFs({ refuseDirect: "open" })
    const flags = constants.O_CREAT | constants.O_RDWR | constants.O_DIRECT
    expect(await outcome(open(file, flags))).toBe("EINVAL")
    await configure({ refuseDirect: "transfer" })
    expect(await outcome((await open(file, flags)).write(Buffer.alloc(4096)))).toBe("EINVAL")
    expect(await outcome(fs.writeFile(file, "buffered"))).toBe("ok")
  })

  test("objectStore refuses what an object store refuses", async () => {
    const { dir } = await faultFs({ objectStore: true })
    const [file, other] = [join(dir, "a/b/file"), join(dir, "other")]
    await fs.mkdir(join(dir, "a/b"), { recursive: true })
    const handle = await open(file, "w")
    await handle.write("one")
    expect(await outcome(handle.write("gap", 100))).toBe("EINVAL")
    await expect(run(["fallocate", "-l", "4096", other])).rejects.toThrow(/not supported/)
    await fs.unlink(other)
    await handle.sync()
    expect(await outcome(handle.write("late"))).toBe("EPERM")
    await handle.close()
    expect(await outcome(fs.writeFile(file, "again"))).toBe("EPERM")
    expect(await outcome(fs.rename(file, other))).toBe("ENOSYS")
    expect(await outcome(fs.symlink(file, other))).toBe("EPERM")
    expect(await outcome(fs.link(file, other))).toBe("EPERM")
    expect(await outcome(fs.chmod(file, 0o600))).toBe("EPERM")
    expect((await fs.statfs(dir)).bavail).toBeGreaterThan(2 ** 50)
    expect(await text(file)).toBe("one")
    await fs.unlink(file)
    expect(await fs.readdir(dir)).toEqual([])
  })

  test("reopenDelayMs refuses a just-closed file for a while", async () => {
    const { file, configure } = await faultFs({ reopenDelayMs: 600_000 })
    await fs.writeFile(file, "one")
    expect([await outcome(text(file)), await outcome(fs.unlink(file))]).toEqual(["EPERM", "EPERM"])
    await configure({ reopenDelayMs: 50 })
    await text(file)
    await expect.poll(() => outcome(fs.unlink(file)), { timeout: 30_000 }).toBe("ok")
  })

  test.each([
    [true, 1],
    [false, 2],
  ])("with keepCache %s, reading a file twice reaches the store %i times", async (keepCache, reads) => {
    const { file, stored, calls } = await faultFs({ keepCache })
    await fs.writeFile(stored, "one")
    await text(file)
    await text(file)
    expect((await calls()).read).toBe(reads)
  })

  test("allowOther lets another user in, and enforces permissions", async () => {
    const { dir, file, stored } = await faultFs({ allowOther: true })
    const touch = () => run(["touch", file], { uid: 65534, gid: 65534, cwd: "/" })
    await expect(touch()).rejects.toThrow(/Permission denied/)
    await fs.chmod(dir, 0o777)
    await touch()
    expect((await fs.stat(stored)).uid).toBe(65534)
  })

  test("kill leaves a dead mount", async () => {
    const { dir, kill, calls } = await faultFs()
    await kill()
    expect(await outcome(fs.readdir(dir))).toBe("ENOTCONN")
    await expect(calls()).rejects.toThrow(/has ended/)
  })

  test.each([
    [{ fsyncDelay: 5 }, /no key "fsyncDelay"/],
    [{ rules: [{ op: "close", errno: "EIO" }] }, /no operation "close"/],
    [{ rules: [{ op: "write", errno: "EWHAT" }] }, /cannot take errno/],
    [{ rules: [{ op: "write" }] }, /needs one of/],
  ])("refuses %j", async (config, message) => {
    await expect(faultFs(config)).rejects.toThrow(message)
  })
})

describe("mounts", () => {
  for (const [name, type, mount] of [
    ["tmpfs", "tmpfs", fixtures.mountTmpfs],
    ["ramfs", "ramfs", fixtures.mountRamfs],
    ["overlay", "overlay", fixtures.mountOverlay],
    ["bindfs", "fuse", fixtures.mountBindfs],
    ["rclone", "fuse.rclone", fixtures.mountRclone],
    ["s3fs", "fuse.s3fs", fixtures.mountS3fs],
  ]) {
    test.skipIf(missing(name))(`${name} stores a file`, async () => {
      const { dir } = await use(mount())
      await fs.writeFile(join(dir, "file"), "one")
      expect(await text(join(dir, "file"))).toBe("one")
      expect(mountsWithin(dir)[0].type).toContain(type)
    })
  }

  for (const type of ["ext4", "xfs", "btrfs"]) {
    test.skipIf(missing(type))(`loop ${type} gives its device back`, async () => {
      const { dir, image, stop } = await use(fixtures.mountLoop(type))
      expect(mountsWithin(dir)).toMatchObject([{ type }])
      const devices = () => run(["losetup", "--list"])
      expect(await devices()).toContain(image)
      await stop()
      await expect.poll(devices, { timeout: 30_000 }).not.toContain(image)
    })
  }

  test.skipIf(missing("tmpfs"))("tmpfs takes its limits", async () => {
    const small = await use(fixtures.mountTmpfs({ size: MIB, inodes: 2, noexec: true }))
    const file = join(small.dir, "file")
    expect(await outcome(fs.writeFile(file, Buffer.alloc(2 * MIB), { mode: 0o755 }))).toBe("ENOSPC")
    expect(await outcome(fs.mkdir(join(small.dir, "more")))).toBe("ENOSPC")
    expect(await outcome(fs.access(file, constants.X_OK))).toBe("EACCES")
    const readOnly = await use(fixtures.mountTmpfs({ readOnly: true }))
    expect(await outcome(fs.mkdir(join(readOnly.dir, "more")))).toBe("EROFS")
  })

  test.skipIf(missing("bind"))("stopping a bind mount keeps the source's files", async () => {
    const source = await use(fixtures.mountTmpfs())
    const { dir, stop } = await use(fixtures.mountBind(source.dir))
    await fs.writeFile(join(dir, "file"), "one")
    await stop()
    expect(await text(join(source.dir, "file"))).toBe("one")
  })

  test.skipIf(missing("tmpfs"))("stop refuses while something else is mounted beneath", async () => {
    const outer = await use(fixtures.mountTmpfs())
    vi.stubEnv("TMPDIR", outer.dir)
    const inner = await use(fixtures.mountTmpfs())
    await expect(outer.stop()).rejects.toThrow(`${inner.dir} is still mounted`)
  })

  test.skipIf(missing("sshfs"))("sshfs hangs while frozen, and stops even so", async () => {
    const { dir, backing, freeze, thaw } = await use(fixtures.mountSshfs())
    await freeze()
    const writing = outcome(fs.writeFile(join(dir, "file"), "one"))
    expect(await Promise.race([writing, new Promise((resolve) => setTimeout(resolve, 100, "hung"))])).toBe("hung")
    await thaw()
    expect(await writing).toBe("ok")
    expect(await text(join(backing, "file"))).toBe("one")
    await freeze()
  })

  test.skipIf(missing("sshfs"))("sshfs can be a round trip away", async () => {
    const { dir } = await use(fixtures.mountSshfs({ roundTripMs: 50 }))
    const began = performance.now()
    await fs.mkdir(join(dir, "folder"))
    expect(performance.now() - began).toBeGreaterThan(50)
  })
})

describe("sandboxes", () => {
  test.skipIf(missing("sshd"))("sshd logs in without a prompt", async () => {
    const { host, port, sshConfig } = await use(fixtures.startSshd())
    expect(await run(["ssh", "-F", sshConfig, host, "echo $SSH_CONNECTION"])).toContain(`127.0.0.1 ${port}`)
  })

  test.skipIf(missing("gvisor") || missing("tmpfs"))("gVisor keeps only what is written to a bind", async () => {
    const { dir } = await use(fixtures.mountTmpfs())
    const script = `echo one > ${dir}/file && echo two > ${scratch}/lost && dmesg`
    const { argv } = await use(fixtures.gvisorCommand(["sh", "-c", script], { binds: [dir] }))
    expect(await run(argv)).toContain("gVisor")
    expect(await text(join(dir, "file"))).toBe("one\n")
    expect(existsSync(join(scratch, "lost"))).toBe(false)
  })

  test.skipIf(missing("gvisor"))("stop ends a gVisor sandbox that is still running", async () => {
    const { argv, stop } = await use(fixtures.gvisorCommand(["sh", "-c", "echo up; sleep 600"]))
    const child = spawn(argv[0], argv.slice(1))
    const ended = once(child, "close")
    await once(child.stdout, "data")
    await stop()
    expect((await ended)[0]).not.toBe(0)
  })

  test.skipIf(missing("cgroup"))("a memory cgroup kills what exceeds it", async () => {
    const { wrap, stop } = await use(fixtures.memoryCgroup(64 * MIB))
    const fill = (bytes) => run(wrap([process.execPath, "-e", `Buffer.alloc(${bytes}, 1)`]))
    await fill(MIB)
    await expect(fill(256 * MIB)).rejects.toMatchObject({ signal: "SIGKILL" })
    await stop()
    await expect(fill(MIB)).rejects.toThrow(/cgroup\.procs/)
  })

  test.skipIf(missing("podman"))("podman runs, restarts and commits a container with a volume", async () => {
    const { image, env } = await use(fixtures.podmanImage())
    const podman = (...args) => run(["podman", ...args], { env: { ...process.env, ...env } })
    await podman("run", "-d", "--name", "box", "--memory", "256m", "-v", "data:/data", image, "sleep", "600")
    await podman(
      "exec",
      "box",
      "sh",
      "-c",
      "npm --version > /data/npm && node -p 'process.constrainedMemory()' > /limit",
    )
    await podman("stop", "--time", "0", "box")
    await podman("commit", "--quiet", "box", "localhost/fork")
    await podman("start", "box")
    expect(await podman("exec", "box", "cat", "/data/npm")).toMatch(/^\d+\.\d+/)
    expect(await podman("run", "--rm", "localhost/fork", "cat", "/limit")).toBe(`${256 * MIB}\n`)
  })
})

test("missing gives a reason, or throws when fixtures are required", () => {
  vi.stubEnv("PATH", scratch)
  vi.stubEnv("ARCHIL_BENCH_REQUIRE_FIXTURES", "")
  expect(missing("gvisor")).toMatch(/not on PATH|not root|not Linux/)
  vi.stubEnv("ARCHIL_BENCH_REQUIRE_FIXTURES", "1")
  expect(() => missing("gvisor")).toThrow(/cannot run/)
})
