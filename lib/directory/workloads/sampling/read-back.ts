import { constants } from "node:fs"
import { retry } from "../../../process/retry"
import { Failure, hasCode } from "../../../result/failure"
import { CHUNK_BYTES } from "../../engine/engine"
import { alignedBuffer } from "../../engine/portable/buffer"
import { ifExists, READ } from "../../target/files"
import type { Session } from "./session"

/** Checks, outside the timing, that the store holds what a timed run wrote. */

export const BLOCK_BYTES = 4096

/** How long an object store may take to show a file that was just closed. */
const SETTLE_MS = 5000

/** Repeats `check` while it fails, for up to SETTLE_MS from its first failure. */
export function eventually({ mount, signal }: Session, check: () => Promise<void>): Promise<void> {
  const again = (): Promise<void> => mount.check().then(check)
  return check().catch(() => retry(again, { limitMs: SETTLE_MS, delayMs: 10, longestDelayMs: 500, signal }))
}

/** `count` of the numbers below `total`: the first, the last, and one from each equal stretch between, by `seed`. */
export function sampleIndexes(total: number, count: number, seed: number): number[] {
  if (total <= count) return Array.from({ length: total }, (_, index) => index)
  const stretch = (total - 2) / (count - 2)
  const inner = Array.from({ length: count - 2 }, (_, index) => {
    // Multiples of the golden ratio spread evenly over [0, 1).
    const position = ((seed * count + index + 1) * 0.6180339887) % 1
    return 1 + Math.floor((index + position) * stretch)
  })
  return [...new Set([0, ...inner, total - 1])]
}

export function sizeMismatch(path: string, expected: number, found: number | null): Failure {
  const message = `The store accepted ${expected} bytes for ${path} and now has ${found ?? "no file"}.`
  return new Failure({ code: "SIZE_MISMATCH", path, message, expected_bytes: expected, found_bytes: found })
}

export function dataMismatch(path: string, offset: number): Failure {
  const message = `The store accepted the data for ${path}, but returns other bytes from offset ${offset}.`
  return new Failure({ code: "DATA_MISMATCH", path, message })
}

export async function checkSize({ files }: Session, path: string, expected: number): Promise<void> {
  const found = (await ifExists(files.lstat(path)))?.size ?? null
  if (found !== expected) throw sizeMismatch(path, expected, found)
}

export interface Block {
  offset: number
  /** At most BLOCK_BYTES. */
  length: number
}

let buffer: Uint8Array | undefined

/**
 * Reads blocks of a file with O_DIRECT, so that the page cache neither answers for the store nor is filled by
 * read-ahead. Where the store refuses O_DIRECT, the reads are buffered. Calls must not overlap.
 */
export function readBlocks({ files }: Pick<Session, "files">, path: string, blocks: Block[]): Promise<Buffer[]> {
  const read = (flags: number): Promise<Buffer[]> =>
    files.withFile(path, flags, async (file) => {
      buffer ??= alignedBuffer(2 * BLOCK_BYTES)
      const found: Buffer[] = []
      for (const { offset, length } of blocks) {
        // A direct read must cover whole aligned blocks.
        const start = offset % BLOCK_BYTES
        const end = start + length
        const aligned = buffer.subarray(0, Math.ceil(end / BLOCK_BYTES) * BLOCK_BYTES)
        const count = await file.read(aligned, offset - start, end)
        found.push(Buffer.from(aligned.subarray(start, Math.min(count, end))))
      }
      return found
    })
  return read(READ | (constants.O_DIRECT ?? 0)).catch((error: unknown) =>
    hasCode(error, "EINVAL", "ENOTSUP", "EOPNOTSUPP") ? read(READ) : Promise.reject(error),
  )
}

/** Checks that a file holds `text` and nothing else. It is at most BLOCK_BYTES long. */
export async function checkText(session: Session, path: string, text: string): Promise<void> {
  const expected = Buffer.from(text)
  await checkSize(session, path, expected.length)
  const [found] = await readBlocks(session, path, [{ offset: 0, length: expected.length }])
  if (!found?.equals(expected)) throw dataMismatch(path, 0)
}

/** Compares blocks of a file with the seed's stream. The file starts at chunk `firstChunk` of that stream. */
export async function checkBlocks(
  session: Session,
  { path, seed }: { path: string; seed: Uint8Array },
  blocks: Block[],
  firstChunk = 0,
): Promise<void> {
  const found = await readBlocks(session, path, blocks)
  for (const [index, { offset, length }] of blocks.entries()) {
    const chunk = Buffer.alloc((offset % CHUNK_BYTES) + length)
    session.engine.fill(seed, firstChunk + Math.floor(offset / CHUNK_BYTES), chunk)
    if (!found[index]?.equals(chunk.subarray(-length))) throw dataMismatch(path, offset)
  }
}

/** Compares one block of a file with the start of a chunk of the seed's stream. */
export async function checkChunkStart(
  session: Session,
  { path, seed }: { path: string; seed: Uint8Array },
  block: Block,
  chunk: number,
): Promise<void> {
  const expected = Buffer.alloc(block.length)
  session.engine.fill(seed, chunk, expected)
  const [found] = await readBlocks(session, path, [block])
  if (!found?.equals(expected)) throw dataMismatch(path, block.offset)
}
