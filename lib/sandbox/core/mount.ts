import { requireFileSystem } from "../../directory/target/mount-identity"
import type { MountRecord } from "../../directory/target/mount-record"
import { foreignMounts } from "../../directory/target/remove-tree"
import { notePause, observePauses, timed } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"
import { Failure, hasCode } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import type { AwaitedMount, MountState } from "../agent/mount"
import { ownFolder } from "./own-folder"
import type { Provider } from "./provider"
import type { Sandbox, Variables } from "./sandbox"
import { sh } from "./shell"
import type { Store, Use } from "./store"

/** One store that a run has created. */
export interface Volume {
  store: Store
  id: string
  /** The machine of its latest writer, where the provider tells. */
  writtenOn?: string
  /** Set once it could be mounted alone, and not together with the others. */
  needsOwnSandbox?: boolean
}

/** Whether the provider tells that this mount is on the machine that wrote the store. */
export function isOnWritersMachine({ sandbox }: Mount, { writtenOn }: Volume): boolean {
  return writtenOn !== undefined && writtenOn === sandbox.connection.machine
}

export function onOneMachine({ oneMachine }: Provider, mounts: Mount[]): boolean {
  const machines = new Set(mounts.map(({ sandbox }) => sandbox.connection.machine))
  return Boolean(oneMachine) || (machines.size === 1 && !machines.has(undefined))
}

interface MountChecks {
  /** The type of file system that the store must be on. */
  expectFs?: string
  /** Called when the mount is gone, replaced or of another type. */
  onLost?(failure: Failure): void
}

/** How long a mount may take to appear after its command has returned or moved to the background. */
const APPEAR_MS = 10_000

/** A store as one sandbox sees it. */
export class Mount {
  /** The seconds that the store's own mount step took, timed from outside. */
  seconds = 0
  /** The seconds of the first look at the mount, where `seconds` does not include it. */
  firstLookS = 0
  /** Set once the mount is gone, replaced or of another type. */
  lost: Failure | undefined
  private recorded: MountRecord | undefined

  constructor(
    readonly sandbox: Sandbox,
    readonly store: Store,
    readonly use: Use,
    private readonly checks: MountChecks = {},
  ) {}

  /** Its name in the ledger. */
  get name(): string {
    const { sandbox, use } = this
    return `${sandbox.name}:${use.path}${use.branch ? `@${use.branch}` : ""}`
  }

  /** The mount that `confirm` saw. */
  get record(): MountRecord {
    if (!this.recorded) throw new Error(`${this.store.name} has not been confirmed`)
    return this.recorded
  }

  /** A store that the run cannot delete may hold the user's files, so the run uses a folder of its own. */
  get borrowed(): boolean {
    return !this.store.delete && this.store.sharing !== "private"
  }

  /** The store's top folder. */
  get base(): string {
    const { store, sandbox, use } = this
    return store.folder?.(sandbox, use) ?? (store.subfolder ? `${use.path}/${store.subfolder(use.id)}` : use.path)
  }

  /** The directory to measure. */
  get dir(): string {
    return this.borrowed ? ownFolder(this.base, this.use.id) : this.base
  }

  get variables(): Variables {
    const { env, secrets } = this.store.environment?.(this.use) ?? {}
    return { env: { BENCH_STORE: this.use.id, BENCH_MOUNT: this.use.path, ...env }, secrets }
  }

  /** The store's commit command, then the user's. */
  commit(userCommand?: unknown): string | undefined {
    const commands = [this.store.commit?.(this.use), userCommand].filter((command) => command) as string[]
    return commands.length > 1 ? commands.map((command) => sh`(eval ${command})`).join(" && ") : commands[0]
  }

  /** Records the store's mount. Fails if the store is missing, as the run would measure the disk beneath. */
  async confirm(signal?: AbortSignal): Promise<void> {
    const { sandbox, store, checks } = this
    this.recorded = await (store.folder ? this.findFolder(signal) : this.awaitMount(signal))
    // A container may see a host's folder as another type, so such a store is checked only on the host.
    if (!checks.expectFs || (store.verify && sandbox.disposable)) return
    try {
      requireFileSystem(this.record.path, checks.expectFs, this.record.type)
    } catch (error) {
      throw this.markLost(safeFailure(error))
    }
  }

  /** Throws unless the store is still on the confirmed mount. */
  async verify(signal?: AbortSignal): Promise<void> {
    if (this.lost) throw this.lost
    const { sandbox, store, record } = this
    const check = (limited: AbortSignal): Promise<unknown> => sandbox.ask("verifyMount", record, { signal: limited })
    await withTimeout(sandbox.stepLimitS, `look at ${store.name}`, check, signal).catch((error: unknown) => {
      throw this.explain(error)
    })
  }

  /** Runs `work` between two checks of the mount. A lost mount replaces the error that it caused. */
  async guard<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    await this.verify(signal)
    const value = await work().catch(async (error: unknown) => {
      await this.verify(signal).catch(() => undefined)
      throw this.lost ?? error
    })
    await this.verify(signal)
    return value
  }

  /** Returns the error to throw, and remembers a lost mount. */
  explain(error: unknown): unknown {
    if (!hasCode(error, "MOUNT_CHANGED")) return error
    const { store, use } = this
    if (store.folder) return this.markLost(safeFailure(error))
    const message = `The mount of ${store.name} at ${use.path} is gone or was replaced, so nothing more was measured or written there.`
    return this.markLost(new Failure({ code: "NOT_MOUNTED", path: use.path, message }))
  }

  /** Succeeds if nothing is mounted afterwards, even if the store's unmount command fails. */
  async unmount(): Promise<void> {
    const { sandbox, store, use } = this
    if (!store.mount || store.folder) return store.unmount?.(sandbox, use)
    let failure: unknown = new Failure({
      code: "STILL_MOUNTED",
      message: `${use.path} is still mounted after its unmount.`,
    })
    await store.unmount?.(sandbox, use).catch((error: unknown) => {
      failure = error
    })
    const { mounted, inside } = await this.inspect()
    if (mounted) throw inside.length > 0 ? foreignMounts(inside) : failure
  }

  private async findFolder(signal?: AbortSignal): Promise<MountRecord> {
    const { sandbox, dir } = this
    const what = `find ${dir} in the sandbox`
    await sandbox.must(what, sh`test -d ${dir}`, { signal })
    const identify = (limited: AbortSignal): Promise<MountRecord> =>
      sandbox.ask("identifyMount", { path: dir }, { signal: limited })
    return withTimeout(sandbox.stepLimitS, what, identify, signal)
  }

  private async awaitMount(signal?: AbortSignal): Promise<MountRecord> {
    const { sandbox, store, use } = this
    const limitMs = Math.min(APPEAR_MS, sandbox.stepLimitS * 1000)
    const check = (limited: AbortSignal): Promise<AwaitedMount> =>
      sandbox.ask("awaitMount", { path: use.path, limitMs }, { signal: limited })
    const { value, paused } = await observePauses(() =>
      timed(() => withTimeout(sandbox.stepLimitS + limitMs / 1000, `look at ${use.path}`, check, signal)),
    )
    const [{ record, late, seconds: inside }, seconds] = value
    // A mount that continues in the background takes longer than its command.
    if (late) this.seconds += seconds
    else this.firstLookS = inside
    if (late && paused) notePause()
    if (record) return record
    const message = `Nothing is mounted at ${use.path}, though mounting ${store.name} reported success, so it is not measured.`
    throw new Failure({ code: "NOT_MOUNTED", path: use.path, message })
  }

  private markLost(failure: Failure): Failure {
    this.lost ??= failure
    this.checks.onLost?.(this.lost)
    return this.lost
  }

  private inspect(): Promise<MountState> {
    const { sandbox, use } = this
    const ask = (signal: AbortSignal): Promise<MountState> =>
      sandbox.ask("inspectMount", { path: use.path, follow: false }, { signal })
    return withTimeout(sandbox.stepLimitS, `look at ${use.path}`, ask)
  }
}
