import { constants } from "node:os"
import { Failure } from "./failure"
import type { ErrorDetail } from "./measurement-schema"

/**
 * Whose failure it is. Only `store` is a finding about the store. `command` is a program that failed there, which counts
 * against the store if it repeats only on it. `ours` is all else: the provider, the connection, a missing program, the budget.
 */
export type Blame = "store" | "command" | "ours"

const WRONG_DATA = [
  ...["SHA_MISMATCH", "SIZE_MISMATCH", "DATA_MISMATCH", "TREE_MISMATCH"],
  ...["EMPTY_FILE", "GIT_WRONG", "SQLITE_CORRUPT"],
]

const CODES: Record<Exclude<Blame, "ours">, string[]> = {
  store: [...WRONG_DATA, "STALLED", "MOUNT_CHANGED", "FLUSH_FAILED", "NO_SPACE", "NO_WAL", "NOT_SEEN", "NOT_REMOVED"],
  command: [
    ...[
      "EXEC_FAILED",
      "PREPARE_FAILED",
      "COMMIT_FAILED",
      "COMMIT_TIMEOUT",
      "ROW_TIMEOUT",
      "REMOVE_TIMEOUT",
      "NOT_MOUNTED",
    ],
    ...["GIT_FAILED", "SQLITE_FAILED", "NPM_FAILED", "NPM_TIMEOUT", "NPM_INCOMPLETE", "NO_TREE", "NO_FILE"],
  ],
}

/** The machine has run out of something. */
const OWN_ERRNOS = ["EMFILE", "ENFILE", "ENOMEM", "EAGAIN"]

/** The `phase` of an error from a store's own command to create or mount it. */
export const STORE_COMMAND = "store command"

export function throwAsStoreCommand(error: unknown): never {
  throw error instanceof Failure && error.code === "COMMAND_FAILED" ? error.with("", { phase: STORE_COMMAND }) : error
}

export function blameOf({ detail }: { detail: ErrorDetail }): Blame {
  const { code, message, missing_operations, phase, path, syscall } = detail
  if (missing_operations) return "store"
  if (code === "UNSUPPORTED") return /native engine/.test(message) ? "ours" : "store"
  // Exit 126 or 127 shows only that the sandbox cannot run the program.
  if (phase === STORE_COMMAND) return /\(exit 12[67]\)/.test(message) ? "ours" : "command"
  // Without a call, it is the measuring process that stopped answering.
  if (code === "STALLED" && !syscall && phase) return "ours"
  if (code in constants.errno) {
    const isOwn = OWN_ERRNOS.includes(code) || /temporary folder/.test(message)
    return isOwn ? "ours" : path ? "store" : "command"
  }
  return CODES.store.includes(code) ? "store" : CODES.command.includes(code) ? "command" : "ours"
}

/** Whether the store returned something other than what was written. */
export function isWrongData({ code }: { code: string }): boolean {
  return WRONG_DATA.includes(code)
}
