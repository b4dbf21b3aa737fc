import {
  chmodSync,
  closeSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  utimes,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import { liveness, thisProcess } from "../../directory/target/identity"
import { isOwn, stateFolder } from "../../process/state-folder"
import { Failure, hasCode, toFailure } from "../../result/failure"
import { applyChange, type Change, type Entry, type LedgerFile, type LedgerHead, liveEntries } from "./ledger-file"
import type { ProviderOptions } from "./provider"

export type { Entry, LedgerHead }

/** A live run touches its ledger this often, for a `teardown` that cannot see its process. */
const TOUCH_MS = 5000

function ledgerFolder(): string {
  return join(stateFolder(), "ledgers")
}

/** `teardown` runs the commands that a ledger holds, so no other user may read the folder or put a file in it. */
function secureLedgerFolder(): void {
  const path = ledgerFolder()
  const stats = statSync(path)
  if (!isOwn(stats)) {
    const message = `${path} belongs to another user, so its ledgers are not used. Run as that user, or set XDG_STATE_HOME to a folder of your own.`
    throw new Failure({ code: "UNSAFE_LEDGER", path, message })
  }
  if (stats.isDirectory() && stats.mode & 0o077) chmodSync(path, 0o700)
}

/**
 * The resources that a run has created and not yet deleted. It is a log, one JSON value a line: the head, then additions
 * and removals. An addition is on disk before the resource exists, so a last line that a crash cut short names nothing.
 */
export class Ledger {
  private live = new Map<string, Entry>()
  /** A damaged file is neither changed nor deleted. */
  private damaged = false
  private cutAt: number | null = null
  private ended = false
  private touchTimer: NodeJS.Timeout | undefined

  private constructor(
    readonly path: string,
    readonly head: LedgerHead,
  ) {}

  static begin(runId: string, name: string, options: ProviderOptions, scope: string): Ledger {
    const head: LedgerHead = {
      schema: 1,
      run_id: runId,
      owner: thisProcess(),
      provider: { name, options: { ...options }, scope },
    }
    const ledger = new Ledger(join(ledgerFolder(), `${runId}.jsonl`), head)
    try {
      mkdirSync(ledgerFolder(), { recursive: true, mode: 0o700 })
      secureLedgerFolder()
      writeFileSync(ledger.path, JSON.stringify(head), { flag: "wx", mode: 0o600 })
    } catch (error) {
      if (hasCode(error, "UNSAFE_LEDGER")) throw error
      throw toFailure(error).with("Nothing is created without a ledger. XDG_STATE_HOME chooses its folder.")
    }
    ledger.touchTimer = setInterval(
      () => utimes(ledger.path, new Date(), new Date(), () => undefined),
      TOUCH_MS,
    ).unref()
    return ledger
  }

  static paths(): string[] {
    try {
      secureLedgerFolder()
      const names = readdirSync(ledgerFolder()).filter((name) => /^[0-9a-f]{16}\.jsonl$/.test(name))
      return names.map((name) => join(ledgerFolder(), name))
    } catch (error) {
      if (hasCode(error, "ENOENT")) return []
      throw toFailure(error)
    }
  }

  static resume(path: string, head: LedgerHead, file: LedgerFile): Ledger {
    const ledger = new Ledger(path, head)
    ledger.live = liveEntries(file)
    ledger.ended = file.changes.some((change) => "ended" in change)
    ledger.damaged = file.damagedAt !== null
    ledger.cutAt = file.cutAt
    return ledger
  }

  /** Oldest first. */
  entries(): Entry[] {
    return [...this.live.values()]
  }

  has(name: string): boolean {
    return this.live.has(name)
  }

  add(entry: Entry): void {
    this.append({ add: entry }, true)
    this.apply({ add: entry })
  }

  remove(name: string): void {
    if (this.live.has(name)) this.tryAppend({ gone: name })
  }

  idleMs(): number {
    return Date.now() - statSync(this.path).mtimeMs
  }

  ownerIsAlive(): boolean {
    if (this.ended) return false
    const state = liveness(this.head.owner)
    return state === "alive" || (state === "elsewhere" && this.idleMs() < 6 * TOUCH_MS)
  }

  /** Deletes the file, unless it still names a resource. */
  close(): void {
    clearInterval(this.touchTimer)
    if (this.damaged) return
    if (this.live.size === 0) rmSync(this.path, { force: true })
    // A program that uses the library may keep running after its run has ended.
    else if (!this.ended) this.tryAppend({ ended: true })
  }

  private apply(change: Change): void {
    applyChange(this.live, change)
    if ("ended" in change) this.ended = true
  }

  private append(change: Change, durably: boolean): void {
    const file = openSync(this.path, "a", 0o600)
    try {
      // Only the last line may be incomplete, so a partial line from a crash or a failed write is removed first.
      if (this.cutAt !== null) ftruncateSync(file, this.cutAt)
      this.cutAt = fstatSync(file).size
      writeFileSync(file, `\n${JSON.stringify(change)}`)
      this.cutAt = null
      if (durably) fsyncSync(file)
    } finally {
      closeSync(file)
    }
  }

  private tryAppend(change: Change): void {
    this.apply(change)
    try {
      if (!this.damaged) this.append(change, false)
    } catch {
      // A full disk must not stop a clean-up. Without the line, `teardown` only finds that the resource is gone.
    }
  }
}
