import { closeSync, constants, fchmodSync, fstatSync, lstatSync, openSync, readFileSync, type Stats } from "node:fs"
import { basename } from "node:path"
import { parse as parseLeniently } from "jsonc-parser"
import * as v from "valibot"
import { isOwn } from "../../process/state-folder"
import { Failure } from "../../result/failure"
import { decodeText } from "../../result/text-file"
import { RESOURCE_NAME } from "./names"

const Name = v.pipe(v.string(), v.regex(RESOURCE_NAME))
const Recipe = v.looseObject({ spec: v.string() })
const ofStore = { recipe: Recipe, scope: v.nullable(v.string()) }

const EntrySchema = v.variant("kind", [
  v.object({ kind: v.picklist(["sandbox", "template"]), name: Name }),
  /** A `folder` is the run's own, on a store that stays after the run. */
  v.object({ kind: v.picklist(["store", "folder"]), name: Name, ...ofStore }),
  v.object({
    kind: v.literal("mount"),
    name: v.string(),
    sandbox: Name,
    node: v.string(),
    use: v.object({
      id: Name,
      role: v.picklist(["writer", "reader", "watcher", "peer", "recovery"]),
      branch: v.optional(v.string()),
      path: v.string(),
    }),
    ...ofStore,
  }),
])

const HeadSchema = v.object({
  schema: v.literal(1),
  run_id: v.string(),
  owner: v.object({ space: v.string(), pid: v.number(), start: v.number() }),
  provider: v.object({ name: v.string(), options: v.record(v.string(), v.unknown()), scope: v.string() }),
})

const ChangeSchema = v.union([
  v.object({ add: EntrySchema }),
  v.object({ gone: v.string() }),
  v.object({ ended: v.literal(true) }),
])

export type Change = v.InferOutput<typeof ChangeSchema>
export type Entry = v.InferOutput<typeof EntrySchema>
export type LedgerHead = v.InferOutput<typeof HeadSchema>

const LARGEST_BYTES = 64 << 20
const LONGEST_LINE = 4 << 20

/** The start of each kind of change. */
const STARTS = ['{"add":{', '{"gone":"', '{"ended":true']

export interface LedgerFile {
  /** Null if the provider cannot be read. */
  head: LedgerHead | null
  changes: Change[]
  /** The number of the first line that cannot be read, if there is one. */
  damagedAt: number | null
  /** The offset of a last line that a crash cut short, if there is one. */
  cutAt: number | null
}

function parseLine<Schema extends v.GenericSchema>(schema: Schema, line: string): v.InferOutput<Schema> | null {
  if (line.length > LONGEST_LINE || !line.startsWith("{") || !line.endsWith("}")) return null
  try {
    return v.parse(schema, JSON.parse(line))
  } catch {
    return null
  }
}

/** Whether `line` is the start of a change, with its object still open. */
function isCutShort(line: string): boolean {
  if (line.length > LONGEST_LINE || !STARTS.some((start) => start.startsWith(line.slice(0, start.length)))) return false
  const structure = line.replace(/\\.?/g, "").replace(/"[^"]*("|$)/g, "")
  return /^[\w{}[\]:,.+-]*$/.test(structure) && structure.split("{").length > structure.split("}").length
}

/** Reads the provider and the owner from a damaged head. The head of another schema is not interpreted. */
function recoverHead(line: string, runId: string): LedgerHead | null {
  if (line.length > LONGEST_LINE || /"schema":\s*(?!1\b)\d/.test(line)) return null
  const field = <Key extends "owner" | "provider">(key: Key): LedgerHead[Key] | null => {
    const at = line.indexOf(`"${key}":`)
    try {
      return at < 0
        ? null
        : (v.parse(HeadSchema.entries[key], parseLeniently(line.slice(at + key.length + 3))) as never)
    } catch {
      return null
    }
  }
  const provider = field("provider")
  // An owner in no known pid space counts as alive only while the file is being touched.
  return provider && { schema: 1, run_id: runId, owner: field("owner") ?? { space: "", pid: 0, start: 0 }, provider }
}

/** Reads every line that can be read. A BOM, CRLF and blank lines are no damage. */
export function parseLedger(bytes: Buffer, runId: string): LedgerFile {
  const text = decodeText(bytes)
  const file: LedgerFile = { head: null, changes: [], damagedAt: null, cutAt: null }
  let first = true
  for (let number = 1, start = 0; start < text.length; number++) {
    const newline = text.indexOf("\n", start)
    const end = newline < 0 ? text.length : newline
    const line = text.slice(start, end).trim()
    start = end + 1
    if (line === "") continue
    const head = first ? parseLine(HeadSchema, line) : null
    const change = head ? null : parseLine(ChangeSchema, line)
    if (head) file.head = head
    else if (change) file.changes.push(change)
    else if (!first && newline < 0 && isCutShort(line)) file.cutAt = bytes.lastIndexOf("\n")
    else {
      file.damagedAt ??= number
      if (first) file.head = recoverHead(line, runId)
      // A power cut can leave zeros in place of the next lines.
      const beforeZeros = line.includes("\0") && parseLine(ChangeSchema, line.slice(0, line.indexOf("\0")))
      if (beforeZeros) file.changes.push(beforeZeros)
    }
    first = false
  }
  if (!file.head) file.damagedAt = 1
  return file
}

export function badLedger(path: string, problem: string): Failure {
  const message = `${path} ${problem}. The file was kept: delete by hand what it still names, and then the file.`
  return new Failure({ code: "BAD_LEDGER", path, message })
}

function checkFile(path: string, stats: Stats): void {
  if (!stats.isFile() || stats.size > LARGEST_BYTES) throw badLedger(path, "is not a regular file of at most 64 MiB")
  if (isOwn(stats) && (stats.mode & 0o022) === 0) return
  const message = isOwn(stats)
    ? `Other users may have changed ${path}, so its commands were not run. Read it, give it mode 600, and run teardown again.`
    : `${path} belongs to another user, so its commands were not run. Give it to that user's teardown, or delete it.`
  throw new Failure({ code: "UNSAFE_LEDGER", path, message })
}

/** Returns null for an empty file. A run that is killed at its start can leave one. */
export function readLedger(path: string): LedgerFile | null {
  checkFile(path, lstatSync(path))
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
  try {
    // The name may have been given to another file since the first check.
    const stats = fstatSync(file)
    checkFile(path, stats)
    if (stats.mode & 0o077) fchmodSync(file, 0o600)
    return stats.size === 0 ? null : parseLedger(readFileSync(file), basename(path, ".jsonl"))
  } finally {
    closeSync(file)
  }
}

/** Applies a change to the resources that exist, which are keyed by name. */
export function applyChange(live: Map<string, Entry>, change: Change): void {
  if ("add" in change) live.set(change.add.name, change.add)
  else if ("gone" in change) live.delete(change.gone)
}

/** The resources that the file names and does not record as removed, oldest first. */
export function liveEntries({ changes, damagedAt }: LedgerFile): Map<string, Entry> {
  const live = new Map<string, Entry>()
  for (const change of changes) applyChange(live, change)
  if (damagedAt === null) return live
  // A mount is removed with its sandbox, whose own line may be the damaged one.
  for (const entry of live.values()) {
    if (entry.kind === "mount" && !live.has(entry.sandbox))
      live.set(entry.sandbox, { kind: "sandbox", name: entry.sandbox })
  }
  return live
}
