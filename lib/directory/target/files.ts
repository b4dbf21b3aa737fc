import fs, { constants, type Dirent, type Stats, type StatsFs } from "node:fs"
import { promisify } from "node:util"
import { retry } from "../../process/retry"
import { Failure, hasCode } from "../../result/failure"
import type { Engine } from "../engine/engine"
import type { Calls } from "./calls"
import { contains } from "./mount-table"

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants

/** Non-blocking, so that a FIFO under one of our names cannot hang the open. */
export const READ: number = O_RDONLY | O_NONBLOCK
export const CREATE: number = O_WRONLY | O_CREAT | O_EXCL

/** Linux's O_PATH, which Node does not name. It refers to a folder without sending an open to the store. */
export const O_PATH = 0o10000000

export interface OpenFile {
  /** Reads into `buffer` until it has `enough` bytes (default: it is full) or the file ends, and returns the count. */
  read(buffer: Uint8Array, position: number, enough?: number): Promise<number>
  write(data: string | Uint8Array, position?: number): Promise<void>
  sync(): Promise<void>
  stat(): Promise<Stats>
}

/** Returns null in place of ENOENT. */
export async function ifExists<T>(call: Promise<T>): Promise<T | null> {
  try {
    return await call
  } catch (error) {
    if (hasCode(error, "ENOENT")) return null
    throw error
  }
}

/** Object-store mounts refuse a file for a moment after it was closed, as FUSE releases it in the background. */
function onceReleased<T>(call: () => Promise<T>): Promise<T> {
  const when = (error: unknown): boolean => hasCode(error, "EPERM", "EBUSY")
  return call().catch((error: unknown) =>
    when(error) ? retry(call, { attempts: 8, delayMs: 10, when }) : Promise.reject(error),
  )
}

/** More blocking calls in one run could hold up the event loop. */
const MOST_BLOCKING_CALLS = 200

/** The calls that return at once on a local file system. `fs` has each with a callback, and with the suffix `Sync`. */
type QuickCall = "statfs" | "open" | "close" | "lstat" | "realpath" | "readdir" | "mkdir" | "unlink" | "rmdir" | "read"

type Done<T> = (error: Error | null, value?: T) => void

/** Node's own `realpath` makes an `lstat` for each part of the path, so the system's is used. */
function callFs(name: QuickCall | `${QuickCall}Sync`, ...args: unknown[]): unknown {
  return Reflect.apply(name === "realpath" || name === "realpathSync" ? fs[name].native : fs[name], fs, args)
}

/** Untimed file operations that follow no final symlink, and are watched for stalls. */
export class Files {
  /**
   * Under these folders, the first quick calls of a run block the event loop, which saves two thread switches each.
   * Without that, a call in a session takes 9.1 ms of the child's CPU time in place of 5.9 ms (1,000 interleaved calls
   * on tmpfs, on a busy machine), and its target in docs/benchmarks.md has no room for half as much again.
   */
  localFolders: string[] = []
  /** The native engine removes trees. Without it, the portable remover does. */
  engine: Engine | undefined
  private blockingCalls = 0

  constructor(readonly calls: Calls) {}

  private quick<T>(syscall: QuickCall, path: string, args: unknown[] = [path]): Promise<T> {
    const mayBlock = this.blockingCalls < MOST_BLOCKING_CALLS && this.localFolders.some((one) => contains(one, path))
    if (!mayBlock) return this.inThread(syscall, path, (done) => callFs(syscall, ...args, done))
    this.blockingCalls += 1
    return this.calls.track(syscall, path, async () => callFs(`${syscall}Sync`, ...args) as T)
  }

  private inThread<T>(syscall: string, path: string, start: (done: Done<T>) => void): Promise<T> {
    return this.calls.track(syscall, path, promisify(start) as () => Promise<T>)
  }

  statfs(path: string): Promise<StatsFs> {
    return this.quick("statfs", path)
  }

  /** Returns a descriptor. */
  open(path: string, flags: number): Promise<number> {
    return this.quick("open", path, [path, flags])
  }

  close(path: string, fd: number): Promise<void> {
    return this.quick("close", path, [fd])
  }

  lstat(path: string): Promise<Stats> {
    return this.quick("lstat", path)
  }

  realpath(path: string): Promise<string> {
    return this.quick("realpath", path)
  }

  list(path: string): Promise<Dirent[]> {
    return this.quick("readdir", path, [path, { withFileTypes: true }])
  }

  /** Returns false if the name exists already. */
  async mkdir(path: string, mode = 0o777): Promise<boolean> {
    try {
      await this.quick("mkdir", path, [path, mode])
      return true
    } catch (error) {
      if (hasCode(error, "EEXIST")) return false
      throw error
    }
  }

  symlink(target: string, path: string): Promise<void> {
    return this.calls.track("symlink", path, () => fs.promises.symlink(target, path))
  }

  async unlink(path: string): Promise<void> {
    await ifExists(onceReleased(() => this.quick("unlink", path)))
  }

  async rmdir(path: string): Promise<void> {
    await ifExists(this.quick("rmdir", path))
  }

  /** Opens a file for `use` and closes it. An error at close counts. */
  async withFile<T>(path: string, flags: number, use: (file: OpenFile) => Promise<T>): Promise<T> {
    const open = (): Promise<number> => this.open(path, flags | O_NOFOLLOW)
    const fd = await (flags & O_NONBLOCK ? onceReleased(open) : open())
    const file: OpenFile = {
      read: async (buffer, position, enough = buffer.length) => {
        let filled = 0
        while (filled < enough) {
          const args = [fd, buffer, filled, buffer.length - filled, position + filled]
          const bytesRead = await this.quick<number>("read", path, args)
          if (bytesRead === 0) break
          filled += bytesRead
        }
        return filled
      },
      write: async (data, position) => {
        const bytes = typeof data === "string" ? Buffer.from(data) : data
        for (let done = 0; done < bytes.length; ) {
          const at = position === undefined ? null : position + done
          const bytesWritten = await this.inThread<number>("write", path, (end) =>
            fs.write(fd, bytes, done, bytes.length - done, at, end),
          )
          if (bytesWritten === 0) throw new Failure({ code: "EIO", message: `write ${path}: the store took no bytes.` })
          done += bytesWritten
        }
      },
      sync: () => this.inThread("fsync", path, (done) => fs.fsync(fd, done)),
      stat: () => this.inThread("fstat", path, (done) => fs.fstat(fd, done)),
    }
    let value: T
    try {
      value = await use(file)
    } catch (error) {
      await this.close(path, fd).catch(() => undefined)
      throw error
    }
    await this.close(path, fd)
    return value
  }

  /** The first `limit` bytes of a regular file. */
  readStart(path: string, limit: number): Promise<Buffer> {
    return this.withFile(path, READ, async (file) => {
      if (!(await file.stat()).isFile()) {
        throw new Failure({ code: "NOT_A_FILE", path, message: `${path} is not a regular file. Move it away.` })
      }
      const buffer = Buffer.alloc(limit)
      return buffer.subarray(0, await file.read(buffer, 0))
    })
  }

  /** Creates, writes, fsyncs and closes a file that must not exist. */
  writeNew(path: string, data: string | Uint8Array): Promise<void> {
    return this.withFile(path, CREATE, async (file) => {
      await file.write(data)
      await file.sync()
    })
  }

  syncFolder(path: string): Promise<void> {
    return this.withFile(path, O_RDONLY, (folder) => folder.sync())
  }
}
