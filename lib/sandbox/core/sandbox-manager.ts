import { timed } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"
import { throwAsStoreCommand } from "../../result/blame"
import { Failure, hasCode } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { removeBorrowedFolder } from "./borrowed-folder"
import { type LostStoreOptions, LostStores } from "./lost-stores"
import { Mount, type Volume } from "./mount"
import { Mounter, type MounterOptions, type MountUse } from "./mounter"
import { type ResourceKind, resourceName } from "./names"
import { makeOwnFolder } from "./own-folder"
import { withWaitReason } from "./provider"
import type { Sandbox } from "./sandbox"
import { SandboxStarter, type StarterOptions } from "./sandbox-starter"
import { type Attachment, ledgerFields, needsFuse, type Role, type Store } from "./store"
import { type TimingOptions, Timings } from "./timings"

export interface MountRequest {
  volume: Volume
  role: Role
  /**
   * Mounts the store at the same path as every other request with this flag, as the user's files may hold that path.
   * Only one such sandbox may exist at a time.
   */
  samePath?: boolean
  /** The machine on which the sandbox should be. */
  near?: string
}

/** A sandbox, and for each requested store its mount or the reason why it has none. */
export interface Opened {
  sandbox: Sandbox
  /** The seconds that the provider took to create it. */
  seconds: number
  mounts: Map<Volume, Mount | Failure>
}

interface SandboxManagerOptions extends TimingOptions, LostStoreOptions, StarterOptions, MounterOptions {
  runId: string
  lifetimeS: number
  diskBytes?: number
  signal?: AbortSignal
}

/** Creates a run's stores, sandboxes and mounts, and records each in the ledger. */
export class SandboxManager {
  private readonly created: Record<ResourceKind, string[]> = { box: [], store: [], template: [] }

  constructor(
    private readonly options: SandboxManagerOptions,
    // The rest is shared with the managers that `scoped` makes.
    private readonly counts: Record<ResourceKind, number> = { box: 0, store: 0, template: 0 },
    private readonly times = new Timings(options),
    private readonly lost = new LostStores(options),
    private readonly starter = new SandboxStarter(options, times),
    private readonly mounter = new Mounter(options, times, lost),
    private readonly reused: { name?: string } = {},
  ) {}

  /** Seconds by label. None is part of a row. */
  get timings(): Record<string, number[]> {
    return this.times.byLabel
  }

  /** The machine of each sandbox, where the provider tells. */
  get machines(): Record<string, string> {
    return this.starter.machines
  }

  private newName(kind: ResourceKind): string {
    const name = resourceName(this.options.runId, kind, ++this.counts[kind])
    this.created[kind].push(name)
    return name
  }

  /** On the user's own machine, a sandbox's name is part of every path in it. */
  private sandboxName(samePath: boolean): string {
    const { provider, tracker } = this.options
    if (!samePath || provider.disposable) return this.newName("box")
    this.reused.name ??= this.newName("box")
    const { name } = this.reused
    if (tracker.holds(name))
      throw new Failure({ code: "NOT_DELETED", message: "The last sandbox could not be deleted." })
    this.created.box.push(name)
    return name
  }

  /** A manager for one part of the run, which `signal` stops without stopping the rest. */
  scoped(signal: AbortSignal | undefined): SandboxManager {
    return new SandboxManager(
      { ...this.options, signal },
      this.counts,
      this.times,
      this.lost,
      this.starter,
      this.mounter,
      this.reused,
    )
  }

  /** Removes the sandboxes and stores that this manager created. */
  async releaseOwn(): Promise<void> {
    const { box, store } = this.created
    for (const name of [...box.splice(0).reverse(), ...store.splice(0).reverse()])
      await this.options.tracker.release(name)
  }

  note(label: string, seconds: number): void {
    this.times.note(label, seconds)
  }

  /** `make` creates the store, and only that call is timed. After a failure the store is removed. */
  async addStore<T>(
    store: Store,
    make: (id: string) => Promise<T>,
  ): Promise<{ volume: Volume; made: T; seconds: number }> {
    const { tracker, signal, stepLimitS, scopes } = this.options
    await this.lost.requireUsable(store)
    const id = this.newName("store")
    const what = `create the store ${store.name}`
    const timedMake = (): Promise<[T, number]> => timed(() => make(id)).catch(throwAsStoreCommand)
    const remove = async (): Promise<void> => store.delete?.(id)
    try {
      const [made, seconds] = await (store.delete
        ? tracker.create({ kind: "store", name: id, ...ledgerFields(store, scopes) }, what, timedMake, remove, signal)
        : withTimeout(stepLimitS, what, timedMake, signal))
      await this.lost.requireUsable(store)
      return { volume: { store, id }, made, seconds }
    } catch (error) {
      const explained = withWaitReason(error, this.options.provider, id)
      if (!signal?.aborted) await tracker.release(id)
      throw explained
    }
  }

  async createStore(store: Store, bytes: number): Promise<{ volume: Volume; seconds: number; retries: number }> {
    const { volume, made, seconds } = await this.addStore(store, async (id) => store.create?.(id, bytes))
    return { volume, seconds: made?.seconds ?? seconds, retries: made?.retries ?? 0 }
  }

  /** Undefined if the store has no `sharedForm`, or the provider refuses that. */
  async createSharedForm({ sharedForm }: Store, bytes: number): Promise<Volume | undefined> {
    try {
      return sharedForm && (await this.createStore(sharedForm, bytes)).volume
    } catch (error) {
      if (hasCode(error, "NOT_SHARED")) return undefined
      throw error
    }
  }

  /** For a store that has hung: each step of its clean-up waits only this long. */
  limitCleanUp(store: Store, seconds: number): void {
    this.options.tracker.limitCleanUp(store, seconds)
  }

  async deleteStore({ id }: Volume): Promise<void> {
    await this.options.tracker.release(id)
  }

  /** Rejects if there is no sandbox. A store that cannot be mounted fails alone. */
  async open(requests: MountRequest[], template?: string, signal = this.options.signal): Promise<Opened> {
    const mounts = new Map<Volume, Mount | Failure>()
    const attached = new Map<Volume, Attachment>()
    for (const { volume, role } of requests) {
      const { store, id } = volume
      if (!store.attach) continue
      const attach = (): Promise<Attachment> => store.attach?.({ id, role, path: `/mnt/${id}` }) as Promise<Attachment>
      await withTimeout(this.options.stepLimitS, `attach ${store.name}`, attach, signal).then(
        (attachment) => attached.set(volume, attachment),
        (error: unknown) => mounts.set(volume, safeFailure(error)),
      )
    }
    const wanted = {
      lifetimeS: this.options.lifetimeS,
      mounts: requests.some(({ volume }) => needsFuse(volume.store)),
      diskBytes: this.options.diskBytes,
      template,
      nearMachine: requests[0]?.near,
      avoidMachines: [...new Set(requests.flatMap(({ volume }) => volume.writtenOn ?? []))],
    }
    const start = async (): Promise<[Sandbox, number]> => {
      const spec = {
        index: this.counts.box,
        name: this.sandboxName(requests.some(({ samePath }) => samePath)),
        ...wanted,
      }
      return this.starter.start({ ...spec, attachments: [...attached.values()] }, signal)
    }
    const [sandbox, seconds] = await start().catch((error: unknown) => {
      // The provider may have refused an attachment. The other stores can still be measured.
      if (signal?.aborted || attached.size === 0 || attached.size === requests.length) throw error
      for (const volume of attached.keys()) mounts.set(volume, safeFailure(error))
      attached.clear()
      return start()
    })
    for (const { volume, near: _, ...how } of requests.filter((request) => !mounts.has(request.volume))) {
      const mounting = this.mount(sandbox, volume, { ...how, path: attached.get(volume)?.path }, signal)
      mounts.set(volume, await mounting.catch(safeFailure))
    }
    signal?.throwIfAborted()
    return { sandbox, seconds, mounts }
  }

  /** A new sandbox with one store, or the failure of either. */
  async openWith(request: MountRequest, signal = this.options.signal): Promise<Mount> {
    const { sandbox, seconds, mounts } = await this.open([request], undefined, signal)
    const mount = mounts.get(request.volume)
    if (mount instanceof Mount) {
      if (request.volume.store.attach) mount.seconds += seconds
      return mount
    }
    await this.close(sandbox)
    throw mount
  }

  async mount(sandbox: Sandbox, volume: Volume, how: MountUse, signal = this.options.signal): Promise<Mount> {
    const { tracker, scopes } = this.options
    const { store, id } = volume
    const mount = await this.mounter.mount(sandbox, volume, how, signal)
    if (mount.borrowed && !tracker.holds(id)) {
      const folder = { kind: "folder", name: id, ...ledgerFields(store, scopes) } as const
      tracker.ledger.add(folder)
      tracker.adopt(folder, () => this.removeFolder(volume))
      const script = makeOwnFolder(mount.base, id)
      await mount.guard(() => sandbox.must(`make a folder on ${store.name}`, script, { signal }), signal)
    }
    return mount
  }

  provideProgram(sandbox: Sandbox, program: string, signal: AbortSignal): Promise<Failure | undefined> {
    return this.starter.provideProgram(sandbox, program, signal)
  }

  async unmount(mount: Mount): Promise<void> {
    await this.options.tracker.release(mount.name)
  }

  /** After a cut: the mount must not be flushed by an unmount. It is removed with its sandbox. */
  abandonMount(mount: Mount): void {
    this.options.tracker.forget(mount.name)
  }

  /** Unmounts, then deletes. Returns whether the sandbox is gone. */
  close(sandbox: Sandbox): Promise<boolean> {
    return this.options.tracker.release(sandbox.name)
  }

  /** Returns the template's name. The template is deleted at the end of the run. */
  async saveTemplate(sandbox: Sandbox): Promise<string> {
    const { tracker, provider, signal } = this.options
    const name = this.newName("template")
    const save = async (): Promise<void> => sandbox.connection.saveTemplate?.(name)
    const remove = async (): Promise<void> => provider.deleteTemplate?.(name)
    await tracker.create({ kind: "template", name }, "save a template", save, remove, signal)
    return name
  }

  /** Removes a run's folder from a borrowed store. It works after an abort too. */
  removeFolder(volume: Volume): Promise<void> {
    const open = (): Promise<Mount> => this.openWith({ volume, role: "recovery" }, new AbortController().signal)
    return removeBorrowedFolder(open, (sandbox) => this.close(sandbox))
  }
}
