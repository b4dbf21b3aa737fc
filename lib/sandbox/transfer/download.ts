import { createHash } from "node:crypto"
import { unlessAborted } from "../../process/abort"
import { Failure } from "../../result/failure"
import type { FileLocation } from "../agent/files/requests"
import { CHUNK_BYTES, type StreamPool, type Transferred } from "./stream-pool"

/** A destination may keep its buffers, so it gets copies. Small copies are garbage-collected sooner. */
const PIECE_BYTES = 64 << 10

export interface DownloadJob {
  location: FileLocation
  /** Throws if the file is not wanted at this size. */
  accept(size: number): void
  /** Receives the bytes in order, each after the sha256 of its chunk was checked. */
  deliver(piece: Buffer): Promise<void>
  onProgress?(bytes: number): void
}

function changed(): Failure {
  const message = "The file changed while it was read, or the store gives other bytes each time. Try again."
  return new Failure({ code: "SHA_MISMATCH", message })
}

export async function download(
  pool: StreamPool,
  { location, accept, deliver, onProgress }: DownloadJob,
): Promise<Transferred> {
  const { first, signal } = pool
  const opened = await first.ask("open", { ...location, inlineBytes: CHUNK_BYTES }, signal)
  const { path, size } = opened.head
  accept(size)
  const hash = createHash("sha256")
  const deliverChunk = async (payload: Uint8Array, offset: number): Promise<void> => {
    const length = Math.min(CHUNK_BYTES, size - offset)
    if (payload.length !== length) throw changed()
    hash.update(payload)
    for (let at = 0; at < length; at += PIECE_BYTES) {
      await unlessAborted(signal, deliver(Buffer.from(payload.subarray(at, at + PIECE_BYTES))))
    }
    onProgress?.(offset + length)
  }
  if (size <= CHUNK_BYTES) {
    await deliverChunk(opened.payload, 0)
    return { bytes: size, sha256: hash.digest("hex"), retries: pool.retries }
  }

  let next = 0
  let delivered: Promise<void> = Promise.resolve()
  await pool.each(async (stream) => {
    while (next < size) {
      const offset = next
      next += CHUNK_BYTES
      const fetching = stream.ask("read", { path, offset, length: Math.min(CHUNK_BYTES, size - offset) }, signal)
      // A stream takes no new chunk until its last is delivered, so a slow one cannot make the others pile up.
      delivered = Promise.all([fetching, delivered]).then(([{ payload }]) => deliverChunk(payload, offset))
      await delivered
    }
  })
  const sha256 = hash.digest("hex")
  if ((await first.ask("digest", { path }, signal)).head !== sha256) throw changed()
  return { bytes: size, sha256, retries: pool.retries }
}
