import { notePause, observePauses, timed } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"
import { throwAsStoreCommand } from "../../result/blame"
import type { LostStores } from "./lost-stores"
import { Mount, type Volume } from "./mount"
import type { ResourceTracker } from "./resource-tracker"
import type { Sandbox } from "./sandbox"
import { sh } from "./shell"
import { ledgerFields, needsFuse, type Store, type Use } from "./store"
import type { Timings } from "./timings"

type Prepared = Awaited<ReturnType<NonNullable<Store["prepare"]>>>

export type MountUse = Pick<Use, "role" | "branch"> & { path?: string; samePath?: boolean }

export interface MounterOptions {
  tracker: ResourceTracker
  /** The result of each store's `check`. */
  scopes: Map<Store, string>
  expectFs?: string
  onPrepared?(store: Store, found: Prepared): void
}

/** Prepares a sandbox for a store, and mounts the store in it. */
export class Mounter {
  private count = 0
  private readonly prepared = new WeakMap<Sandbox, Set<Store>>()

  constructor(
    private readonly options: MounterOptions,
    private readonly timings: Timings,
    private readonly lost: LostStores,
  ) {}

  async mount(sandbox: Sandbox, volume: Volume, how: MountUse, signal?: AbortSignal): Promise<Mount> {
    const { tracker, expectFs, scopes } = this.options
    const { store, id } = volume
    const { samePath, ...rest } = how
    const point = samePath ? `s${id.slice(id.lastIndexOf("-") + 1)}` : ++this.count
    const use = { ...rest, id, path: how.path ?? `${sandbox.home}/mounts/${point}` }
    const mount = new Mount(sandbox, store, use, { expectFs, onLost: (failure) => this.lost.add(store, failure) })
    // The clean-up may mount a lost store again, at a new path.
    if (how.role !== "recovery" || store.verify) await this.lost.requireUsable(store)
    await this.prepare(sandbox, store, signal)
    if (!how.path) await sandbox.must("make a mount point", sh`mkdir -p ${use.path}`, { signal })
    const entry = { name: mount.name, sandbox: sandbox.name, node: sandbox.node, use, ...ledgerFields(store, scopes) }
    const attach = (): Promise<[unknown, number]> =>
      timed(async () => store.mount?.(sandbox, use)).catch(throwAsStoreCommand)
    const unmount = (): Promise<void> => mount.unmount()
    const { paused } = await observePauses(async () => {
      const [waitedS, seconds] = await tracker.create(
        { kind: "mount", ...entry },
        `mount ${store.name}`,
        attach,
        unmount,
        signal,
      )
      mount.seconds = seconds - (typeof waitedS === "number" ? waitedS : 0)
      await mount.confirm(signal)
    })
    await withTimeout(sandbox.stepLimitS, `set up ${store.name}`, async () => store.afterMount?.(sandbox, use), signal)
    if (paused) notePause()
    if (needsFuse(store)) this.timings.note("mount", mount.seconds, paused)
    if (how.role === "writer") volume.writtenOn = sandbox.connection.machine
    return mount
  }

  private async prepare(sandbox: Sandbox, store: Store, signal: AbortSignal | undefined): Promise<void> {
    const done = this.prepared.get(sandbox) ?? new Set()
    if (!store.prepare || done.has(store)) return
    const setUp = async (): Promise<Prepared> => store.prepare?.(sandbox)
    const found = await this.timings.step("store_setup", `set up ${store.name}`, setUp, signal)
    this.prepared.set(sandbox, done.add(store))
    this.options.onPrepared?.(store, found)
  }
}
