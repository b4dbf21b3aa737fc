import { createHash, randomBytes } from "node:crypto"
import { promises as fs, type Stats } from "node:fs"
import type { FileHandle } from "node:fs/promises"
import { dirname, join } from "node:path"
import { ifExists } from "../../../directory/target/files"
import { contains } from "../../../directory/target/mount-table"
import { watchForPauses } from "../../../process/pauses"
import { Failure, hasCode, toFailure } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import { formatCount } from "../../../result/units"
import { checkChunk, type Frame, NO_BYTES, sha256Of } from "./frames"

/**
 * The real path that `names` lead to from `root`. Each component is checked before the next is created, so that
 * nothing is created behind a symlink that leads out of `root`.
 */
async function resolveInside(root: string, names: string[], makeFolders: boolean): Promise<string> {
  if (makeFolders) await fs.mkdir(root, { recursive: true })
  const top = await fs.realpath(root)
  let path = top
  for (const [index, name] of names.entries()) {
    path = join(path, name)
    const found = await ifExists(fs.lstat(path))
    if (found?.isSymbolicLink()) {
      const real = await ifExists(fs.realpath(path))
      if (real === null || !contains(top, real)) {
        const message = `${names.slice(0, index + 1).join("/")} is a symlink that leads ${real === null ? "nowhere" : "out of the sandbox's root"}.`
        throw new Failure({ code: "OUTSIDE_ROOT", message })
      }
      path = real
    } else if (!found && makeFolders && index < names.length - 1) {
      await fs.mkdir(path).catch((error: unknown) => {
        // Another transfer may be making the same folder.
        if (!hasCode(error, "EEXIST")) throw error
      })
    }
  }
  return path
}

/** A file, as the components of its path under a root folder. */
export interface FileLocation {
  root: string
  names: string[]
}

/** An upload is written to `part`, and renamed to `path` once it is complete. */
export interface Upload {
  part: string
  path: string
}

const EMPTY_ANSWER: Frame<null> = { head: null, payload: NO_BYTES }

let readBuffer: Buffer | undefined

/** For a process that sends each answer before it reads the next request. New buffers wait long for the collector. */
export function reuseReadBuffer(): void {
  readBuffer = Buffer.alloc(0)
}

async function withFile<T>(path: string, flags: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await fs.open(path, flags)
  try {
    return await use(file)
  } finally {
    await file.close()
  }
}

/** Opening a FIFO or a device could block for ever. */
function requireFile(found: Stats | null, { names }: FileLocation): void {
  if (found && !found.isFile()) throw new Failure({ code: "NOT_A_FILE", message: `${names.join("/")} is not a file.` })
}

async function readAt(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  if (readBuffer && readBuffer.length < length) readBuffer = Buffer.allocUnsafe(length)
  const buffer = readBuffer ?? Buffer.allocUnsafe(length)
  let filled = 0
  while (filled < length) {
    const { bytesRead } = await file.read(buffer, filled, length - filled, offset + filled)
    if (bytesRead === 0) break
    filled += bytesRead
  }
  return buffer.subarray(0, filled)
}

async function writeAt(file: FileHandle, offset: number, payload: Uint8Array): Promise<void> {
  for (let done = 0; done < payload.length; ) {
    const { bytesWritten } = await file.write(payload, done, payload.length - done, offset + done)
    if (bytesWritten === 0) throw new Failure({ code: "EIO", message: "The store took no bytes, and gave no reason." })
    done += bytesWritten
  }
}

function digestOf(path: string): Promise<string> {
  return withFile(path, "r", async (file) => {
    const hash = createHash("sha256")
    for (let offset = 0; ; ) {
      const block = await readAt(file, offset, 1 << 20)
      if (block.length === 0) return hash.digest("hex")
      hash.update(block)
      offset += block.length
    }
  })
}

async function requireSpace(folder: string, bytes: number): Promise<void> {
  // A Node before 18.15, or the store, may not report its space. A write then fails instead.
  const space = await fs.statfs?.(folder).catch(() => null)
  if (!space || space.blocks === 0) return
  const free = (process.getuid?.() === 0 ? space.bfree : space.bavail) * space.bsize
  const message = `It takes ${formatCount(bytes)} bytes, and ${formatCount(free)} are free.`
  if (bytes > free) throw new Failure({ code: "ENOSPC", message })
}

async function prepare(location: FileLocation, id: string): Promise<Upload> {
  const path = await resolveInside(location.root, location.names, true)
  requireFile(await ifExists(fs.stat(path)), location)
  return { path, part: join(dirname(path), `.archil-bench-${id}.part`) }
}

async function begin(input: FileLocation & { id: string; size: number | null }): Promise<Frame<Upload>> {
  const upload = await prepare(input, input.id)
  if (input.size !== null) await requireSpace(dirname(upload.part), input.size)
  await fs.writeFile(upload.part, "")
  return { head: upload, payload: NO_BYTES }
}

async function write(
  input: { part: string; offset: number; sha256: string },
  payload: Uint8Array,
): Promise<Frame<null>> {
  checkChunk(payload, input.sha256)
  await withFile(input.part, "r+", (file) => writeAt(file, input.offset, payload))
  return EMPTY_ANSWER
}

async function publish({ part, path }: Upload, sha256: string): Promise<void> {
  if ((await digestOf(part)) !== sha256) {
    throw new Failure({ code: "SHA_MISMATCH", message: "The store gives back other bytes than it was given." })
  }
  const [replaced, { mode }] = [await ifExists(fs.stat(path)), await fs.stat(part)]
  if (replaced && replaced.mode !== mode) await fs.chmod(part, replaced.mode & 0o777)
  await fs.rename(part, path)
}

async function finish(input: Upload & { sha256: string }): Promise<Frame<null>> {
  try {
    await withFile(input.part, "r+", (file) => file.sync())
    await publish(input, input.sha256)
  } catch (error) {
    // An earlier try may have succeeded, with only its answer lost.
    if (!hasCode(error, "ENOENT") || (await ifExists(digestOf(input.path))) !== input.sha256) throw error
  }
  return EMPTY_ANSWER
}

async function discard({ part }: Pick<Upload, "part">): Promise<Frame<null>> {
  await ifExists(fs.unlink(part))
  return EMPTY_ANSWER
}

/** A complete upload of one chunk. */
async function store(input: FileLocation & { sha256: string }, payload: Uint8Array): Promise<Frame<null>> {
  checkChunk(payload, input.sha256)
  const upload = await prepare(input, randomBytes(8).toString("hex"))
  try {
    await withFile(upload.part, "wx", async (file) => {
      await writeAt(file, 0, payload)
      await file.sync()
    })
    await publish(upload, input.sha256)
  } catch (error) {
    await discard(upload).catch(() => undefined)
    throw error
  }
  return EMPTY_ANSWER
}

async function read(input: { path: string; offset: number; length: number }): Promise<Frame<{ sha256: string }>> {
  const payload = await withFile(input.path, "r", (file) => readAt(file, input.offset, input.length))
  return { head: { sha256: sha256Of(payload) }, payload }
}

/** Finds a file, and returns its content at once if it has no more than `inlineBytes` bytes. */
async function open(
  input: FileLocation & { inlineBytes: number },
): Promise<Frame<{ path: string; size: number; sha256: string }>> {
  const path = await resolveInside(input.root, input.names, false)
  const found = await fs.stat(path)
  requireFile(found, input)
  const { head, payload } = await read({ path, offset: 0, length: found.size > input.inlineBytes ? 0 : found.size })
  return { head: { ...head, path, size: found.size }, payload }
}

async function digest({ path }: { path: string }): Promise<Frame<string>> {
  return { head: await digestOf(path), payload: NO_BYTES }
}

/** Each request is idempotent: after a dropped connection, the sender cannot know whether it was served. */
const REQUESTS = { begin, write, finish, discard, store, open, read, digest }

export type Requests = typeof REQUESTS

export interface Request {
  name: keyof Requests
  input: unknown
}

/** `paused` is true if the serving process was paused since its last answer. */
export type Answer = ({ value: unknown } | { error: ErrorDetail }) & { paused?: boolean }

export async function serveRequest({ head: { name, input }, payload }: Frame<Request>): Promise<Frame<Answer>> {
  try {
    const served: Frame<unknown> = await REQUESTS[name](input as never, payload)
    return { head: { value: served.head }, payload: served.payload }
  } catch (error) {
    return { head: { error: toFailure(error).detail }, payload: NO_BYTES }
  }
}

/** Up to this size, bytes are sent in the answer, which saves fetching them and removing their file. */
const INLINE_BYTES = 16 << 10

export interface StagedRequest {
  request: Request
  /** The file that holds the request's bytes, if it has any. */
  from: string | null
  /** The file for the answer's bytes. */
  to: string
}

/** A file request from a provider that cannot keep a stream open. `base64` is null if the bytes are in `to`. */
export async function fileRequest(staged: StagedRequest): Promise<{ answer: Answer; base64: string | null }> {
  const { request, from, to } = staged
  const watch = watchForPauses()
  const received = from === null ? NO_BYTES : await fs.readFile(from)
  if (from !== null) await fs.unlink(from)
  const { head, payload } = await serveRequest({ head: request, payload: received })
  const base64 = payload.length <= INLINE_BYTES ? Buffer.from(payload).toString("base64") : null
  if (base64 === null) await fs.writeFile(to, payload)
  return { answer: { ...head, paused: await watch.stop() }, base64 }
}
