import pRetry from "p-retry"
import pWaitFor from "p-wait-for"

export interface RetryOptions {
  /** Tries in all. Default: no limit. */
  attempts?: number
  /** No try starts later than this after the first. Default: no limit. */
  limitMs?: number
  /** The wait before the second try. It doubles each time, up to `longestDelayMs`. */
  delayMs: number
  longestDelayMs?: number
  /** Whether an error is worth another try. Default: every error but a TypeError is. */
  when?(error: Error): boolean | Promise<boolean>
  signal?: AbortSignal
}

/** Repeats `work` until it succeeds, and throws its last error once the limits are used up. `attempt` counts from 1. */
export function retry<T>(work: (attempt: number) => Promise<T>, options: RetryOptions): Promise<T> {
  const { attempts = Number.POSITIVE_INFINITY, when = (): boolean => true } = options
  return pRetry(work, {
    retries: attempts - 1,
    maxRetryTime: options.limitMs,
    minTimeout: options.delayMs,
    maxTimeout: options.longestDelayMs,
    signal: options.signal,
    shouldRetry: ({ error }) => when(error),
  })
}

export interface PollOptions {
  intervalMs: number
  /** Default: no limit. */
  limitMs?: number
  signal?: AbortSignal
}

/**
 * Calls `ask` until it returns something other than null or false. Returns null if a call that began after `limitMs`
 * still had no answer. An earlier answer may be from before a pause of this process. A running call is never abandoned.
 */
export async function poll<T>(
  ask: () => Promise<T | null | false> | T | null | false,
  options: PollOptions,
): Promise<T | null> {
  const deadline = performance.now() + (options.limitMs ?? Number.POSITIVE_INFINITY)
  let found: T | null = null
  const check = async (): Promise<boolean> => {
    options.signal?.throwIfAborted()
    const isLast = performance.now() >= deadline
    const answer = await ask()
    found = answer === false ? null : answer
    return found !== null || isLast
  }
  await pWaitFor(check, { interval: options.intervalMs })
  return found
}

/** Waits for the work, and returns false in place of its error. */
export function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  )
}
