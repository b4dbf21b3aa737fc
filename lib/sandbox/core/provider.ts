import type { PersistenceCell } from "../../result/trial-schemas/persistence"
import type { Connection } from "./connection"
import type { Shell } from "./shell"
import type { Attachment, Store } from "./store"

/** The user's choices. They are saved in the ledger and the result, so they never hold a credential. */
export interface ProviderOptions {
  hosts?: string[]
  image?: string
  cpus?: number
  memoryBytes?: number
  region?: string
  cloud?: boolean
  /** A file for `ssh -F`. */
  sshConfig?: string
  /** The folder under which `local` and `ssh` make their sandboxes. */
  scratch?: string
  /** For `kubernetes`, as its flags of the same names. */
  context?: string
  namespace?: string
  runtimeClass?: string
  accessMode?: "ReadWriteMany" | "ReadWriteOnce" | "ReadWriteOncePod"
  volumeBytes?: number
  runAsUser?: number
  nodeSelector?: string[]
  tolerations?: string[]
  pullSecret?: string
  /** A provider file: where it is, where its commands run, and its content unless that seems to hold a credential. */
  file?: { path: string; cwd: string; content?: unknown }
}

export interface SandboxSpec {
  /** Unique, and in the ledger already: at most 50 lower-case letters, digits and hyphens. */
  name: string
  /** Counts the sandboxes of a run from 0, for a provider that spreads them over hosts. */
  index: number
  attachments: Attachment[]
  /** Whether a store will be mounted from inside, which needs /dev/fuse and the right to mount. */
  mounts: boolean
  /** For the vendor's own time limit, which ends the sandbox if the clean-up never runs. */
  lifetimeS: number
  /** A name that was given to `saveTemplate`. */
  template?: string
  /** Where the attached stores were written, by `Connection.machine`. Another machine makes a read colder. */
  avoidMachines?: string[]
}

/** Creates and deletes sandboxes. Constructing a provider contacts nothing and needs no SDK or credential. */
export interface Provider {
  name: string
  options: ProviderOptions
  /** What a result saves in place of `options`, where those are not for sharing. */
  describe?(): Record<string, unknown>
  /** Whether a sandbox may be set up freely. The user's own machines are never changed. */
  disposable: boolean
  /** Whether all sandboxes share one kernel, so that nothing is truly cold or remote. */
  oneMachine: boolean
  /** Whether a sandbox costs the user money. */
  billed: boolean
  /** Whether a sandbox gets a short time limit, as a billed one does, although it is not billed. */
  shortLived?: boolean
  /** Counts that differ from the method's. */
  rounds?: { provision?: number; visibility?: number }
  /** Where `dir:` stores live, and whether a folder there appears in a sandbox under its own path. */
  host?: Shell & { samePath: boolean; local: boolean }
  /** The provider's own attachable storage. */
  volume?: Store
  /** Whether an account may lack volumes. Creating one then throws NOT_ENABLED. */
  volumesAreOptional?: boolean
  /** Creates a `pvc:CLASS` store. */
  claim?(recipe: Store["recipe"]): Store
  /** The sandbox's own disk, if it needs more than the common `disk` store. */
  disk?: Store
  /** What `Connection.cut` does, and what surviving that cannot show. */
  cut?: { what: string; cannotShow: string }
  /** What survives, according to the vendor's documentation. */
  documented?: Partial<Record<PersistenceCell["state"], Partial<Record<PersistenceCell["event"], "kept" | "lost">>>>
  /** What to do when the sandbox has no usable Node. */
  nodeAdvice?: string

  /**
   * Throws a UsageError, with the remedy, if an SDK, program or credential is missing. Otherwise it returns the account
   * and region, with no secret: a missing resource counts as deleted only in the same account and region.
   */
  check(): Promise<string>
  /** Throws a UsageError, with the remedy, if its sandboxes are known to have no FUSE. */
  checkFuse?: () => Promise<void>
  /** The version of the provider's program or SDK. */
  version?(): Promise<string>
  /** Untimed work before the first sandbox, such as pulling an image. */
  prepare?(): Promise<void>
  /** What `create` would send, for `--dry-run`. */
  manifests?(spec: SandboxSpec): object[]
  create(spec: SandboxSpec): Promise<Connection>
  /** Returns the running sandbox with this name, or null. It never starts a sandbox. */
  connect(name: string): Promise<Connection | null>
  /** Deletes a sandbox in any state. A sandbox that does not exist counts as deleted. */
  delete(name: string): Promise<void>
  deleteTemplate?(name: string): Promise<void>
  /** Closes the connections that would keep the process alive. */
  close?(): Promise<void>
}
