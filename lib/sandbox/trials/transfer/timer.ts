import { createCipheriv, randomBytes } from "node:crypto"
import { Writable } from "node:stream"
import { timed } from "../../../process/pauses"
import { Failure } from "../../../result/failure"
import { SMALL_FILE_BYTES } from "../../../result/metrics"
import { megabytesPerSecond } from "../../../result/units"
import { sha256Of } from "../../agent/files/frames"
import type { Mount } from "../../core/mount"
import { sh } from "../../core/shell"
import { SandboxFiles, type TransferOptions } from "../../transfer/files"
import { StreamPool, type Transferred } from "../../transfer/stream-pool"
import { commit } from "../steps"
import type { Trial } from "../trial"

interface Sample {
  value: number
  retries: number
}

export interface RoundTrip {
  upload: Sample
  download?: Sample
}

/** The sha256 of some bytes of a file. */
interface Excerpt {
  offset: number
  length: number
  sha256: string
}

const ZEROS = Buffer.alloc(64 << 10)
const SAMPLED_PIECES = 4

/**
 * Generates bytes that never repeat and cannot be compressed, several times faster than they can be hashed. Adds the
 * first piece, the last, and a few evenly spaced between them to `excerpts`.
 */
function* randomPieces(size: number, excerpts: Excerpt[]): Generator<Buffer> {
  const cipher = createCipheriv("aes-128-ctr", randomBytes(16), randomBytes(16))
  const stride = Math.ceil(size / ZEROS.length / SAMPLED_PIECES) * ZEROS.length
  for (let offset = 0; offset < size; offset += ZEROS.length) {
    const piece = cipher.update(ZEROS.subarray(0, size - offset))
    const { length } = piece
    if (offset % stride === 0 || offset + length === size) excerpts.push({ offset, length, sha256: sha256Of(piece) })
    yield piece
  }
}

function mismatch(): Failure {
  return new Failure({
    code: "SHA_MISMATCH",
    message: "The file that was read back differs from the one that was sent.",
  })
}

/** Timed round trips of files between this machine and one store. Every file has a new name and new bytes. */
export class TransferTimer {
  private readonly files: SandboxFiles
  private sent = 0

  constructor(
    private readonly trial: Trial,
    private readonly mount: Mount,
  ) {
    this.files = new SandboxFiles(mount.sandbox, `${mount.dir}/archil-bench/transfer`)
  }

  /** In MB/s. */
  async large(streams: number, run: number): Promise<RoundTrip> {
    const { settings, signal, progress } = this.trial
    const { size_bytes: size, runs, only } = settings
    const name = `large-${++this.sent}`
    const options = (verb: string): TransferOptions => {
      const phase = `${this.mount.store.name}: ${verb}, ${streams} at a time`
      return { streams, signal, onProgress: (done) => progress({ phase, run, runs, done, total: size, unit: "bytes" }) }
    }
    const trip = await this.guard(async () => {
      const excerpts: Excerpt[] = []
      const samples = await this.time(
        () => this.files.upload(name, randomPieces(size, excerpts), { ...options("upload"), size }),
        only.includes("download") ? (sink) => this.files.download(name, sink, options("download")) : null,
        (seconds) => megabytesPerSecond(size, seconds),
      )
      await this.checkStored(name, size, excerpts)
      return samples
    })
    // If the store forbids deleting, the file is removed together with the store.
    await this.mount.sandbox.must("remove the file", sh`rm -f ${`${this.files.root}/${name}`}; true`, { signal })
    return trip
  }

  /** In ms. With `check`, the file is also read back from the store afterwards. */
  small(check: boolean): Promise<RoundTrip> {
    const { signal } = this.trial
    const [name, data] = [`small-${++this.sent}`, randomBytes(SMALL_FILE_BYTES)]
    return this.guard(async () => {
      const samples = await this.time(
        () => this.files.upload(name, [data], { signal }),
        (sink) => this.files.download(name, sink, { signal }),
        (seconds) => seconds * 1000,
      )
      if (check) await this.checkStored(name, data.length, [{ offset: 0, length: data.length, sha256: sha256Of(data) }])
      return samples
    })
  }

  /** Times an upload with its commit, and then the download if there is one. */
  private async time(
    upload: () => Promise<Transferred>,
    download: ((sink: Writable) => Promise<Transferred>) | null,
    toValue: (seconds: number) => number,
  ): Promise<RoundTrip> {
    const toSample = ([{ retries }, seconds]: [Transferred, number]): Sample => ({ value: toValue(seconds), retries })
    const up = await timed(async () => {
      const uploaded = await upload()
      await commit(this.trial, this.mount)
      return uploaded
    })
    if (!download) return { upload: toSample(up) }
    const sink = new Writable({ write: (_piece, _encoding, done) => done() })
    const down = await timed(() => download(sink))
    if (down[0].sha256 !== up[0].sha256) throw mismatch()
    return { upload: toSample(up), download: toSample(down) }
  }

  /** Untimed. The checks inside a transfer may be served from the page cache, and an upload's check precedes the commit. */
  private async checkStored(name: string, size: number, excerpts: Excerpt[]): Promise<void> {
    const { root } = this.files
    const evict = sh`dd if=${`${root}/${name}`} iflag=nocache count=0 2>/dev/null; true`
    await this.mount.sandbox.must("evict the file", evict, { signal: this.trial.signal })
    await this.onOneStream(async ({ first, signal }) => {
      const { head: found } = await first.ask("open", { root, names: [name], inlineBytes: 0 }, signal)
      if (found.size !== size) throw mismatch()
      for (const { offset, length, sha256 } of excerpts) {
        const { head } = await first.ask("read", { path: found.path, offset, length }, signal)
        if (head.sha256 !== sha256) throw mismatch()
      }
    })
  }

  private guard<T>(work: () => Promise<T>): Promise<T> {
    return this.mount.guard(work, this.trial.signal)
  }

  private async onOneStream(work: (pool: StreamPool) => Promise<unknown>): Promise<void> {
    const pool = new StreamPool(this.mount.sandbox, 1, this.trial.signal)
    await work(pool).finally(() => pool.close())
  }
}
