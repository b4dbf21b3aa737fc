/** What the tree loop must find. The arithmetic is that of native/loops/tree.cc. */
import { setImmediate as yieldToLoop } from "node:timers/promises"
import { contentOf, sourceFiles } from "./source"

export interface TreeDigest {
  files: number
  bytes: number
  /** Of every file's path and size. */
  sizes: number
  /** Of every file's path, size and content. */
  contents: number
}

const FNV_OFFSET = 2166136261
const FNV_PRIME = 16777619

function hashPath(path: string): number {
  return Buffer.from(`/${path}`).reduce((hash, byte) => Math.imul(hash ^ byte, FNV_PRIME), FNV_OFFSET)
}

function sumWords(content: Buffer): number {
  const whole = content.length - (content.length % 4)
  let sum = whole < content.length ? content.readUIntLE(whole, content.length - whole) : 0
  for (let at = 0; at < whole; at += 4) sum = (sum + content.readInt32LE(at)) | 0
  return sum
}

/** By count of files. */
const digests = new Map<number, TreeDigest>()

/** The digest of the branch `main`. */
export async function digestSource(count: number, signal: AbortSignal): Promise<TreeDigest> {
  const known = digests.get(count)
  if (known) return known
  const digest = { files: count, bytes: 0, sizes: 0, contents: 0 }
  for (const file of sourceFiles(count)) {
    const content = contentOf(file, "main")
    const weight = hashPath(file.path) | 1
    const size = Math.imul(content.length, FNV_PRIME) + 1
    digest.bytes += content.length
    digest.sizes = (digest.sizes + Math.imul(weight, size)) >>> 0
    digest.contents = (digest.contents + Math.imul(weight, size + sumWords(content))) >>> 0
    if (file.index % 1000 !== 999) continue
    await yieldToLoop()
    signal.throwIfAborted()
  }
  digests.set(count, digest)
  return digest
}
