import { Failure } from "../../../result/failure"
import { measureSpace } from "../../target/describe"
import { tryOperations } from "../probe"
import type { Session } from "../sampling/session"
import type { CheckId } from "./checks"
import { asOwnerFailure } from "./owner"

/** Those of the operations that do not work on the store. */
export async function missingOperations(session: Session, needed: CheckId[]): Promise<string[]> {
  const found = await tryOperations(session, needed).catch(() => ({}))
  session.signal.throwIfAborted()
  return Object.entries(found).flatMap(([id, { works }]) => (works === false ? [id] : []))
}

/** A program's failure is `unsupported` if the store lacks an operation that the program needs, and a fault otherwise. */
export async function explainFailure(
  session: Session,
  { detail }: Failure,
  needed: CheckId[],
  output: string,
): Promise<Failure> {
  await session.mount.check()
  // git does not always say why a write failed.
  const { free_bytes, free_inodes } = await measureSpace(session.files, session.dir)
  const isFull = free_bytes === 0 || free_inodes === 0 || /No space left|out of diskspace|disk is full/i.test(output)
  if (isFull) return new Failure({ ...detail, code: "ENOSPC", message: `${detail.message}. ${output}` })
  const ofOwner = await asOwnerFailure(session, `${detail.message}. ${output}`)
  if (ofOwner) return ofOwner
  const missing = /quota exceeded/i.test(output) ? [] : await missingOperations(session, needed)
  if (missing.length === 0) return new Failure({ ...detail, message: `${detail.message}. ${output}` })
  const message = `${detail.message}: the store has no ${missing.join(", ")}. ${output}`
  return new Failure({ ...detail, message, missing_operations: missing }, "unsupported")
}

/** The operations that the store lacks for overwriting and syncing an open file again and again. */
export async function missingForOverwrite(session: Session): Promise<string[]> {
  const found = await tryOperations(session, ["random_write", "write_after_fsync"], { fatal: ["EIO"] })
  return Object.entries(found).flatMap(([id, { works }]) => (works === false ? [id] : []))
}
