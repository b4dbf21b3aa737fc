import type { BenchEvent } from "../agent/bench"
import type { MountState } from "../agent/mount"
import type { DirectoryResult, Mode } from "../result/directory-schema"
import { Failure } from "../result/failure"
import { hideKnownSecrets } from "../result/redact"
import type { RawOptions } from "../runner/options"
import { timed, within } from "./bounded"
import type { Sandbox, Variables } from "./sandbox"
import { sh } from "./shell"
import type { Store, Use } from "./store"

/** One store that a run has made. */
export interface Volume {
  store: Store
  id: string
}

export interface BenchOptions {
  options: RawOptions
  name?: string
  /** A folder under the mount's `dir` to work in. */
  folder?: string
  /** For `load`: where the files will appear that let the timed loop start, and the run go on after it. */
  barrier?: string
  signal?: AbortSignal
  onEvent?(event: BenchEvent): void
}

/** How long a mount command that has returned, or has put itself in the background, may take to show. */
const APPEAR_MS = 10_000

/** A store as one sandbox sees it. */
export class Mount {
  /** The seconds that the store's own mount step took, timed from outside. */
  seconds = 0
  private mountPoint: string | null = null

  constructor(
    readonly sandbox: Sandbox,
    readonly store: Store,
    readonly use: Use,
  ) {}

  /** A store that is not ours to delete may hold the user's files, so the run keeps to a folder of its own. */
  get borrowed(): boolean {
    return !this.store.delete && this.store.sharing !== "private"
  }

  /** Where the measuring happens. */
  get dir(): string {
    const base = this.store.folder?.(this.sandbox, this.use) ?? this.use.path
    return this.borrowed ? `${base}/archil-bench/${this.use.id}` : base
  }

  get variables(): Variables {
    const { env, secrets } = this.store.environment?.(this.use) ?? {}
    return { env: { BENCH_STORE: this.use.id, BENCH_MOUNT: this.use.path, ...env }, secrets }
  }

  /** The store's commit command, then the user's. */
  commit(users?: unknown): string | undefined {
    const commands = [this.store.commit?.(this.use), users].filter((command) => command) as string[]
    return commands.length > 1 ? commands.map((command) => sh`sh -c ${command}`).join(" && ") : commands[0]
  }

  /** Fails unless the store is really there. Otherwise the run would measure the disk under the mount point. */
  async confirm(signal?: AbortSignal): Promise<void> {
    const { sandbox, store, use } = this
    if (store.folder) {
      await sandbox.must(`find ${this.dir} in the sandbox`, sh`test -d ${this.dir}`, { signal })
      return
    }
    const limitMs = Math.min(APPEAR_MS, sandbox.stepLimitS * 1000)
    const look = (limited: AbortSignal): Promise<MountState & { late: boolean }> =>
      sandbox.ask("awaitMount", { path: use.path, limitMs }, { signal: limited })
    const [state, seconds] = await timed(() =>
      within(sandbox.stepLimitS + limitMs / 1000, `look at ${use.path}`, look, signal),
    )
    this.mountPoint = state.mountPoint
    // A mount that goes on in the background is not done when its command is.
    if (state.late) this.seconds += seconds
    if (state.mounted) return
    const message = `Nothing is mounted at ${use.path}, though mounting ${store.name} reported success, so it is not measured.`
    throw new Failure({ code: "NOT_MOUNTED", path: use.path, message })
  }

  /** Runs one mode of the benchmark here, inside the sandbox. */
  async bench(mode: Mode, { options, name, folder, barrier, signal, onEvent }: BenchOptions): Promise<DirectoryResult> {
    const writes = mode === "write" || mode === "mark"
    const input = {
      dir: folder ? `${this.dir}/${folder}` : this.dir,
      mode,
      name,
      barrier,
      options: { ...options, commit: writes ? this.commit(options.commit) : undefined },
    }
    const result = await this.sandbox.ask("bench", input, { ...this.variables, signal, onEvent })
    const { resolved, mount_point } = result.target
    if (this.mountPoint !== null && resolved && mount_point !== this.mountPoint) {
      const message = `${this.store.name} is no longer mounted at ${this.use.path}, so the figures would be of another disk.`
      throw new Failure({ code: "NOT_MOUNTED", path: this.use.path, message })
    }
    return withoutSecrets(result)
  }

  /** What is not mounted counts as unmounted, whatever the store's own command says. */
  async unmount(): Promise<void> {
    const { sandbox, store, use } = this
    const complaint = await store.unmount?.(sandbox, use).then(
      () => null,
      (error: unknown) => error,
    )
    if (!store.mount || store.folder) {
      if (complaint) throw complaint
    } else if (await this.isMounted()) {
      throw (
        complaint ?? new Failure({ code: "STILL_MOUNTED", message: `${use.path} is still mounted after its unmount.` })
      )
    }
  }

  private async isMounted(): Promise<boolean> {
    const { sandbox, use } = this
    const ask = (signal: AbortSignal): Promise<MountState> =>
      sandbox.ask("inspectMount", { path: use.path, follow: false }, { signal })
    return (await within(sandbox.stepLimitS, `look at ${use.path}`, ask)).mounted
  }
}

/** The sandbox does not know which of its variables are secret, and a mount's source or an error may quote one. */
function withoutSecrets(result: DirectoryResult): DirectoryResult {
  const hide = (value: unknown): unknown => (typeof value === "string" ? hideKnownSecrets(value) : value)
  return JSON.parse(JSON.stringify(result), (key, value: unknown) => {
    if (key === "options" && Array.isArray(value)) return value.map(hide)
    return ["source", "mount_root", "commit", "message", "error"].includes(key) ? hide(value) : value
  }) as DirectoryResult
}
