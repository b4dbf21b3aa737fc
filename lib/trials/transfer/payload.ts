import { createCipheriv, randomBytes } from "node:crypto"

const ZEROS = Buffer.alloc(64 << 10)

/** Bytes that never repeat and cannot be compressed, made several times faster than they can be hashed. */
export function* freshBytes(size: number): Generator<Buffer> {
  const cipher = createCipheriv("aes-128-ctr", randomBytes(16), randomBytes(16))
  for (let left = size; left > 0; left -= ZEROS.length) yield cipher.update(ZEROS.subarray(0, left))
}
