/** Lists the user's project. It only reads. */
import { createHash } from "node:crypto"
import { promises as fs } from "node:fs"
import { sumBy } from "es-toolkit"
import { type Entry, toBytes, toByteText, type Workspace } from "../../options/workspace"
import { inParallel } from "../../process/parallel"
import { UsageError } from "../../result/failure"
import { formatCount } from "../../result/units"
import { Links } from "./links"
import { mayNameRoot, namesRoot } from "./relocate"

export const MOST_ENTRIES = 500_000

const AT_ONCE = 8

/** A file with a NUL in its first bytes is binary, as for git. */
const HEAD_BYTES = 8192
const LARGEST_TEXT_BYTES = 16 << 20

async function isTextNaming(root: string, { name, size }: Entry): Promise<boolean> {
  const file = await fs.open(toBytes(root + name))
  try {
    if (size > LARGEST_TEXT_BYTES || !mayNameRoot(root, name)) return false
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(size, HEAD_BYTES)), { position: 0 })
    const head = buffer.subarray(0, bytesRead)
    if (head.includes(0)) return false
    const content = size > HEAD_BYTES ? await file.readFile() : head
    return content.includes(root, 0, "latin1") && !content.includes(0) && namesRoot(content.toString("latin1"), root)
  } finally {
    await file.close()
  }
}

/** Null for a socket, FIFO or device. */
async function describe(root: string, name: string, links: Links): Promise<Entry | null> {
  const stats = await fs.lstat(toBytes(root + name), { bigint: true })
  const nanoseconds = Number(((stats.mtimeNs % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n)
  const seconds = Number((stats.mtimeNs - BigInt(nanoseconds)) / 1_000_000_000n)
  // Without setuid and setgid, as the copy may have another owner.
  const common = { name, mode: Number(stats.mode) & 0o777, seconds, nanoseconds, size: 0 }
  if (stats.isDirectory()) return { kind: "folder", ...common }
  if (stats.isSymbolicLink()) return { kind: "link", ...common, target: await links.targetInCopy(name) }
  if (!stats.isFile()) return null
  if (name.endsWith("/.git")) await links.checkGitFile(name)
  const entry: Entry = { kind: "file", ...common, size: Number(stats.size) }
  return (await isTextNaming(root, entry)) ? { ...entry, namesRoot: true } : entry
}

/** One depth at a time, in the order of the names. */
async function list(root: string, signal?: AbortSignal): Promise<Pick<Workspace, "entries" | "skipped">> {
  const links = new Links(root)
  const entries: Entry[] = []
  let skipped = 0
  for (let names = [""]; names.length > 0; ) {
    if (entries.length + names.length > MOST_ENTRIES) {
      throw new UsageError(`--workspace has over ${formatCount(MOST_ENTRIES)} entries, which is the limit`)
    }
    const found = await inParallel(names, AT_ONCE, async (name) => {
      signal?.throwIfAborted()
      return describe(root, name, links)
    })
    for (const entry of found) entry ? entries.push(entry) : skipped++
    const folders = found.flatMap((entry) => (entry?.kind === "folder" ? entry.name : []))
    const listings = await inParallel(folders, AT_ONCE, async (folder) =>
      (await fs.readdir(toBytes(root + folder), "latin1")).sort().map((name) => `${folder}/${name}`),
    )
    names = listings.flat()
  }
  return { entries, skipped }
}

/** git changes its own files without any change to the project. */
function digestOf(entries: Entry[]): string {
  const hash = createHash("sha256")
  for (const { name, size } of entries) if (!name.includes("/.git/")) hash.update(`${name}\0${size}\0`)
  return hash.digest("hex").slice(0, 12)
}

/** Throws a UsageError if the project cannot be read, or cannot be copied safely. `root` is a real path. */
export async function scanWorkspace(root: string, signal?: AbortSignal): Promise<Workspace> {
  const { entries, skipped } = await list(toByteText(root), signal).catch((error: unknown) => {
    if (error instanceof UsageError || signal?.aborted) throw error
    throw new UsageError(`--workspace cannot be read: ${(error as Error).message}`)
  })
  const files = sumBy(entries, ({ kind }) => Number(kind !== "folder"))
  const summary = { files, bytes: sumBy(entries, ({ size }) => size), digest: digestOf(entries) }
  return { root, summary, entries, skipped }
}
