import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimes,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"
import * as v from "valibot"
import { Failure, hasCode, toFailure } from "../result/failure"
import { liveness, thisProcess } from "../target/identity"
import { stateFolder } from "./folders"
import { RESOURCE_NAME } from "./names"
import type { ProviderOptions } from "./provider"

const Name = v.pipe(v.string(), v.regex(RESOURCE_NAME))
const Recipe = v.looseObject({ spec: v.string() })
const ofStore = { recipe: Recipe, scope: v.nullable(v.string()) }

const EntrySchema = v.variant("kind", [
  v.object({ kind: v.picklist(["sandbox", "template"]), name: Name }),
  /** A `folder` is the run's own, on a store that outlasts the run. */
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

type Change = v.InferOutput<typeof ChangeSchema>
export type Entry = v.InferOutput<typeof EntrySchema>
export type LedgerHead = v.InferOutput<typeof HeadSchema>

/** A live run touches its ledger this often, for a `teardown` that cannot see its process. */
const TOUCH_MS = 5000

function ledgerFolder(): string {
  return join(stateFolder(), "ledgers")
}

/**
 * What a run has created and not yet deleted. It is a log, one JSON value a line: the head, then additions and
 * removals. An addition is on disk before the thing exists, so a last line that a crash cut short names nothing.
 */
export class Ledger {
  private readonly live = new Map<string, Entry>()
  private ended = false
  private toucher: NodeJS.Timeout | undefined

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
      writeFileSync(ledger.path, JSON.stringify(head), { flag: "wx", mode: 0o600 })
    } catch (error) {
      throw toFailure(error).with("Nothing is created without a ledger. XDG_STATE_HOME chooses its folder.")
    }
    ledger.toucher = setInterval(() => utimes(ledger.path, new Date(), new Date(), () => undefined), TOUCH_MS).unref()
    return ledger
  }

  static paths(): string[] {
    try {
      const names = readdirSync(ledgerFolder()).filter((name) => /^[0-9a-f]{16}\.jsonl$/.test(name))
      return names.map((name) => join(ledgerFolder(), name))
    } catch (error) {
      if (hasCode(error, "ENOENT")) return []
      throw toFailure(error)
    }
  }

  /** Null for an empty file, which a run that died as it began leaves. */
  static load(path: string): Ledger | null {
    const [first = "", ...lines] = readFileSync(path, "utf8").split("\n")
    if (first === "") return null
    try {
      const ledger = new Ledger(path, v.parse(HeadSchema, JSON.parse(first)))
      for (const line of lines.filter(isWhole)) ledger.apply(v.parse(ChangeSchema, JSON.parse(line)))
      return ledger
    } catch (error) {
      const message = `${path} is damaged, or is from a newer release: ${(error as Error).message}. Delete what it names by hand, then the file.`
      throw new Failure({ code: "BAD_LEDGER", path, message })
    }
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
    if (this.live.has(name)) this.note({ gone: name })
  }

  idleMs(): number {
    return Date.now() - statSync(this.path).mtimeMs
  }

  ownerIsAlive(): boolean {
    if (this.ended) return false
    const state = liveness(this.head.owner)
    return state === "alive" || (state === "elsewhere" && this.idleMs() < 6 * TOUCH_MS)
  }

  /** The file stays only while it names something. */
  close(): void {
    clearInterval(this.toucher)
    if (this.live.size === 0) rmSync(this.path, { force: true })
    // A program that used the library lives on after its run.
    else if (!this.ended) this.note({ ended: true })
  }

  private apply(change: Change): void {
    if ("add" in change) this.live.set(change.add.name, change.add)
    else if ("gone" in change) this.live.delete(change.gone)
    else this.ended = true
  }

  private append(change: Change, durably: boolean): void {
    const file = openSync(this.path, "a", 0o600)
    try {
      writeFileSync(file, `\n${JSON.stringify(change)}`)
      if (durably) fsyncSync(file)
    } finally {
      closeSync(file)
    }
  }

  private note(change: Change): void {
    this.apply(change)
    try {
      this.append(change, false)
    } catch {
      // A full disk must not stop a clean-up. Without the line, `teardown` only finds the thing gone.
    }
  }
}

function isWhole(line: string): boolean {
  try {
    JSON.parse(line)
    return true
  } catch {
    return false
  }
}
