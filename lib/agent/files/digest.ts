import { createHash } from "node:crypto"
import { Failure } from "../../result/failure"
import type { Payload } from "./frames"

export function sha256Of(payload: Payload): string {
  const hash = createHash("sha256")
  for (const piece of payload) hash.update(piece)
  return hash.digest("hex")
}

/** The sender repeats a chunk that fails with this code. */
export const CHUNK_DAMAGED = "CHUNK_DAMAGED"

export function checkChunk(payload: Payload, sha256: string): void {
  if (sha256Of(payload) !== sha256) {
    throw new Failure({ code: CHUNK_DAMAGED, message: "A chunk arrived with another sha256 than it left with." })
  }
}
