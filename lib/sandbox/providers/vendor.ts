/** The parts that the adapters for disposable sandboxes share. */

import { setTimeout as sleep } from "node:timers/promises"
import type { Connection } from "../core/connection"
import { installNode } from "../core/deploy"
import { ownName } from "../core/names"
import type { Provider } from "../core/provider"
import type { Shell } from "../core/shell"
import type { Store } from "../core/store"
import { countRetries, noteRetry } from "../core/vendor-calls"

export const SANDBOX_HOME = "/var/tmp/archil-bench"

/** A container's main process: it sleeps for `$0` seconds and, as process 1, must handle SIGTERM itself. */
export const IDLE_SCRIPT = 'trap "exit 0" TERM; sleep "$0" & wait'

/** The properties of a provider whose sandboxes run in a vendor's cloud. */
export const HOSTED = { disposable: true, oneMachine: false, billed: true } as const

/** The vendor counts a request when it arrives, and not all take equally long to get there. */
const LIMIT_MARGIN = 1.1

/** Which events the files on a sandbox's own disk survive. */
export const ON_SANDBOX_DISK = { restart: "kept", recreate: "lost", template: "kept" } as const

/** `Provider.documented` for a vendor that has restarts, templates and volumes. */
export const USUAL_PERSISTENCE = {
  tools: ON_SANDBOX_DISK,
  files: ON_SANDBOX_DISK,
  volume: { restart: "kept", recreate: "kept" },
} as const

/** Calls `open` at the first use and shares its result. After a failure, the next use calls it again. */
export function lazy<T>(open: () => Promise<T>): () => Promise<T> {
  let opened: Promise<T> | undefined
  return () => {
    opened ??= open().catch((error: unknown) => {
      opened = undefined
      throw error
    })
    return opened
  }
}

/** The members of a connection that follow from a root shell. */
export function rootShell(
  exec: Shell["exec"],
  home: string = SANDBOX_HOME,
): Pick<Connection, "exec" | "home" | "provideNode"> {
  return { exec, home, provideNode: () => installNode({ exec }, home) }
}

/** Makes a `Provider.create` that reports how many calls were repeated. */
export function countingRetries<Spec>(
  create: (spec: Spec) => Promise<Connection>,
): (spec: Spec) => Promise<Connection> {
  return async (spec) => {
    const { value, retries } = await countRetries(() => create(spec))
    return { ...value, retries }
  }
}

/** A provider's own volume. `remove` gets only names that archil-bench made, and must accept a missing volume. */
export function volumeStore(
  create: (id: string, bytes: number) => Promise<unknown>,
  remove: (id: string) => Promise<unknown>,
): Store {
  return {
    name: "volume",
    recipe: { spec: "volume" },
    sharing: "shared",
    create: async (id, bytes) => ({ retries: (await countRetries(() => create(id, bytes))).retries }),
    delete: async (id) => void (await remove(ownName(id))),
    attach: async ({ id, path }) => ({ kind: "volume", source: id, path, readOnly: false }),
  }
}

/**
 * The longest sandbox lifetime that the account's plan allows. No call returns it, so it is learned from the first
 * refusal. A run that takes longer than this limit fails with the reason.
 */
export class PlanLimit {
  /** `secondsAllowedBy` reads the limit from an SDK's error. It returns 0 for any other error. */
  constructor(
    private readonly secondsAllowedBy: (error: Error) => number,
    private longestS: number = Number.POSITIVE_INFINITY,
  ) {}

  /** Calls `create` with the wanted lifetime, or with the plan's limit if that is shorter. */
  async apply<T>(wantedS: number, create: (lifetimeS: number) => Promise<T>): Promise<T> {
    const lifetimeS = Math.min(wantedS, this.longestS)
    try {
      return await create(lifetimeS)
    } catch (error) {
      const allowedS = this.secondsAllowedBy(error as Error)
      if (allowedS === 0 || allowedS >= lifetimeS) throw error
      this.longestS = allowedS
      noteRetry()
      return create(allowedS)
    }
  }
}

/**
 * Makes a `Provider.beforeCreate` that lets `count` sandboxes start in any `seconds`, which is the limit of the vendor's
 * smallest plan. A refusal would fail the sandbox, or add its wait to a figure.
 */
export function creationLimit(count: number, seconds: number): NonNullable<Provider["beforeCreate"]> {
  const startsMs: number[] = []
  return async (_, signal) => {
    const oldestMs = startsMs.length < count ? Number.NEGATIVE_INFINITY : (startsMs.shift() as number)
    const startMs = Math.max(performance.now(), oldestMs + seconds * 1000 * LIMIT_MARGIN)
    startsMs.push(startMs)
    await sleep(Math.max(0, startMs - performance.now()), undefined, { signal })
  }
}
