import { AsyncLocalStorage } from "node:async_hooks"
import os from "node:os"
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises"
import { Failure, hasCode } from "../result/failure"

/**
 * A pause is a time in which this process did not run: Ctrl-Z, SIGSTOP, a frozen cgroup, a suspended machine, or other
 * processes taking all the CPU. A sample that spans a pause is discarded and taken again.
 */

const TICK_MS = 100

/** A timer that is this late counts as a pause. Shorter delays are normal on a busy machine. */
const LATE_MS = 1000

/** After a watch this short, a timer would be much of the cost of a call in a session. */
const SHORT_MS = 20

const ATTEMPTS = 3

export interface PauseWatch {
  /** When the latest pause ended, by `performance.now()`; null if there was none since the watch began. */
  resumedAt(): number | null
  /** Ends the watch, and returns whether there was a pause. */
  stop(): Promise<boolean>
}

const watches = new Set<() => void>()

function onContinue(): void {
  for (const notify of watches) notify()
}

interface Clocks {
  monotonic: number
  wall: number
  cpuMs: number
}

function readClocks(): Clocks {
  const { user, system } = process.cpuUsage()
  return { monotonic: performance.now(), wall: Date.now(), cpuMs: (user + system) / 1000 }
}

/** Many busy workers also make the timer late. The time for which they must have run is no pause. */
export function isPause(last: Clocks, now: Clocks, countCpus: () => number): boolean {
  // The monotonic clock stops while the machine is suspended, so the wall clock is checked too.
  const excessMs = Math.max(now.monotonic - last.monotonic, now.wall - last.wall) - TICK_MS - LATE_MS
  return excessMs > 0 && excessMs > (now.cpuMs - last.cpuMs) / countCpus()
}

/** Node has `availableParallelism` from 18.14 on. */
function countCpus(): number {
  return os.availableParallelism?.() ?? Math.max(1, os.cpus().length)
}

export function watchForPauses(): PauseWatch {
  let resumedAt: number | null = null
  let last = readClocks()
  const began = last.monotonic
  const resumed = (): void => {
    resumedAt = performance.now()
  }
  const tick = (): void => {
    const now = readClocks()
    if (isPause(last, now, countCpus)) resumed()
    last = now
  }
  const timer = setInterval(tick, TICK_MS).unref()
  if (watches.size === 0) process.on("SIGCONT", onContinue)
  watches.add(resumed)
  return {
    resumedAt: () => {
      tick()
      return resumedAt
    },
    stop: async () => {
      // Lets the event loop deliver a pending SIGCONT.
      await (performance.now() - began < SHORT_MS ? nextTurn().then(() => nextTurn()) : sleep(1))
      tick()
      clearInterval(timer)
      if (watches.delete(resumed) && watches.size === 0) process.off("SIGCONT", onContinue)
      return resumedAt !== null
    },
  }
}

export function pausedFailure(): Failure {
  const message =
    "archil-bench was paused (stopped, suspended or short of CPU) while it took this sample, so the sample was discarded. Run again."
  return new Failure({ code: "PAUSED", message })
}

/**
 * In a trial, a sample's timed parts run inside adapters and in other processes. Each part reports a pause to the sample
 * that it belongs to, so a pause in the sample's untimed work discards nothing.
 */
const currentSample = new AsyncLocalStorage<{ paused: boolean }>()

/** Marks the current sample, if there is one, as spanning a pause of the controller or the agent. */
export function notePause(): void {
  const sample = currentSample.getStore()
  if (sample) sample.paused = true
}

/** Runs `take`, and returns whether one of its timed parts spanned a pause. */
export async function observePauses<T>(take: () => Promise<T>): Promise<{ value: T; paused: boolean }> {
  const sample = { paused: false }
  const value = await currentSample.run(sample, take)
  return { value, paused: sample.paused }
}

/** Throws PAUSED if a timed part of `take` spanned a pause. PAUSED also replaces an error, which the pause may have caused. */
export async function unlessPaused<T>(take: () => Promise<T>): Promise<T> {
  const { value: outcomes, paused } = await observePauses(() => Promise.allSettled([take()]))
  const [outcome] = outcomes
  if (paused) throw pausedFailure()
  if (outcome.status === "rejected") throw outcome.reason
  return outcome.value
}

/** Runs `take` again while it throws PAUSED, `attempts` times at most. `attempt` counts from 0. */
export async function repeatWhilePaused<T>(
  take: (attempt: number) => Promise<T>,
  onPause: () => unknown,
  attempts: number = ATTEMPTS,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await take(attempt)
    } catch (error) {
      if (!hasCode(error, "PAUSED")) throw error
      await onPause()
      if (attempt + 1 === attempts) throw error
    }
  }
}

/**
 * `repeatWhilePaused` for a sample that is timed as a whole in this process. A time-out that spans a pause is discarded
 * too. Any other error is passed on.
 */
export function retakeIfPaused<T>(take: () => Promise<T>, onPause: () => unknown, attempts?: number): Promise<T> {
  const takeWatched = async (): Promise<T> => {
    const watch = watchForPauses()
    try {
      const sample = await take()
      if (!(await watch.stop())) return sample
    } catch (error) {
      const paused = await watch.stop()
      if (!(paused && error instanceof Failure && error.status === "timed-out")) throw error
    }
    throw pausedFailure()
  }
  return repeatWhilePaused(takeWatched, onPause, attempts)
}

/** Returns the value and the seconds that `work` took. A pause of this process meanwhile marks the current sample. */
export async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const watch = watchForPauses()
  const began = performance.now()
  try {
    const value = await work()
    return [value, (performance.now() - began) / 1000]
  } finally {
    if (await watch.stop()) notePause()
  }
}
