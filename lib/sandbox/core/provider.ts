import { hasCode, toFailure } from "../../result/failure"
import type { Warning } from "../../result/measurement-schema"
import { safeFailure } from "../../result/redact"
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
  /** The path of a JSON file that is merged into every Pod's manifest. */
  podOverrides?: string
  /**
   * That file's content, in a ledger.
   * @internal
   */
  savedOverrides?: Record<string, unknown>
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
  /** The machine of a sandbox whose stores are compared with this one's. It outranks `avoidMachines`. */
  nearMachine?: string
  /** The room that the work needs on the sandbox's own disk. */
  diskBytes?: number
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
  /** Creates a `pvc:CLASS` or `claim:NAME` store. */
  claim?(recipe: Store["recipe"]): Store
  /** The sandbox's own disk, if it needs more than the common `disk` store. */
  disk?: Store
  /** What `Connection.cut` does, and what surviving that cannot show. */
  cut?: { what: string; cannotShow: string }
  /** What survives, according to the vendor's documentation. */
  documented?: Partial<Record<PersistenceCell["state"], Partial<Record<PersistenceCell["event"], "kept" | "lost">>>>
  /** What to do when the sandbox has no usable Node. */
  nodeAdvice?: string
  /** What `check` has found. They are copied to the result. */
  warnings?: Warning[]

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
  /** Untimed work just before `create`, such as a wait for the vendor's rate limit. */
  beforeCreate?(spec: SandboxSpec, signal?: AbortSignal): Promise<void>
  create(spec: SandboxSpec): Promise<Connection>
  /** For a sandbox or store that is still being created: what it waits for, as a sentence. */
  whyWaiting?(name: string): string | undefined
  /** Returns the running sandbox with this name, or null. It never starts a sandbox. */
  connect(name: string): Promise<Connection | null>
  /** Deletes a sandbox in any state. A sandbox that does not exist counts as deleted. */
  delete(name: string): Promise<void>
  deleteTemplate?(name: string): Promise<void>
  /** Closes the connections that would keep the process alive. */
  close?(): Promise<void>
}

/** Adds the provider's reason to the error of a creation that ran out of time. */
export function withWaitReason(error: unknown, { whyWaiting }: Provider, name: string): unknown {
  const reason = hasCode(error, "STEP_TIMEOUT", "BUDGET") && whyWaiting?.(name)
  return reason ? safeFailure(toFailure(error).with(reason)) : error
}
