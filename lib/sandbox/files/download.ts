import { createHash } from "node:crypto"
import { lengthOf, type Payload } from "../../agent/files/frames"
import { Failure } from "../../result/failure"
import { unlessAborted } from "../bounded"
import { CHUNK_BYTES, type Crew, type Transferred } from "./crew"
import type { Place } from "./path"

export interface DownloadJob {
  place: Place
  /** Throws if the file is not wanted at this size. */
  accept(size: number): void
  /** Gets the chunks in order, each after its sha256 was checked. */
  deliver(payload: Payload): Promise<void>
  onProgress?(bytes: number): void
}

function changed(): Failure {
  const message = "The file changed while it was read, or the store gives other bytes each time. Try again."
  return new Failure({ code: "SHA_MISMATCH", message })
}

export async function download(crew: Crew, { place, accept, deliver, onProgress }: DownloadJob): Promise<Transferred> {
  const { first, signal } = crew
  const opened = await first.ask("open", { ...place, most: CHUNK_BYTES }, signal)
  const { path, size } = opened.head
  accept(size)
  const hash = createHash("sha256")
  const pass = async (payload: Payload, offset: number): Promise<void> => {
    const length = Math.min(CHUNK_BYTES, size - offset)
    if (lengthOf(payload) !== length) throw changed()
    for (const piece of payload) hash.update(piece)
    await unlessAborted(signal, deliver(payload))
    onProgress?.(offset + length)
  }
  if (size <= CHUNK_BYTES) {
    await pass(opened.payload, 0)
    return { bytes: size, sha256: hash.digest("hex"), retries: crew.retries }
  }

  let next = 0
  let delivered: Promise<void> = Promise.resolve()
  await crew.each(async (link) => {
    while (next < size) {
      const offset = next
      next += CHUNK_BYTES
      const fetching = link.ask("read", { path, offset, length: Math.min(CHUNK_BYTES, size - offset) }, signal)
      // A stream takes no new chunk until its last is delivered, so a slow one cannot make the others pile up.
      delivered = Promise.all([fetching, delivered]).then(([{ payload }]) => pass(payload, offset))
      await delivered
    }
  })
  const sha256 = hash.digest("hex")
  if ((await first.ask("digest", { path }, signal)).head !== sha256) throw changed()
  return { bytes: size, sha256, retries: crew.retries }
}
