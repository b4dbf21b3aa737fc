import { randomBytes } from "node:crypto"
import { createReadStream, createWriteStream, promises as fs, ReadStream } from "node:fs"
import { dirname, join } from "node:path"
import type { Readable, Writable } from "node:stream"
import { finished } from "node:stream/promises"
import { formatValue, wholeNumber } from "../../options/values"
import { unlessAborted } from "../../process/abort"
import { Failure, hasCode, UsageError } from "../../result/failure"
import { formatBytes } from "../../result/units"
import type { FileLocation } from "../agent/files/requests"
import { Chunker, type Pieces } from "./chunker"
import { download } from "./download"
import { checkSize, namesIn } from "./limit"
import { StreamPool, type Transferred } from "./stream-pool"
import type { TransferTarget } from "./transport"
import { upload } from "./upload"

const LARGEST_READ_BYTES = 256 << 20

export interface TransferOptions {
  /** Default 6, and at most 16. */
  streams?: number
  signal?: AbortSignal
  /** Receives the number of bytes that have arrived so far. */
  onProgress?(bytes: number): void
}

export interface UploadOptions extends TransferOptions {
  /** The source's size in bytes. With it, a file that is too large or will not fit is refused before any of it is sent. */
  size?: number
}

/** Returns the size of a stream over a whole file, or null. Files under /proc wrongly report a size of 0. */
async function sizeOf(source: Pieces): Promise<number | null> {
  if (!(source instanceof ReadStream) || !source.path || source.bytesRead > 0 || source.readableEncoding) return null
  const { start, end } = source as { start?: number; end?: number }
  if (start || Number.isFinite(end)) return null
  const found = await fs.stat(source.path).catch(() => null)
  return found?.isFile() && found.size > 0 ? found.size : null
}

/** Settles once the stream has accepted the piece. */
function writeTo(destination: Writable, piece: Buffer): Promise<void> {
  return new Promise((resolve, reject) => destination.write(piece, (error) => (error ? reject(error) : resolve())))
}

/** The files under one folder of a sandbox. Paths are relative to `root`, and cannot lead out of it. */
export class SandboxFiles {
  constructor(
    private readonly sandbox: TransferTarget,
    readonly root: string,
  ) {}

  /** Makes folders as needed, and replaces a file that is there. */
  async write(path: string, data: string | Uint8Array, options: TransferOptions = {}): Promise<void> {
    if (typeof data !== "string" && !(data instanceof Uint8Array)) {
      throw new UsageError(`write takes text or bytes; got ${formatValue(data)}`)
    }
    await this.upload(path, [data], { ...options, size: Buffer.byteLength(data) })
  }

  /** Reads the file as UTF-8 text. */
  async read(path: string, options: TransferOptions = {}): Promise<string> {
    return (await this.readBytes(path, options)).toString()
  }

  async readBytes(path: string, options: TransferOptions = {}): Promise<Buffer> {
    const pieces: Buffer[] = []
    const accept = (size: number): void => {
      const message = `The file has ${formatBytes(size)}, too much to hold in memory. Use download.`
      if (size > LARGEST_READ_BYTES) throw new Failure({ code: "TOO_LARGE", message })
    }
    const deliver = async (piece: Buffer): Promise<void> => void pieces.push(piece)
    await this.transfer(path, options, (pool, location) => download(pool, { ...options, location, accept, deliver }))
    return Buffer.concat(pieces)
  }

  /** `from` is a stream, any iterable of bytes, or the path of a local file. The file appears only when it is complete. */
  async upload(path: string, from: Readable | Pieces | string, options: UploadOptions = {}): Promise<Transferred> {
    const pieces = typeof from === "string" ? createReadStream(from) : from instanceof Uint8Array ? [from] : from
    if (!(Symbol.asyncIterator in Object(pieces) || Symbol.iterator in Object(pieces))) {
      throw new UsageError(`upload takes a readable stream or the path of a local file; got ${formatValue(from)}`)
    }
    const stream = pieces as Partial<Readable>
    // An error before the first read would end the process. That read reports it.
    stream.on?.("error", () => undefined)
    const source = new Chunker(pieces)
    try {
      return await this.transfer(path, options, async (pool, location) => {
        const size = options.size ?? (await sizeOf(pieces))
        if (size !== null && !(Number.isInteger(size) && size >= 0)) {
          throw new UsageError(`size must be a number of bytes; got ${formatValue(size)}`)
        }
        checkSize(size ?? 0)
        return upload(pool, { ...options, location, source, size })
      })
    } catch (error) {
      stream.destroy?.()
      source.close()
      throw hasCode(error, "ENOSPC", "EDQUOT") && error instanceof Failure
        ? error.with(`There is no room for ${path} in the sandbox: free some, or use a larger disk.`)
        : error
    }
  }

  /** A stream is ended only if the file was complete, and destroyed otherwise. A local path gets only a complete file. */
  async download(path: string, to: Writable | string, options: TransferOptions = {}): Promise<Transferred> {
    if (typeof to === "string") return this.save(path, to, options)
    if (typeof to?.write !== "function") {
      throw new UsageError(`download takes a writable stream or a local path; got ${formatValue(to)}`)
    }
    const ended = finished(to, { readable: false })
    ended.catch(() => undefined)
    try {
      return await this.transfer(path, options, async (pool, location) => {
        ended.catch((error: unknown) => pool.fail(error))
        const deliver = (piece: Buffer): Promise<void> => writeTo(to, piece)
        const result = await download(pool, { ...options, location, accept: checkSize, deliver })
        // These two never finish.
        if (to === process.stdout || to === process.stderr) return result
        to.end()
        await unlessAborted(pool.signal, ended)
        return result
      })
    } catch (error) {
      to.destroy(error instanceof Error ? error : undefined)
      throw error
    }
  }

  private async save(path: string, to: string, options: TransferOptions): Promise<Transferred> {
    const part = join(dirname(to), `.archil-bench-${randomBytes(8).toString("hex")}.part`)
    await fs.writeFile(part, "", { flag: "wx" })
    try {
      const result = await this.download(path, createWriteStream(part, { flags: "r+" }), options)
      await fs.rename(part, to)
      return result
    } catch (error) {
      await fs.rm(part, { force: true })
      throw error
    }
  }

  private async transfer(
    path: string,
    { streams = 6, signal }: TransferOptions,
    work: (pool: StreamPool, location: FileLocation) => Promise<Transferred>,
  ): Promise<Transferred> {
    const location = { root: this.root, names: namesIn(path) }
    const pool = new StreamPool(this.sandbox, wholeNumber(16).parse("streams", streams), signal)
    try {
      return await work(pool, location)
    } finally {
      await pool.close()
    }
  }
}
