import type { Tuning } from "../../options/tuning"
import type { Warning } from "../../result/measurement-schema"
import type { Sandbox } from "./sandbox"

/** Storage that a provider can attach only as it creates a sandbox. */
export interface Attachment {
  /** `source` is a folder on the provider's host, or the name of one of its volumes. */
  kind: "folder" | "volume"
  source: string
  /** Where it must appear in the sandbox. */
  path: string
  /** True for a watcher, which only reads. */
  readOnly: boolean
}

/**
 * Why a store is mounted. A `writer` or `reader` is its only user; a `watcher` reads while a writer has it mounted; each `peer`
 * writes a folder of its own beside other peers; `recovery` follows a writer that was cut without an unmount.
 */
export type Role = "writer" | "reader" | "watcher" | "peer" | "recovery"

/** One use of one store in one sandbox. */
export interface Use {
  /** The name that `create` was given. */
  id: string
  role: Role
  /** The branch to mount in place of the store itself. */
  branch?: string
  /** The mount point: the attachment's path, or else an empty folder. */
  path: string
}

export interface Forking {
  /** For the result, in a few words. */
  how: string
  /** Returns the seconds it took, timed inside the sandbox where it runs there. */
  checkpoint?(sandbox: Sandbox, use: Use, checkpoint: string): Promise<number>
  /** Runs on the user's machine. It may return text that replaces `how`. */
  branch?(id: string, checkpoint: string, branch: string): Promise<string | undefined>
  /** Whether a branch is a separate store, to be attached and deleted by its name. */
  separate?: boolean
  /** Frees the space that a round used. Deleting the store must remove the rest. */
  discard?(id: string, checkpoint: string, branch: string): Promise<void>
}

/** How to stop a store's client, or its device, without letting it flush. */
export interface Cut {
  what: string
  cannotShow: string
  /** Whether the writer must be killed first, as its writes could otherwise still be acknowledged. */
  writerFirst: boolean
  run(sandbox: Sandbox, use: Use): Promise<void>
}

/** A kind of storage, of which a run creates several instances. Constructing the object contacts nothing. */
export interface Store {
  /** The name of its column. */
  name: string
  /** JSON from which `teardown` can recreate this object, with no secret in it. */
  recipe: { spec: string; [key: string]: unknown }
  /** `private` is deleted with its sandbox; `watchable` has one writer, but others may read. */
  sharing: "private" | "exclusive" | "watchable" | "shared"
  /**
   * For work that needs several sandboxes on one store, where that must be asked for: the store in that form. If the
   * provider refuses it, its `create` throws NOT_SHARED and removes this member.
   */
  sharedForm?: Store
  /** Whether it cannot be attached to a sandbox together with another store. */
  needsOwnSandbox?: boolean
  /** For a private store: provisioning is the time until a new sandbox answers. */
  provisionedWithSandbox?: boolean
  /** The shortest wait after its turn, for a client that uploads after a delay. */
  settleS?: number
  /** What the provision row times, if that is more than one call. */
  provisionHow?: string
  /** Why it has no `fork`, as a sentence. */
  whyNoFork?: string
  /** Why a running sandbox cannot see what another writes, as a sentence. */
  whyNoVisibility?: string
  /** A watcher can mount it only after a sandbox has written to it and stopped. */
  watchedOnlyOnceWritten?: boolean
  /** The store may add to these two until the clean-up ends. They are copied to its result. */
  warnings?: Warning[]
  details?: Record<string, string>
  /** The other variants of its store file: each one's name and `--store` value. */
  variants?: Record<string, string>
  /**
   * The remedy of `explain` that the commands on it run with.
   * @internal
   */
  tuning?: Tuning

  /** As `Provider.check`, for a store with an account or programs of its own. */
  check?(): Promise<string>
  /** The part of `check` that contacts nothing, for `--dry-run`. */
  checkLocally?(): Promise<void>
  /** For a store at a fixed path on the host: throws unless it is on the mount that `check` saw, of the type `expectFs`. */
  verify?(expectFs?: string): Promise<void>
  /** After `check`: the provider's policy for a deleted store as a clause, and whether its storage then stays. */
  retention?(forks: boolean): { policy: string; stays: boolean }
  /** What `create` would send, for `--dry-run`. */
  manifests?(id: string, bytes: number): object[]
  /**
   * Returns once it can be attached, with the count of calls that had to be repeated. `bytes` is the space needed.
   * `seconds` replaces the time of the whole call, for a store that must tidy up after the timed part.
   */
  create?(id: string, bytes: number): Promise<{ retries: number; seconds?: number } | undefined>
  /** A store that does not exist counts as deleted. Without this, a run works in a folder of its own and removes that. */
  delete?(id: string): Promise<void>

  /** What the provider must attach as it creates the sandbox. It may wait for the last writer to detach. */
  attach?(use: Use): Promise<Attachment>
  /** Set-up in a new sandbox before its first mount, such as installing a client. */
  prepare?(sandbox: Sandbox): Promise<{ warnings?: Warning[]; distanceMs?: number } | undefined>
  /** It may return the seconds of the call that came after the mount was ready, which are then not counted. */
  mount?(sandbox: Sandbox, use: Use): Promise<void> | Promise<number>
  /** Untimed work once the store is in the mount table. */
  afterMount?(sandbox: Sandbox, use: Use): Promise<void>
  /** The folder under the mount point to which the run keeps. `afterMount` makes it. */
  subfolder?(id: string): string
  /** Called before every ordinary stop, also after a mount that failed and from `teardown`. */
  unmount?(sandbox: Sandbox, use: Use): Promise<void>
  /** For a store that is a plain folder and not a mount: its path. Any other store must appear in the mount table. */
  folder?(sandbox: Sandbox, use: Use): string

  /** The command that makes writes persist, run inside every timed write. */
  commit?(use: Use): string
  /** Variables for every command on this store. Secrets travel in a private file. */
  environment?(use: Use): { env?: Record<string, string>; secrets?: Record<string, string> }
  /** For a private store: what makes a read in the writer's own sandbox as cold as it can be. */
  beforeRead?: { how: string; run(sandbox: Sandbox): Promise<void> }
  fork?: Forking
  cut?: Cut
  /** Stops its remaining processes on the user's machine, once the run is over. */
  close?(): void
}

/** The store as work that needs several sandboxes gets it. */
export function forSharing(store: Store): Store {
  return store.sharedForm ?? store
}

/** Whether the store is mounted from inside the sandbox. */
export function needsFuse({ mount, folder }: Store): boolean {
  return Boolean(mount && !folder)
}

/** What a ledger entry needs to find the store again. `scopes` has the result of each store's `check`, which holds for a renamed copy too. */
export function ledgerFields(
  store: Store,
  scopes: Map<Store, string>,
): Pick<Store, "recipe"> & { scope: string | null } {
  const { recipe } = store
  return { recipe, scope: [...scopes].find(([checked]) => checked.recipe === recipe)?.[1] ?? null }
}
