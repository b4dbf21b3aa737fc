import { randomBytes } from "node:crypto"
import { constants, promises as fs, watch } from "node:fs"
import { join, resolve } from "node:path"
import { poll } from "../../../process/retry"
import type { Capability } from "../../../result/directory-schema"
import { hasCode } from "../../../result/failure"
import type { Operation } from "../../engine/engine"
import { CREATE, ifExists, READ } from "../../target/files"
import { pollTask } from "../sampling/poll-task"
import { newSeed } from "../sampling/seed"
import type { Session } from "../sampling/session"

const { O_APPEND, O_TRUNC, O_WRONLY } = constants

const EVENT_LIMIT_MS = 2000
const COPIED_BYTES = 100_000

/** What a check works with: two unused paths in the probe's folder. */
export class CheckContext {
  readonly a: string
  readonly b: string

  constructor(
    readonly session: Session,
    readonly folder: string,
    id: string,
  ) {
    this.a = join(folder, `${id}-a`)
    this.b = join(folder, `${id}-b`)
  }

  call<T>(syscall: string, start: () => Promise<T>): Promise<T> {
    return this.session.files.calls.track(syscall, this.a, start)
  }

  write(path: string, text: string, flags = CREATE): Promise<void> {
    return this.session.files.withFile(path, flags, (file) => file.write(text))
  }

  /** An object store treats the two differently, and a folder that holds a file differently from an empty one. */
  async fileAndFolder(): Promise<string[]> {
    await this.write(this.a, "file")
    await this.session.files.mkdir(this.b)
    await this.write(join(this.b, "file"), "inside")
    return [this.a, this.b]
  }

  async holds(path: string, text: string | null): Promise<boolean> {
    return ((await ifExists(this.session.files.readStart(path, (text?.length ?? 0) + 1)))?.toString() ?? null) === text
  }
}

/** Each check looks at the effect, as several stores return success and do nothing. A refused call throws. */
export interface Check {
  /** What it means for real programs when this does not work. */
  impact: string
  run(context: CheckContext): Promise<boolean | Capability>
  /** Follows a `run` that worked. The timed rows do not need what it tries, so it never explains their failure. */
  further?: Check
}

async function askEngine({ session, a, b }: CheckContext, operation: Operation): Promise<true | Capability> {
  const task = session.engine.start({ kind: "check", operation, path: a, source: b })
  const { works, detail } = await pollTask(session, task)
  return works ? true : { works, detail }
}

function byEngine(operation: Operation, impact: string): Check {
  return { impact, run: (t) => askEngine(t, operation) }
}

/**
 * rclone without a cache sometimes loses the files of a renamed folder, so a repeat of the check may pass. It is no
 * outage if the file fails again after a plain file has worked.
 */
async function readMovedFile(t: CheckContext, path: string): Promise<boolean | Capability> {
  try {
    return await t.holds(path, "inside")
  } catch (error) {
    if (!hasCode(error, "EIO")) throw error
    await t.write(`${t.a}-plain`, "plain")
    await t.holds(`${t.a}-plain`, "plain")
    const again = await t.holds(path, "inside").catch((second: unknown) => second)
    if (!hasCode(again, "EIO")) throw error
    return { works: false, detail: "a file in the renamed folder gives EIO" }
  }
}

/** Debian's sshfs makes any link, but follows only those that lead down from their own folder. */
const followSymlinks: Check = {
  impact: "npx cannot start the programs in node_modules/.bin, and Python's virtual environments do not work.",
  run: async (t) => {
    const [file, inner] = [join(t.a, "file"), join(t.a, "inner")]
    await t.session.files.mkdir(t.a)
    await t.write(file, "target")
    await t.session.files.mkdir(inner)
    const links = [
      ["a target in its own folder", "file", join(t.a, "plain")],
      ["a target with ..", "../file", join(inner, "up")],
      ["an absolute target", resolve(file), join(inner, "absolute")],
    ] as const
    for (const [kind, target, link] of links) {
      await t.call("symlink", () => fs.symlink(target, link))
      const read = (): Promise<string> => fs.readFile(link, "utf8")
      const found = await t.call("open", read).catch((error: unknown) => {
        if (!hasCode(error, "EPERM", "EACCES", "ENOENT", "EINVAL", "ELOOP")) throw error
      })
      if (found !== "target") return { works: false, detail: `a link to ${kind} is made, but cannot be followed` }
    }
    return true
  },
}

export const CHECKS = {
  overwrite: {
    impact: "Editors and most build tools cannot save over a file, and git cannot write FETCH_HEAD twice.",
    run: async (t) => {
      await t.write(t.a, "old and longer")
      await t.write(t.a, "new", O_WRONLY | O_TRUNC)
      return t.holds(t.a, "new")
    },
  },
  append: {
    impact: "Logs cannot grow, and git cannot write its reflog, so commits fail.",
    run: async (t) => {
      await t.write(t.a, "one")
      await t.write(t.a, "two", O_WRONLY | O_APPEND)
      return t.holds(t.a, "onetwo")
    },
  },
  random_write: {
    impact: "SQLite cannot change a page in place, so it does not work here.",
    run: async (t) => {
      await t.write(t.a, "0123456789")
      await t.session.files.withFile(t.a, O_WRONLY, (file) => file.write("xx", 4))
      return t.holds(t.a, "0123xx6789")
    },
  },
  write_after_fsync: {
    impact: "SQLite and any other program with a log cannot go on writing after a commit.",
    run: async (t) => {
      await t.session.files.withFile(t.a, CREATE, async (file) => {
        await file.write("one")
        await file.sync()
        await file.write("two")
      })
      return t.holds(t.a, "onetwo")
    },
  },
  exclusive_create: {
    impact: "git's lock files do not exclude, so two git commands at once can damage a repository.",
    run: async (t) => {
      await t.write(t.a, "first")
      const refused = await t.write(t.a, "second").then(
        () => false,
        (error: unknown) => hasCode(error, "EEXIST") || Promise.reject(error),
      )
      return refused && t.holds(t.a, "first")
    },
  },
  rename: {
    impact: "git cannot store objects or move a branch, and npm cannot write files atomically.",
    run: async (t) => {
      await t.write(t.a, "moved")
      await t.call("rename", () => fs.rename(t.a, t.b))
      return (await t.holds(t.b, "moved")) && t.holds(t.a, null)
    },
  },
  rename_over: {
    impact: "git cannot update its index, and a save by write-then-rename fails.",
    run: async (t) => {
      await t.write(t.a, "new")
      await t.write(t.b, "old")
      await t.call("rename", () => fs.rename(t.a, t.b))
      return (await t.holds(t.b, "new")) && t.holds(t.a, null)
    },
  },
  rename_dir: {
    impact: "npm cannot update or replace an installed package, and git mv fails on folders.",
    run: async (t) => {
      await t.session.files.mkdir(t.a)
      await t.write(join(t.a, "file"), "inside")
      await t.call("rename", () => fs.rename(t.a, t.b))
      const found = await readMovedFile(t, join(t.b, "file"))
      if (found !== false) return found
      // rclone's write cache hides the file and uploads it later. It can be deleted only under its old name.
      await ifExists(t.call("rename", () => fs.rename(t.b, t.a)))
      return false
    },
  },
  symlink: {
    impact: "npm ci fails at node_modules/.bin unless it gets --no-bin-links, and git checks links out as plain files.",
    run: async (t) => {
      await t.call("symlink", () => fs.symlink("elsewhere", t.a))
      return (await t.call("readlink", () => fs.readlink(t.a))) === "elsewhere"
    },
    further: followSymlinks,
  },
  hardlink: {
    impact:
      "An older npm, such as 9.2, fails if its cache is here. pnpm must copy, and a local git clone may need --no-hardlinks.",
    run: async (t) => {
      await t.write(t.a, "shared")
      await t.call("link", () => fs.link(t.a, t.b))
      const [first, second] = [await t.session.files.lstat(t.a), await t.session.files.lstat(t.b)]
      // The first name's count may be cached from before the link.
      if (first.ino === second.ino && second.nlink === 2) return t.holds(t.b, "shared")
      return { works: false, detail: "the call succeeded, but the two names are not one inode with two links" }
    },
  },
  chmod: {
    impact: "npm cannot make a package's programs executable, and git cannot keep the executable bit.",
    run: async (t) => {
      for (const path of await t.fileAndFolder()) {
        for (const mode of [0o755, 0o700]) {
          await t.call("chmod", () => fs.chmod(path, mode))
          if (((await t.session.files.lstat(path)).mode & 0o777) !== mode) return false
        }
      }
      return true
    },
  },
  mtime: {
    impact: "tar and rsync cannot restore times, so make and other tools that compare them redo work.",
    run: async (t) => {
      for (const path of await t.fileAndFolder()) {
        await t.call("utimes", () => fs.utimes(path, 1e9, 1e9))
        if ((await t.session.files.lstat(path)).mtimeMs !== 1e12) return false
      }
      return true
    },
  },
  xattr: byEngine("xattr", "npm, git and SQLite do without; container layers and backup tools lose attributes."),
  flock: byEngine("flock", "Cargo, uv and flock(1) cannot keep two processes apart. npm and git use lock files."),
  fcntl_lock: byEngine("fcntl_lock", "SQLite cannot lock, so two processes can corrupt a database."),
  mmap: byEngine("mmap", "SQLite's WAL mode and LMDB do not work; SQLite's rollback journal does not need it."),
  fallocate: byEngine("fallocate", "Space cannot be reserved. npm, git and SQLite do without."),
  seek_data: byEngine(
    "seek_data",
    "cp and tar use it to skip holes. If it calls data a hole, they copy zeros and exit 0.",
  ),
  copy_range: {
    impact:
      "cp and Node's copyFile fall back if the call is refused. If it copies wrongly, they do too and report success.",
    run: async (t) => {
      const text = randomBytes(COPIED_BYTES / 2).toString("hex")
      await t.write(t.b, text)
      const copied = await askEngine(t, "copy_range")
      return copied === true ? t.holds(t.a, text) : copied
    },
  },
  direct: {
    impact: "--direct runs buffered, and so must databases that ask for O_DIRECT. npm, git and SQLite do without.",
    run: async ({ session, a }) => {
      if (session.environment.gvisor) return { works: false, detail: "gVisor accepts the flag and drops it" }
      const workers = [{ path: a, seed: newSeed(session.runId) }]
      const size = 65536
      const job = { kind: "write", workers, size, direct: true, commit: null, fillAhead: false } as const
      await pollTask(session, session.engine.start(job))
      const expected = Buffer.alloc(size)
      session.engine.fill(workers[0]?.seed as Buffer, 0, expected)
      return expected.equals(await session.files.readStart(a, size + 1))
    },
  },
  dir_fsync: {
    impact: "SQLite and git cannot make a new file's name durable, so a crash can lose a file that was fsynced.",
    run: async (t) => {
      await t.session.files.syncFolder(t.folder)
      return { works: true, detail: "the call succeeds; only a power cut shows its effect" }
    },
  },
  unlink_open: {
    impact: "SQLite's temporary files, and tools that delete a file while they read it, fail.",
    run: async (t) => {
      await t.write(t.a, "still here")
      return t.session.files.withFile(t.a, READ, async (file) => {
        await t.session.files.unlink(t.a)
        const buffer = Buffer.alloc(10)
        await file.read(buffer, 0)
        return buffer.toString() === "still here" && t.holds(t.a, null)
      })
    },
  },
  inotify: {
    impact: "Development servers, test watchers and editors do not notice a change unless they poll.",
    run: async (t) => {
      await t.session.files.mkdir(t.a)
      let heard = false
      const watcher = await t.call("inotify_add_watch", async () =>
        watch(t.a, () => {
          heard = true
        }),
      )
      try {
        watcher.on("error", () => undefined)
        await t.write(join(t.a, "file"), "new")
        return (await poll(() => heard, { intervalMs: 10, limitMs: EVENT_LIMIT_MS })) ?? false
      } finally {
        watcher.close()
      }
    },
  },
  case_sensitive: {
    impact: "Files whose names differ only in case collide, in a git checkout or an npm package.",
    run: async (t) => {
      await t.write(`${t.a}x`, "lower")
      return (await t.holds(`${t.a}X`, null)) || { works: false, detail: "a name is found in either case" }
    },
  },
} satisfies Record<string, Check>

export type CheckId = keyof typeof CHECKS
