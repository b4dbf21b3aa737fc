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

type Done<T> = (error: Error | null, value?: T) => void

/** Untimed file operations that follow no final symlink, and are watched for stalls. */
export class Files {
  /**
   * Under these folders, the first quick calls of a run block the event loop. That saves two thread switches a call,
   * which are most of a session's overhead. No other call blocks.
   */
  localFolders: string[] = []
  /** The native engine removes trees. Without it, the portable remover does. */
  engine: Engine | undefined
  private blockingCalls = 0

  constructor(readonly calls: Calls) {}

  private quick<T>(syscall: string, path: string, blocking: () => T, start: (done: Done<T>) => void): Promise<T> {
    const mayBlock = this.blockingCalls < MOST_BLOCKING_CALLS && this.localFolders.some((one) => contains(one, path))
    if (!mayBlock) return this.inThread(syscall, path, start)
    this.blockingCalls += 1
    return this.calls.track(syscall, path, async () => blocking())
  }

  private inThread<T>(syscall: string, path: string, start: (done: Done<T>) => void): Promise<T> {
    return this.calls.track(syscall, path, promisify(start) as () => Promise<T>)
  }

  statfs(path: string): Promise<StatsFs> {
    return this.quick(
      "statfs",
      path,
      () => fs.statfsSync(path),
      (done) => fs.statfs(path, done),
    )
  }

  /** Returns a descriptor. */
  open(path: string, flags: number): Promise<number> {
    return this.quick(
      "open",
      path,
      () => fs.openSync(path, flags),
      (done) => fs.open(path, flags, done),
    )
  }

  close(path: string, fd: number): Promise<void> {
    return this.quick(
      "close",
      path,
      () => fs.closeSync(fd),
      (done) => fs.close(fd, done),
    )
  }

  lstat(path: string): Promise<Stats> {
    return this.quick(
      "lstat",
      path,
      () => fs.lstatSync(path),
      (done) => fs.lstat(path, done),
    )
  }

  realpath(path: string): Promise<string> {
    return this.quick(
      "realpath",
      path,
      () => fs.realpathSync.native(path),
      (done) => fs.realpath.native(path, done),
    )
  }

  list(path: string): Promise<Dirent[]> {
    const options = { withFileTypes: true } as const
    return this.quick(
      "readdir",
      path,
      () => fs.readdirSync(path, options),
      (done) => fs.readdir(path, options, done),
    )
  }

  /** Returns false if the name exists already. */
  async mkdir(path: string, mode = 0o777): Promise<boolean> {
    try {
      await this.quick<unknown>(
        "mkdir",
        path,
        () => fs.mkdirSync(path, mode),
        (done) => fs.mkdir(path, mode, done),
      )
      return true
    } catch (error) {
      if (hasCode(error, "EEXIST")) return false
      throw error
    }
  }

  async unlink(path: string): Promise<void> {
    await ifExists(
      onceReleased(() =>
        this.quick<void>(
          "unlink",
          path,
          () => fs.unlinkSync(path),
          (done) => fs.unlink(path, done),
        ),
      ),
    )
  }

  async rmdir(path: string): Promise<void> {
    await ifExists(
      this.quick<void>(
        "rmdir",
        path,
        () => fs.rmdirSync(path),
        (done) => fs.rmdir(path, done),
      ),
    )
  }

  /** Opens a file for `use` and closes it. An error at close counts. */
  async withFile<T>(path: string, flags: number, use: (file: OpenFile) => Promise<T>): Promise<T> {
    const open = (): Promise<number> => this.open(path, flags | O_NOFOLLOW)
    const fd = await (flags & O_NONBLOCK ? onceReleased(open) : open())
    const file: OpenFile = {
      read: async (buffer, position, enough = buffer.length) => {
        let filled = 0
        while (filled < enough) {
          const args = [fd, buffer, filled, buffer.length - filled, position + filled] as const
          const bytesRead = await this.quick<number>(
            "read",
            path,
            () => fs.readSync(...args),
            (done) => fs.read(...args, done),
          )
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
