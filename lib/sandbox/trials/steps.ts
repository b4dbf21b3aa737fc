/** Single steps that several trials take, and what the failure of a step does. Only an abort ends a whole trial. */
import { poll } from "../../process/retry"
import { withTimeout } from "../../process/timeout"
import { Failure, failed, hasCode } from "../../result/failure"
import type { Measurement } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import { safeFailure } from "../../result/redact"
import type { Mount } from "../core/mount"
import type { Sandbox } from "../core/sandbox"
import { SandboxFiles } from "../transfer/files"
import type { StoreRecorder } from "./store-recorder"
import type { Trial } from "./trial"

const LOOK_AGAIN_MS = 1000

/** Limits `work` by `--stall-timeout`. `what` completes "Could not ...". */
export function withStepLimit<T>(trial: Trial, what: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withTimeout(trial.settings.stall_timeout_s, what, work, trial.signal)
}

/** Returns the error of `work` as a value. */
export async function orFailure<T>({ signal }: Trial, work: () => Promise<T>): Promise<T | Failure> {
  signal.throwIfAborted()
  try {
    return await work()
  } catch (error) {
    signal.throwIfAborted()
    return safeFailure(error)
  }
}

/** If `work` fails, fails `rows` of these stores and returns undefined. */
export async function attempt<T>(
  trial: Trial,
  stores: { recorder: StoreRecorder }[],
  rows: readonly MetricId[],
  work: () => Promise<T>,
): Promise<T | undefined> {
  const outcome = await orFailure(trial, work)
  if (!(outcome instanceof Failure)) return outcome
  for (const { recorder } of stores) recorder.fail(outcome, rows)
  return undefined
}

/** For work that belongs to no row: a failure is returned, and makes the command exit 1. */
export async function tolerate<T>(trial: Trial, work: () => Promise<T>): Promise<T | Failure> {
  const outcome = await orFailure(trial, work)
  if (outcome instanceof Failure) trial.fault(outcome)
  return outcome
}

/** Returns a failed measurement, in the unit of `metric`, if `measure` fails. */
export async function measured(
  trial: Trial,
  metric: MetricId,
  measure: () => Promise<Measurement>,
): Promise<Measurement> {
  const outcome = await orFailure(trial, measure)
  return outcome instanceof Failure ? failed(metric, outcome) : outcome
}

/** Runs the store's commit command and the user's, if there is one. */
export async function commit({ settings, signal }: Trial, mount: Mount): Promise<void> {
  const command = mount.commit(settings.commit)
  if (command) await mount.sandbox.time(`commit ${mount.store.name}`, command, { ...mount.variables, signal })
}

/** Records a store's machine and mount, for a trial that runs no directory benchmark. */
export async function recordEnvironment(trial: Trial, { result }: StoreRecorder, mount: Mount): Promise<void> {
  if (result.environment) return
  const { sandbox, store, use } = mount
  // A borrowed store does not have the mount's `dir` yet.
  const path = store.folder?.(sandbox, use) ?? use.path
  const found = await withStepLimit(trial, `look at ${store.name}`, (signal) =>
    sandbox.ask("whereabouts", { path }, { signal }),
  )
  Object.assign(result, found)
}

/**
 * Data that is late is not lost: repeats `look` until it returns true or `--look-again` has passed. Only an error of the
 * last look counts.
 */
export async function lookAgain(
  trial: Trial,
  mount: Mount,
  look: (signal: AbortSignal) => Promise<boolean>,
): Promise<boolean> {
  let latest: boolean | Failure | undefined
  const lookOnce = async (): Promise<boolean> => {
    latest = await orFailure(trial, () => withStepLimit(trial, `read ${mount.store.name} back`, look))
    return latest === true
  }
  const limitMs = trial.settings.look_again_s * 1000
  // If the mount went away meanwhile, the empty folder beneath it would look like lost data.
  return mount.guard(async () => {
    await poll(lookOnce, { intervalMs: Math.min(LOOK_AGAIN_MS, limitMs), limitMs })
    if (latest instanceof Failure) throw latest
    return latest === true
  }, trial.signal)
}

/** Returns "" for a file that does not exist. Any other error is thrown, as it does not show that the file is lost. */
export function readIfExists(sandbox: Sandbox, folder: string, name: string, signal: AbortSignal): Promise<string> {
  const reading = new SandboxFiles(sandbox, folder).read(name, { signal })
  return reading.catch((error: unknown) => (hasCode(error, "ENOENT") ? "" : Promise.reject(error)))
}
