import { type Failure, hasCode } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import type { Store } from "./store"

export interface LostStoreOptions {
  /** The type of file system that every store must be on. */
  expectFs?: string
  /** Called once for each store that is lost. */
  onLost?(store: Store, failure: Failure): void
}

/** The stores that a run refuses to use, such as one whose mount is gone, replaced or of another type. */
export class LostStores {
  private readonly failures = new Map<Store, Failure>()

  constructor(private readonly options: LostStoreOptions) {}

  async requireUsable(store: Store): Promise<void> {
    const lost = this.failures.get(store)
    if (lost) throw lost
    await store.verify?.(this.options.expectFs).catch((error: unknown) => {
      if (hasCode(error, "MOUNT_CHANGED", "MOUNT_MISSING", "WRONG_FILE_SYSTEM")) this.add(store, safeFailure(error))
      throw error
    })
  }

  add(store: Store, failure: Failure): void {
    if (this.failures.has(store)) return
    this.failures.set(store, failure)
    this.options.onLost?.(store, failure)
  }
}
