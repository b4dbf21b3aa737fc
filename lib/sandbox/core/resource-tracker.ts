import { sortBy, uniqBy } from "es-toolkit"
import { retry, succeeds } from "../../process/retry"
import { withTimeout } from "../../process/timeout"
import { Failure, hasCode, toFailure, UsageError } from "../../result/failure"
import type { Warning } from "../../result/measurement-schema"
import { safeFailure } from "../../result/redact"
import type { Leftover, Resource } from "../../result/sandbox-schema"
import type { Entry, Ledger } from "./ledger"
import type { Store } from "./store"

/** No clean-up step waits longer than this, whatever the stall timeout is. */
const LONGEST_STEP_S = 120

const CREATION_GRACE_S = 3

/** Another try would end in the same way. */
const FINAL_ERRORS = ["STEP_TIMEOUT", "STALLED", "OTHER_ACCOUNT", "MOUNT_CHANGED", "FOREIGN_MOUNT"]

interface Tracked {
  entry: Entry
  remove(): Promise<void>
  /** Whether the creating call succeeded. That call may still be running after its time limit. */
  creation?: Promise<boolean>
  failure?: Failure
}

/** Tracks the resources of a run. Each is recorded before it exists, and they are removed newest first. */
export class ResourceTracker {
  readonly removed: Resource[] = []
  readonly warnings: Warning[] = []
  private readonly tracked = new Map<string, Tracked>()
  private readonly mountsIn = new Map<string, string[]>()
  /** The shorter limits of the stores that have hung, by their recipe. */
  private readonly limits = new Map<unknown, number>()

  constructor(
    readonly ledger: Ledger,
    private readonly stepLimitS: number,
    /** Aborting this signal skips the remaining clean-up. */
    private readonly abandon?: AbortSignal,
  ) {}

  /** Tracks a resource that is already in the ledger. */
  adopt(entry: Entry, remove: () => Promise<void>): Tracked {
    const tracked = { entry, remove }
    this.tracked.set(entry.name, tracked)
    if (entry.kind === "mount")
      this.mountsIn.set(entry.sandbox, [entry.name, ...(this.mountsIn.get(entry.sandbox) ?? [])])
    return tracked
  }

  /** Shortens each clean-up step of a store that has hung. What stays is left to `teardown`. */
  limitCleanUp({ recipe }: Store, seconds: number): void {
    this.limits.set(recipe, seconds)
  }

  holds(name: string): boolean {
    return this.tracked.has(name)
  }

  /** Adds the resource to the ledger, then creates it. `what` completes "Could not ...". */
  create<T>(
    entry: Entry,
    what: string,
    make: () => Promise<T>,
    remove: () => Promise<void>,
    signal?: AbortSignal,
  ): Promise<T> {
    signal?.throwIfAborted()
    this.ledger.add(entry)
    const tracked = this.adopt(entry, remove)
    const start = (): Promise<T> => {
      const creating = make()
      tracked.creation = succeeds(creating)
      return creating
    }
    return withTimeout(this.stepLimitS, what, start, signal)
  }

  /** Removes a resource, and first a sandbox's mounts. Never throws: a resource that stays is in `leftovers`. */
  async release(name: string): Promise<boolean> {
    const tracked = this.tracked.get(name)
    if (!tracked) return true
    const mounts = this.mountsIn.get(name) ?? []
    for (const mount of mounts) if (!this.tracked.get(mount)?.failure) await this.release(mount)

    try {
      this.requireNoForeignMount(name)
      await this.remove(tracked)
    } catch (error) {
      tracked.failure = safeFailure(error)
      return false
    }
    for (const mount of mounts) {
      const failure = this.tracked.get(mount)?.failure
      if (failure) this.warnings.push(uncleanUnmount(mount, failure))
      this.forget(mount)
    }
    this.mountsIn.delete(name)
    this.forget(name)
    return true
  }

  /** Stops tracking a resource that is gone, such as a mount whose client was cut. */
  forget(name: string): void {
    const entry = this.tracked.get(name)?.entry
    if (entry && entry.kind !== "mount") this.removed.push(this.resource(entry))
    this.tracked.delete(name)
    this.ledger.remove(name)
  }

  /** Sandboxes are removed first, as they use the stores, and again after a folder's removal has left one. Each kind is removed newest first. */
  async releaseAll(): Promise<Leftover[]> {
    const tried = new Set<Entry>()
    for (const kinds of [["sandbox"], ["folder"], ["sandbox", "template", "store"]]) {
      const due = [...this.tracked.values()].filter(({ entry }) => kinds.includes(entry.kind) && !tried.has(entry))
      for (const { entry } of sortBy(due.reverse(), [({ entry }) => entry.kind !== "sandbox"])) {
        tried.add(entry)
        await this.release(entry.name)
      }
    }
    this.ledger.close()
    return this.leftovers()
  }

  leftovers(): Leftover[] {
    const notRemoved = new Failure({ code: "NOT_REMOVED", message: "It has not been removed yet." })
    const own = [...this.tracked.values()].map(({ entry, failure }) => ({
      ...this.resource(entry),
      error: (failure ?? notRemoved).detail,
    }))
    const foreign = own.flatMap((one) => (one.error.mounts ?? []).map((name) => ({ ...one, kind: "mount", name })))
    return [...own, ...uniqBy(foreign, ({ name }) => name)]
  }

  /** A store's own delete command could follow a mount that someone made inside it. */
  private requireNoForeignMount(store: string): void {
    for (const { entry, failure } of this.tracked.values()) {
      if (entry.kind === "mount" && entry.use.id === store && hasCode(failure, "FOREIGN_MOUNT")) throw failure
    }
  }

  /** Removing a half-created resource may end the call that creates it. If not, it is removed again after that call. */
  private async remove({ entry, creation, remove }: Tracked): Promise<void> {
    const { kind, name } = entry
    const shortened = "recipe" in entry && this.limits.get(entry.recipe)
    const limit = shortened || Math.min(this.stepLimitS + 5, LONGEST_STEP_S)
    const hasEnded = (seconds: number): Promise<boolean> =>
      succeeds(withTimeout(seconds, "wait", async () => creation, this.abandon))
    const what = `remove the ${kind} ${name}`
    // A mount command that never ends is removed with its sandbox.
    if (!(await hasEnded(CREATION_GRACE_S)) && kind !== "mount") {
      const removed = await succeeds(withTimeout(limit, what, remove, this.abandon))
      if (removed && (await hasEnded(0.1)) && (await creation) === false) return
      if (!(await hasEnded(limit))) {
        this.abandon?.throwIfAborted()
        const message = "The call that creates it has not ended, so it may yet appear."
        throw new Failure({ code: "STILL_CREATING", message })
      }
    }
    // An adapter may throw anything, and `retry` repeats neither a TypeError nor a value that is not an error.
    const tryRemove = (): Promise<void> =>
      withTimeout(limit, what, remove, this.abandon).catch((error: unknown) => {
        throw error instanceof UsageError ? error : toFailure(error)
      })
    await retry(tryRemove, {
      attempts: 3,
      delayMs: 500,
      when: (error) => !this.abandon?.aborted && !hasCode(error, ...FINAL_ERRORS),
    })
  }

  private resource({ kind, name }: Entry): Resource {
    return { kind, name, provider: this.ledger.head.provider.name }
  }
}

function uncleanUnmount(mount: string, failure: Failure): Warning {
  return {
    code: "unclean-unmount",
    message: `${mount} was removed with its sandbox, without an unmount, so its last writes may not have been flushed. Check the store's unmount command. ${failure.message}`,
  }
}
