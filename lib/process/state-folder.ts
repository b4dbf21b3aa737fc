/** The folder for what outlasts a run and only its user may read: the ledgers and the digest key. */
import type { Stats } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"

export function stateFolder(): string {
  const chosen = process.env.XDG_STATE_HOME
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), ".local", "state"), "archil-bench")
}

export function isOwn({ uid }: Stats): boolean {
  return uid === (process.geteuid?.() ?? uid)
}
