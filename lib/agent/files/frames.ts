import type { Readable, Writable } from "node:stream"
import { LINE_PREFIX } from "../protocol"

/** Starts the bundle as a server of file requests on its stdin and stdout. */
export const FILES_ARGUMENT = "--archil-bench-files"

/** Bytes in the pieces in which they arrived. Joining them would copy every byte once more. */
export type Payload = Uint8Array[]

export interface Frame<Head> {
  head: Head
  payload: Payload
}

export function lengthOf(payload: Payload): number {
  return payload.reduce((sum, piece) => sum + piece.length, 0)
}

/** A frame is a line of JSON and then the bytes that it announces. */
export function writeFrame<Head>(output: Writable, { head, payload }: Frame<Head>): void {
  output.write(`\n${LINE_PREFIX}${JSON.stringify({ head, bytes: lengthOf(payload) })}\n`)
  for (const piece of payload) output.write(piece)
}

/** Other lines, such as a login shell's greeting, are skipped. A frame that is cut short is never given. */
export async function* readFrames<Head>(input: Readable): AsyncGenerator<Frame<Head>, void> {
  let line: Buffer[] = []
  let open: (Frame<Head> & { missing: number }) | null = null
  for await (let rest of input as AsyncIterable<Buffer>) {
    while (rest.length > 0) {
      if (open) {
        const piece = rest.subarray(0, open.missing)
        open.payload.push(piece)
        open.missing -= piece.length
        rest = rest.subarray(piece.length)
      } else {
        const end = rest.indexOf("\n")
        line.push(end < 0 ? rest : rest.subarray(0, end))
        if (end < 0) break
        rest = rest.subarray(end + 1)
        const text = Buffer.concat(line).toString()
        line = []
        if (!text.startsWith(LINE_PREFIX)) continue
        const { head, bytes } = JSON.parse(text.slice(LINE_PREFIX.length)) as { head: Head; bytes: number }
        open = { head, payload: [], missing: bytes }
      }
      if (open.missing > 0) continue
      yield { head: open.head, payload: open.payload }
      open = null
    }
  }
}
