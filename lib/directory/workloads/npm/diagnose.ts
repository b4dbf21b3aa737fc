import { join } from "node:path"
import { nameErrnos } from "../../../result/errno"
import { Failure } from "../../../result/failure"
import { formatBytes, formatCount } from "../../../result/units"
import { type Files, ifExists } from "../../target/files"
import { removeTree } from "../../target/remove-tree"
import type { CheckId } from "../probe/checks"
import { missingOperations } from "../probe/explain"
import { asOwnerFailure } from "../probe/owner"
import type { Session } from "../sampling/session"
import { EXPECTED_FILES } from "./lockfile"
import type { Exit } from "./process"

const NEEDED: CheckId[] = ["symlink", "chmod", "rename", "rename_dir", "overwrite"]

const LOG_LIMIT_BYTES = 1 << 24

/**
 * A refused open is ignored: one package lists a file twice, and a store without overwrite refuses the second copy. A
 * file that was never created shows in the count.
 */
const UNPACK_ERROR = /TAR_ENTRY_ERROR (?!(?:EPERM|EACCES|EEXIST): [^,]+, open )(.+)/

/** npm exits with 0 after it failed to write a file, and only its log tells. Returns the first such error, and removes the logs. */
export async function readUnpackError(files: Files, logs: string): Promise<string | null> {
  let found: string | null = null
  for (const { name } of (await ifExists(files.list(logs))) ?? []) {
    const log = (await files.readStart(join(logs, name), LOG_LIMIT_BYTES)).toString()
    found ??= UNPACK_ERROR.exec(log)?.[1] ?? null
  }
  await removeTree(files, logs)
  return found && nameErrnos(found)
}

/** Explains why a timed install failed. It tries the operations that npm needs on the store. */
export async function diagnose(
  session: Session,
  exit: Exit,
  folder: string,
  unpackError: string | null,
): Promise<Failure> {
  const after_s = exit.seconds
  if (exit.timedOut) {
    const message = `npm ci did not end within ${session.settings.npm_timeout_s} s. NPM_TIMEOUT_S sets the limit.`
    return new Failure({ code: "NPM_TIMEOUT", message, after_s }, "timed-out")
  }
  if (exit.signal) {
    const limit = session.environment.usable_memory_bytes
    const message = `npm ci was killed by ${exit.signal}. If that was for memory, the limit here is ${formatBytes(limit)}.`
    return new Failure({ code: "NPM_KILLED", message, after_s, signal: exit.signal, memory_limit_bytes: limit })
  }
  const errorText = [unpackError, !exit.ok && exit.errorText].filter(Boolean).join(". ")
  const said = `npm said: ${errorText.replaceAll(`${folder}/`, "")}`
  const full = /ENOSPC|EDQUOT/.exec(errorText)?.[0]
  if (full) {
    const message = `npm ci ran out of space or inodes (${full}) on the target. ${said}`
    return new Failure({ code: "NPM_FAILED", path: folder, message, after_s })
  }
  // Node's recursive mkdir reports ENOSPC as ENOENT, and npm frees what it made before it exits.
  const inodes = session.target.free_inodes
  if (errorText.includes("ENOENT") && inodes !== null && inodes < EXPECTED_FILES) {
    const message = `npm ci failed, probably for want of inodes (ENOSPC) on the target, which had ${formatCount(inodes)} free for ${formatCount(EXPECTED_FILES)} files. ${said}`
    return new Failure({ code: "NPM_FAILED", path: folder, message, after_s })
  }
  const ofOwner = await asOwnerFailure(session, `npm ci failed. ${said}`)
  if (ofOwner) return ofOwner
  const needed = NEEDED.filter((id) => !(session.settings.no_bin_links && ["symlink", "chmod"].includes(id)))
  const missing = await missingOperations(session, needed)
  const cause = missing.length > 0 ? `, and this store lacks: ${missing.join(", ")}.` : "."
  const offer = missing.includes("symlink") ? " --no-bin-links times a labelled variant without symlinks." : ""
  const what = exit.ok ? "could not write every file" : "failed"
  const message = `npm ci ${what}${cause}${offer} ${said}`
  return new Failure({ code: "NPM_FAILED", path: folder, message, after_s, missing_operations: missing })
}
