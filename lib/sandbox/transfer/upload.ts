import { randomBytes } from "node:crypto"
import { unlessAborted } from "../../process/abort"
import { timeoutSignal } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { formatCount } from "../../result/units"
import { sha256Of } from "../agent/files/frames"
import type { FileLocation } from "../agent/files/requests"
import type { Chunk, Chunker } from "./chunker"
import { CHUNK_BYTES, type StreamPool, type Transferred } from "./stream-pool"

const DISCARD_S = 5

export interface UploadJob {
  location: FileLocation
  source: Chunker
  /** The source's size in bytes, if it is known. */
  size: number | null
  onProgress?(bytes: number): void
}

function checkComplete({ source, size }: UploadJob): void {
  if (size === null || size === source.bytes) return
  const message = `The source gave ${formatCount(source.bytes)} bytes in place of ${formatCount(size)}.`
  throw new Failure({ code: "SIZE_MISMATCH", message })
}

async function sendChunks(pool: StreamPool, job: UploadJob, part: string, head: Chunk): Promise<void> {
  const { signal } = pool
  let arrived = 0
  await pool.each(async (stream) => {
    const buffer = stream === pool.first ? head.data : Buffer.allocUnsafe(CHUNK_BYTES)
    const next = (): Promise<Chunk> => unlessAborted(signal, job.source.next(buffer))
    for (let chunk = stream === pool.first ? head : await next(); chunk.data.length > 0; chunk = await next()) {
      const { offset, data } = chunk
      await stream.ask("write", { part, offset, sha256: sha256Of(data) }, signal, data)
      arrived += data.length
      job.onProgress?.(arrived)
    }
  })
}

export async function upload(pool: StreamPool, job: UploadJob): Promise<Transferred> {
  const { location, source, size } = job
  const { first, signal } = pool
  const head = await unlessAborted(signal, source.next(Buffer.allocUnsafe(CHUNK_BYTES)))
  if (head.data.length < CHUNK_BYTES) {
    checkComplete(job)
    const sha256 = source.sha256()
    await first.ask("store", { ...location, sha256 }, signal, head.data)
    job.onProgress?.(source.bytes)
    return { bytes: source.bytes, sha256, retries: pool.retries }
  }
  const { head: begun } = await first.ask("begin", { ...location, id: randomBytes(8).toString("hex"), size }, signal)
  try {
    await sendChunks(pool, job, begun.part, head)
    checkComplete(job)
    const sha256 = source.sha256()
    await first.ask("finish", { ...begun, sha256 }, signal)
    return { bytes: source.bytes, sha256, retries: pool.retries }
  } catch (error) {
    // If the sandbox cannot be reached, the partial file stays under its hidden name.
    await first.ask("discard", begun, timeoutSignal(DISCARD_S)).catch(() => undefined)
    throw error
  }
}
