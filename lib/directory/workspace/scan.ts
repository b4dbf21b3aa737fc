/** Lists the user's project. It only reads. */
import { createHash } from "node:crypto"
import { type BigIntStats, createReadStream, promises as fs, fstatSync } from "node:fs"
import { sumBy } from "es-toolkit"
import { type Entry, toBytes, toByteText, type Workspace } from "../../options/workspace"
import { inParallel } from "../../process/parallel"
import { UsageError } from "../../result/failure"
import { formatCount } from "../../result/units"
import { Aliases } from "./aliases"
import { Links } from "./links"
import { namesIn, namesRoot } from "./relocate"

const MOST_ENTRIES = 500_000

const AT_ONCE = 8

const LARGEST_TEXT_BYTES = 16 << 20

interface Scan {
  root: string
  aliases: Aliases
  links: Links
  /** The files to which this process's output is redirected. */
  outputs: BigIntStats[]
  signal?: AbortSignal
}

/** `hash` stands for its content. */
type Found = { entry: Entry; hash?: string } | "special" | "left out"

/** A result that was saved in the project would make it another project for the next run. */
function isOwnResult(name: string, text: string): boolean {
  return name.split("/").length <= 3 && /^\{\s*"(dir|schema)":/.test(text) && /"run_id": ?"[0-9a-f]{16}"/.test(text)
}

/** git changes its own files without any change to the project. */
function isInDigest(name: string): boolean {
  return !name.includes("/.git/")
}

async function readFile({ root, aliases, signal }: Scan, entry: Entry): Promise<Found> {
  const { name, size } = entry
  const path = toBytes(root + name)
  const hash = isInDigest(name) ? createHash("sha256") : undefined
  if (size > LARGEST_TEXT_BYTES) {
    // Without a hash, the first piece is enough to show that the file can be read.
    for await (const piece of createReadStream(path, { highWaterMark: 1 << 20, signal })) {
      if (!hash) break
      hash.update(piece)
    }
    return { entry, hash: hash?.digest("base64") }
  }
  const content = await fs.readFile(path)
  // A file with a NUL is binary, as for git.
  const text = content.includes(0) ? "" : content.toString("latin1")
  if (isOwnResult(name, text)) return "left out"
  await aliases.learnFrom(text)
  if (namesRoot(text, namesIn(name, aliases))) entry.namesRoot = true
  return { entry, hash: hash?.update(content).digest("base64") }
}

async function describe(scan: Scan, name: string): Promise<Found> {
  const { root, links, outputs } = scan
  const stats = await fs.lstat(toBytes(root + name), { bigint: true })
  const nanoseconds = Number(((stats.mtimeNs % 1_000_000_000n) + 1_000_000_000n) % 1_000_000_000n)
  const seconds = Number((stats.mtimeNs - BigInt(nanoseconds)) / 1_000_000_000n)
  // Without setuid and setgid, as the copy may have another owner.
  const common = { name, mode: Number(stats.mode) & 0o777, seconds, nanoseconds, size: 0 }
  if (stats.isDirectory())
    return (await links.isOutsideWorkTree(name)) ? "left out" : { entry: { kind: "folder", ...common } }
  if (stats.isSymbolicLink()) {
    const target = await links.targetInCopy(name)
    return { entry: { kind: "link", ...common, target }, hash: target }
  }
  if (!stats.isFile()) return "special"
  if (outputs.some(({ dev, ino }) => dev === stats.dev && ino === stats.ino)) return "left out"
  if (name.endsWith("/.git")) await links.checkGitFile(name)
  return readFile(scan, { kind: "file", ...common, size: Number(stats.size) })
}

/** One depth at a time, in the order of the names. */
async function list(scan: Scan): Promise<Pick<Workspace, "entries" | "skipped"> & { digest: string }> {
  const { root, signal } = scan
  const entries: Entry[] = []
  const digest = createHash("sha256")
  let skipped = 0
  for (let names = [""]; names.length > 0; ) {
    if (entries.length + names.length > MOST_ENTRIES) {
      throw new UsageError(`--workspace has over ${formatCount(MOST_ENTRIES)} entries, which is the limit`)
    }
    const found = await inParallel(names, AT_ONCE, async (name) => {
      signal?.throwIfAborted()
      return describe(scan, name)
    })
    const folders: string[] = []
    for (const one of found) {
      if (one === "special") skipped++
      if (typeof one === "string") continue
      const { entry, hash = "" } = one
      entries.push(entry)
      if (entry.kind === "folder") folders.push(entry.name)
      if (isInDigest(entry.name)) digest.update(`${entry.name}\0${hash}\0`)
    }
    const listings = await inParallel(folders, AT_ONCE, async (folder) =>
      (await fs.readdir(toBytes(root + folder), "latin1")).sort().map((name) => `${folder}/${name}`),
    )
    names = listings.flat()
  }
  return { entries, skipped, digest: digest.digest("hex").slice(0, 12) }
}

/**
 * Throws a UsageError if the project cannot be read, or cannot be copied safely. `root` is a real path, and `given` is
 * the path that the user wrote.
 */
export async function scanWorkspace(root: string, given = root, signal?: AbortSignal): Promise<Workspace> {
  const aliases = await Aliases.of(toByteText(root), given)
  const links = new Links(toByteText(root), aliases)
  await links.checkEnvironments()
  const outputs = [1, 2].map((descriptor) => fstatSync(descriptor, { bigint: true }))
  const scan = { root: toByteText(root), aliases, links, outputs, signal }
  const { entries, skipped, digest } = await list(scan).catch((error: unknown) => {
    if (error instanceof UsageError || signal?.aborted) throw error
    throw new UsageError(`--workspace cannot be read: ${(error as Error).message}`)
  })
  const files = sumBy(entries, ({ kind }) => Number(kind !== "folder"))
  const summary = { files, bytes: sumBy(entries, ({ size }) => size), digest }
  return { root, names: { paths: aliases.paths, others: aliases.others }, summary, entries, skipped }
}
