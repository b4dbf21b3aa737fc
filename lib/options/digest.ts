/**
 * Identifies a text that a result must not show. A plain or salted hash would let a reader try passwords against it, so
 * the digest is an HMAC under a random key that stays in the user's state folder.
 */
import { createHmac, randomBytes } from "node:crypto"
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { isOwn, stateFolder } from "../process/state-folder"
import { UNSAVED_KEY } from "../result/hidden-command"

const KEY_BYTES = 32

/** A link appears whole or not at all, and never replaces the key of a run that was quicker. */
function createKey(path: string): void {
  const draft = `${path}.${randomBytes(8).toString("hex")}`
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  try {
    writeFileSync(draft, randomBytes(KEY_BYTES), { flag: "wx", mode: 0o600 })
    linkSync(draft, path)
  } catch (error) {
    if (!existsSync(path)) throw error
  } finally {
    rmSync(draft, { force: true })
  }
}

/** Null if there is none and none can be saved, or if the file is damaged or another user's. */
function savedKey(): Buffer | null {
  try {
    const path = join(stateFolder(), "digest-key")
    if (!existsSync(path)) createKey(path)
    const stats = statSync(path)
    if (!stats.isFile() || !isOwn(stats) || stats.size !== KEY_BYTES) return null
    if (stats.mode & 0o077) chmodSync(path, 0o600)
    return readFileSync(path)
  } catch {
    return null
  }
}

let keyOfProcess: Buffer | undefined

/** Returns `KEY:DIGEST`. `KEY` names the key, and says so if it lasts only as long as this process. */
export function digestOf(text: string): string {
  const saved = savedKey()
  keyOfProcess ??= randomBytes(KEY_BYTES)
  const hmac = (message: string, digits: number): string =>
    createHmac("sha256", saved ?? (keyOfProcess as Buffer))
      .update(message)
      .digest("hex")
      .slice(0, digits)
  return `${saved ? "" : UNSAVED_KEY}${hmac("key", 8)}:${hmac(`text ${text}`, 16)}`
}
