import { notePause, observePauses, timed } from "../../process/pauses"
import { succeeds } from "../../process/retry"
import { withTimeout } from "../../process/timeout"
import { throwAsStoreCommand } from "../../result/blame"
import { type Failure, hasCode } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { deploy, ensureNode, ensureProgram } from "./deploy"
import { Mount, type Volume } from "./mount"
import { type ResourceKind, resourceName } from "./names"
import { makeOwnFolder, removeOwnFolder } from "./own-folder"
import type { Provider, SandboxSpec } from "./provider"
import type { ResourceTracker } from "./resource-tracker"
import { Sandbox } from "./sandbox"
import { sh } from "./shell"
import { type Attachment, needsFuse, type Role, type Store, type Use } from "./store"

export interface MountRequest {
  volume: Volume
  role: Role
}

/** A sandbox, and for each requested store its mount or the reason why it has none. */
export interface Opened {
  sandbox: Sandbox
  /** The seconds that the provider took to create it. */
  seconds: number
  mounts: Map<Volume, Mount | Failure>
}

export interface SandboxManagerOptions {
  runId: string
  provider: Provider
  tracker: ResourceTracker
  /** The result of each store's `check`. */
  scopes: Map<Store, string>
  stepLimitS: number
  lifetimeS: number
  signal?: AbortSignal
  /** The type of file system that every store must be on. */
  expectFs?: string
  /** Called when a store's mount is gone, replaced or of another type. The manager then refuses to use that store. */
  onLost?(store: Store, failure: Failure): void
  /** Called when a sample of `timings` is left out because it spanned a pause. */
  onPause?(label: string): void
  onPrepared?(store: Store, found: Awaited<ReturnType<NonNullable<Store["prepare"]>>>): void
}

/** What a manager shares with those that `scoped` makes from it. */
class RunState {
  readonly timings: Record<string, number[]> = {}
  readonly machines: Record<string, string> = {}
  readonly counts: Record<ResourceKind | "mount", number> = { box: 0, store: 0, template: 0, mount: 0 }
  readonly prepared = new WeakMap<Sandbox, Set<Store>>()
  readonly programs = new WeakMap<Sandbox, Set<string>>()
  readonly lost = new Map<Store, Failure>()
}

/** Creates a run's stores, sandboxes and mounts, and records each in the ledger. */
export class SandboxManager {
  private readonly created: Record<ResourceKind, string[]> = { box: [], store: [], template: [] }

  constructor(
    private readonly options: SandboxManagerOptions,
    private readonly state: RunState = new RunState(),
  ) {}

  /** Seconds by label. None is part of a row. */
  get timings(): Record<string, number[]> {
    return this.state.timings
  }

  /** The machine of each sandbox, where the provider tells. */
  get machines(): Record<string, string> {
    return this.state.machines
  }

  get provider(): Provider {
    return this.options.provider
  }

  newName(kind: ResourceKind): string {
    const name = resourceName(this.options.runId, kind, ++this.state.counts[kind])
    this.created[kind].push(name)
    return name
  }

  /** A manager for one part of the run, which `signal` stops without stopping the rest. */
  scoped(signal: AbortSignal): SandboxManager {
    return new SandboxManager({ ...this.options, signal }, this.state)
  }

  /** Removes the sandboxes and stores that this manager created. */
  async releaseOwn(): Promise<void> {
    const { box, store } = this.created
    for (const name of [...box.splice(0).reverse(), ...store.splice(0).reverse()])
      await this.options.tracker.release(name)
  }

  note(label: string, seconds: number, paused = false): void {
    if (paused) {
      this.options.onPause?.(label)
      return
    }
    this.timings[label] ??= []
    this.timings[label].push(seconds)
  }

  /** `make` creates the store, and only that call is timed. After a failure the store is removed. */
  async addStore<T>(
    store: Store,
    make: (id: string) => Promise<T>,
  ): Promise<{ volume: Volume; made: T; seconds: number }> {
    const { tracker, signal, stepLimitS } = this.options
    await this.requireUsable(store)
    const id = this.newName("store")
    const what = `create the store ${store.name}`
    const timedMake = (): Promise<[T, number]> => timed(() => make(id)).catch(throwAsStoreCommand)
    const remove = async (): Promise<void> => store.delete?.(id)
    try {
      const [made, seconds] = await (store.delete
        ? tracker.create({ kind: "store", name: id, ...this.identify(store) }, what, timedMake, remove, signal)
        : withTimeout(stepLimitS, what, timedMake, signal))
      await this.requireUsable(store)
      return { volume: { store, id }, made, seconds }
    } catch (error) {
      if (!signal?.aborted) await tracker.release(id)
      throw error
    }
  }

  async createStore(store: Store, bytes: number): Promise<{ volume: Volume; seconds: number; retries: number }> {
    const { volume, made, seconds } = await this.addStore(store, async (id) => store.create?.(id, bytes))
    return { volume, seconds: made?.seconds ?? seconds, retries: made?.retries ?? 0 }
  }

  /** Runs `Store.tryOut`. After a failure the manager refuses to use that store. */
  async tryOut(store: Store): Promise<void> {
    const { stepLimitS, signal } = this.options
    const withNewStore = async (use: (sandbox: Sandbox, use: Use) => Promise<void>): Promise<void> => {
      const own = new SandboxManager(this.options, this.state)
      try {
        const mount = await own.openWith({ volume: (await own.createStore(store, 0)).volume, role: "writer" })
        await withTimeout(stepLimitS, `try ${store.name}`, () => use(mount.sandbox, mount.use), signal)
      } finally {
        if (!signal?.aborted) await own.releaseOwn()
      }
    }
    await store.tryOut?.(withNewStore).catch((error: unknown) => {
      signal?.throwIfAborted()
      this.markLost(store, safeFailure(error))
    })
  }

  /** For a store that has hung: each step that unmounts it or removes its folder waits only this long. */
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
      mounts: requests.some(({ volume }) => needsFuse(volume.store)),
      template,
      avoidMachines: [...new Set(requests.flatMap(({ volume }) => volume.writtenOn ?? []))],
    }
    const start = (): Promise<[Sandbox, number]> =>
      this.start({ ...wanted, attachments: [...attached.values()] }, signal)
    const [sandbox, seconds] = await start().catch((error: unknown) => {
      // The provider may have refused an attachment. The other stores can still be measured.
      if (signal?.aborted || attached.size === 0 || attached.size === requests.length) throw error
      for (const volume of attached.keys()) mounts.set(volume, safeFailure(error))
      attached.clear()
      return start()
    })
    for (const { volume, role } of requests.filter((request) => !mounts.has(request.volume))) {
      const mounting = this.mount(sandbox, volume, { role, path: attached.get(volume)?.path }, signal)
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

  async mount(
    sandbox: Sandbox,
    volume: Volume,
    how: Pick<Use, "role" | "branch"> & { path?: string },
    signal = this.options.signal,
  ): Promise<Mount> {
    const { tracker, expectFs } = this.options
    const { store, id } = volume
    const use = { ...how, id, path: how.path ?? `${sandbox.home}/mounts/${++this.state.counts.mount}` }
    const mount = new Mount(sandbox, store, use, { expectFs, onLost: (failure) => this.markLost(store, failure) })
    // The clean-up may mount a lost store again, at a new path.
    if (how.role !== "recovery" || store.verify) await this.requireUsable(store)
    await this.prepare(sandbox, store, signal)
    if (!how.path) await sandbox.must("make a mount point", sh`mkdir -p ${use.path}`, { signal })
    const entry = { name: nameOf(mount), sandbox: sandbox.name, node: sandbox.node, use, ...this.identify(store) }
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
    if (paused) notePause()
    if (needsFuse(store)) this.note("mount", mount.seconds, paused)
    if (how.role === "writer") volume.writtenOn = sandbox.connection.machine
    if (mount.borrowed && !tracker.holds(id)) {
      const folder = { kind: "folder", name: id, ...this.identify(store) } as const
      tracker.ledger.add(folder)
      tracker.adopt(folder, () => this.removeFolder(volume))
      const script = makeOwnFolder(mount.base, id)
      await mount.guard(() => sandbox.must(`make a folder on ${store.name}`, script, { signal }), signal)
    }
    return mount
  }

  /** Installs a program once in a disposable sandbox that lacks it. Returns the failure, if that did not work. */
  async provideProgram(sandbox: Sandbox, program: string, signal: AbortSignal): Promise<Failure | undefined> {
    const tried = this.state.programs.get(sandbox) ?? new Set()
    if (!sandbox.disposable || tried.has(program)) return undefined
    this.state.programs.set(sandbox, tried.add(program))
    try {
      await this.step("program_setup", `install ${program}`, () => ensureProgram(sandbox, program, signal), signal)
      return undefined
    } catch (error) {
      signal.throwIfAborted()
      return safeFailure(error)
    }
  }

  async unmount(mount: Mount): Promise<void> {
    await this.options.tracker.release(nameOf(mount))
  }

  /** After a cut: the mount must not be flushed by an unmount. It is removed with its sandbox. */
  abandonMount(mount: Mount): void {
    this.options.tracker.forget(nameOf(mount))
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

  /** Removes a run's folder from a borrowed store, through a new sandbox. It works after an abort too. */
  async removeFolder(volume: Volume): Promise<void> {
    const withMount = async <T>(work: (mount: Mount) => Promise<T>): Promise<T> => {
      const mount = await this.openWith({ volume, role: "recovery" }, new AbortController().signal)
      return mount.guard(() => work(mount)).finally(() => this.close(mount.sandbox))
    }
    const committed = await withMount(async (mount) => {
      await removeOwnFolder(mount.base, volume.id, {
        run: (script) => mount.sandbox.must(`remove ${mount.dir}`, script),
        removeTrees: (paths) => mount.sandbox.ask("removeTrees", { paths }),
      })
      const commit = mount.commit()
      return !commit || succeeds(mount.sandbox.time("commit", commit, mount.variables))
    })
    if (committed) return
    await withMount(({ sandbox, dir }) =>
      sandbox.must(`remove ${dir} for good, as the commit command fails`, sh`test ! -e ${dir}`),
    )
  }

  private async requireUsable(store: Store): Promise<void> {
    const lost = this.state.lost.get(store)
    if (lost) throw lost
    await store.verify?.(this.options.expectFs).catch((error: unknown) => {
      if (hasCode(error, "MOUNT_CHANGED", "WRONG_FILE_SYSTEM")) this.markLost(store, safeFailure(error))
      throw error
    })
  }

  private markLost(store: Store, failure: Failure): void {
    if (this.state.lost.has(store)) return
    this.state.lost.set(store, failure)
    this.options.onLost?.(store, failure)
  }

  private identify(store: Store): { recipe: Store["recipe"]; scope: string | null } {
    return { recipe: store.recipe, scope: this.options.scopes.get(store) ?? null }
  }

  private async start(
    wanted: Omit<SandboxSpec, "name" | "index" | "lifetimeS">,
    signal: AbortSignal | undefined,
  ): Promise<[Sandbox, number]> {
    const { tracker, provider, stepLimitS, lifetimeS } = this.options
    const spec = { index: this.state.counts.box, name: this.newName("box"), lifetimeS, ...wanted }
    const { name } = spec
    let started: Sandbox | undefined
    try {
      const create = (): Promise<[Sandbox["connection"], number]> => timed(() => provider.create(spec))
      const remove = (): Promise<void> => {
        started?.disconnect()
        return provider.delete(name)
      }
      const { value, paused } = await observePauses(() =>
        tracker.create({ kind: "sandbox", name }, "create a sandbox", create, remove, signal),
      )
      const [connection, seconds] = value
      if (paused) notePause()
      this.note("sandbox_create", seconds, paused)
      if (connection.machine) this.machines[name] = connection.machine
      const sandbox = new Sandbox(name, connection, provider.disposable, stepLimitS)
      started = sandbox
      await this.step("setup", "set the sandbox up", () => ensureNode(sandbox, provider.nodeAdvice), signal)
      await this.step("deploy", "deploy the bundle", () => deploy(sandbox), signal)
      return [sandbox, seconds]
    } catch (error) {
      if (!signal?.aborted) await tracker.release(name)
      throw error
    }
  }

  private async prepare(sandbox: Sandbox, store: Store, signal: AbortSignal | undefined): Promise<void> {
    const done = this.state.prepared.get(sandbox) ?? new Set()
    if (!store.prepare || done.has(store)) return
    const found = await this.step("store_setup", `set up ${store.name}`, async () => store.prepare?.(sandbox), signal)
    this.state.prepared.set(sandbox, done.add(store))
    this.options.onPrepared?.(store, found)
  }

  private async step<T>(label: string, what: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const take = (): Promise<[T, number]> => timed(() => withTimeout(2 * this.options.stepLimitS, what, work, signal))
    const { value: outcome, paused } = await observePauses(take)
    const [value, seconds] = outcome
    this.note(label, seconds, paused)
    return value
  }
}

function nameOf({ sandbox, use }: Mount): string {
  return `${sandbox.name}:${use.path}${use.branch ? `@${use.branch}` : ""}`
}
