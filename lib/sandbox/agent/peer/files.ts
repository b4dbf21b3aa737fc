/** A peer's commands on plain files. Every name is relative to the trial's folder. */
import { createReadStream, promises as fs, watch } from "node:fs"
import type { FileHandle } from "node:fs/promises"
import { text as textOf } from "node:stream/consumers"
import { ifExists } from "../../../directory/target/files"
import { poll } from "../../../process/retry"
import { hasCode } from "../../../result/failure"
import type { PeerContext } from "./context"

/** `readFile` trusts the size that `fstat` gives, and so would blame the store for a cut that Node made. */
export function readToEnd(path: string): Promise<string> {
  return textOf(createReadStream(path))
}

export async function writeSynced(path: string, text: string): Promise<void> {
  const file = await fs.open(path, "w")
  try {
    await file.writeFile(text)
    await file.sync()
  } finally {
    await file.close()
  }
}

/** It makes no parent, so it fails if the mount is gone. */
export async function makeFolder({ name }: { name: string }, peer: PeerContext): Promise<void> {
  await fs.mkdir(peer.path(name))
}

/** The device number of the mount. */
export async function device(_: null, peer: PeerContext): Promise<number> {
  return (await fs.stat(peer.path())).dev
}

export function write(
  { name, text, times = 1 }: { name: string; text: string; times?: number },
  peer: PeerContext,
): Promise<void> {
  return writeSynced(peer.path(name), text.repeat(times))
}

export function read({ name }: { name: string }, peer: PeerContext): Promise<string | null> {
  return ifExists(readToEnd(peer.path(name)))
}

export async function exists({ name }: { name: string }, peer: PeerContext): Promise<boolean> {
  return (await ifExists(fs.stat(peer.path(name)))) !== null
}

/** Returns whether all these files appeared, and were not empty, within the limit. */
export async function awaitFiles(
  { names, limitMs }: { names: string[]; limitMs: number },
  peer: PeerContext,
): Promise<boolean> {
  const missing = [...names]
  const seesAll = async (): Promise<boolean> => {
    while (missing[0] !== undefined && (await ifExists(fs.stat(peer.path(missing[0]))))?.size) missing.shift()
    return missing.length === 0
  }
  return (await poll(seesAll, { intervalMs: 100, limitMs, signal: peer.signal })) !== null
}

const openFiles = new Map<string, FileHandle>()

/**
 * Creates each file with O_EXCL, and says of each whether this client won it. With `keepOpen`, `close` must follow.
 * SFTP has no EEXIST, so sshfs refuses the loser with EPERM. That counts only if the name is `contested`.
 */
export async function createExclusive(
  { names, contested, keepOpen = false }: { names: string[]; contested: boolean; keepOpen?: boolean },
  peer: PeerContext,
): Promise<boolean[]> {
  const refusals = contested ? ["EEXIST", "EPERM"] : ["EEXIST"]
  const won: boolean[] = []
  for (const name of names) {
    peer.signal.throwIfAborted()
    const creating = fs.open(peer.path(name), "wx")
    const file = await creating.catch((error: unknown) => (hasCode(error, ...refusals) ? null : Promise.reject(error)))
    won.push(file !== null)
    if (file && keepOpen) openFiles.set(name, file)
    else await file?.close()
  }
  return won
}

/** Appends each record with one call. The file stays open until `close`. */
export async function append({ name, records }: { name: string; records: string[] }, peer: PeerContext): Promise<void> {
  const file = openFiles.get(name) ?? (await fs.open(peer.path(name), "a"))
  openFiles.set(name, file)
  for (const record of records) await file.appendFile(`${record}\n`)
}

export async function close({ name }: { name: string }): Promise<void> {
  const file = openFiles.get(name)
  openFiles.delete(name)
  await file?.close()
}

export function closeAllFiles(): Promise<unknown> {
  return Promise.allSettled([...openFiles.keys()].map((name) => close({ name })))
}

const heard = new Set<string>()

/** Watches a folder until the peer stops. */
export async function startWatching({ name }: { name: string }, peer: PeerContext): Promise<void> {
  // `watch` blocks. After this look-up it needs no answer from the store.
  await fs.stat(peer.path(name))
  watch(peer.path(name), { signal: peer.signal }, (_, file) => heard.add(`${name}/${file}`)).on(
    "error",
    () => undefined,
  )
}

/** Returns whether the watcher had an event for this file within the limit. It does not touch the store. */
export async function awaitEvent(
  { name, limitMs }: { name: string; limitMs: number },
  peer: PeerContext,
): Promise<boolean> {
  return (await poll(() => heard.has(name), { intervalMs: 10, limitMs, signal: peer.signal })) !== null
}
