/** Calls `listener` when the signal aborts, or at once if it has aborted. Returns a function that removes the listener. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener()
  else signal?.addEventListener("abort", listener)
  return () => signal?.removeEventListener("abort", listener)
}

/** A controller that also aborts when `parent` does, with the same reason. Early Node 18 has no `AbortSignal.any`. */
export class LinkedAbortController extends AbortController {
  /** Stops following the parent. Call it when the work has ended, as the parent may live much longer. */
  readonly unlink: () => void

  constructor(parent: AbortSignal | undefined) {
    super()
    this.unlink = onAbort(parent, () => this.abort(parent?.reason))
  }
}

/** Rejects when the signal aborts, without waiting for the work. */
export function unlessAborted<T>(signal: AbortSignal | undefined, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const removeListener = onAbort(signal, () => reject(signal?.reason))
    work.then(resolve, reject).finally(removeListener)
  })
}
