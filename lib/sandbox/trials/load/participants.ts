/** The sandboxes that load a store together, and how they start at the same moment. */
import { setMaxListeners } from "node:events"
import { modeOf } from "../../../directory/runner/modes"
import type { TrialSettings } from "../../../options/settings"
import { LinkedAbortController } from "../../../process/abort"
import { inParallel } from "../../../process/parallel"
import { timed } from "../../../process/pauses"
import { poll } from "../../../process/retry"
import type { DirectoryResult } from "../../../result/directory-schema"
import { Failure, isFinding } from "../../../result/failure"
import { METRICS, type MetricId } from "../../../result/metrics"
import { safeFailure } from "../../../result/redact"
import { counted } from "../../../result/units"
import { measureOffset } from "../../core/clock-offset"
import type { Mount, Volume } from "../../core/mount"
import type { Role } from "../../core/store"
import { bench } from "../bench"
import type { StoreRecorder } from "../store-recorder"
import type { Trial } from "../trial"
import type { Share } from "./curve"

export interface Participant {
  mount: Mount
  /** Its clock minus the controller's, or 0 if that is within the uncertainty. */
  offsetMs: number
  /** The typical round trip of one call to its agent. */
  tripMs: number
}

const CLOCK_TRIPS = 3
const BARRIER_POLL_MS = 5

/** Time for the start time to reach every sandbox, in addition to two round trips to the slowest one. */
const MARGIN_MS = 200

/** These warnings are expected under load, where one sandbox's rate changes as the others start and end. */
const IGNORED_WARNINGS = ["same-machine", "unstable", "call-stalled", "burst"]

function inSandbox(index: number, count: number, error: unknown): Failure {
  return safeFailure(error).with(`This happened in sandbox ${index + 1} of ${count}.`)
}

/** Like `inParallel`, with one item for each sandbox. An error names its sandbox. */
export function forEachSandbox<T, R>(
  items: T[],
  limit: number,
  work: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  return inParallel(items, limit, (item, index) =>
    work(item, index).catch((error: unknown) => Promise.reject(inSandbox(index, items.length, error))),
  )
}

export async function closeSandboxes({ manager, settings }: Trial, participants: { mount: Mount }[]): Promise<void> {
  await inParallel(participants, settings.concurrency, ({ mount }) => manager.close(mount.sandbox))
}

/** Opens one sandbox for each volume, a few at a time. If one fails, the others are deleted. */
export async function openSandboxes(trial: Trial, volumes: Volume[], role: Role): Promise<Participant[]> {
  const { manager, settings, signal } = trial
  const opened: { mount: Mount }[] = []
  try {
    return await forEachSandbox(volumes, settings.concurrency, async (volume) => {
      const mount = await manager.openWith({ volume, role })
      const phase = `${volume.store.name}: starting ${counted(volumes.length, "sandbox", "sandboxes")}`
      if (opened.push({ mount }) === 1) trial.announce(phase)
      const { offset, uncertainty, tripMs } = await measureOffset(mount.sandbox, signal, CLOCK_TRIPS)
      return { mount, offsetMs: Math.abs(offset) > uncertainty ? offset : 0, tripMs }
    })
  } catch (error) {
    signal.throwIfAborted()
    await closeSandboxes(trial, opened)
    throw error
  }
}

function shareOf(metric: MetricId, result: DirectoryResult, offsetMs: number, recorder: StoreRecorder): Share {
  const measurement = result.measurements[metric]
  if (measurement?.status !== "ok" || result.timed_until_ms === undefined) {
    const detail = measurement?.status === "ok" ? result.error : measurement?.error
    const status = measurement && measurement.status !== "ok" && isFinding(measurement) ? measurement.status : "failed"
    throw new Failure(detail ?? { code: "NOT_RUN", message: `The sandbox returned no ${metric} measurement.` }, status)
  }
  recorder.warn(...measurement.warnings.filter(({ code }) => !IGNORED_WARNINGS.includes(code)))
  const endedAtMs = result.timed_until_ms - offsetMs
  const { runs: [run] = [], n, per_second, median, unit, direct } = measurement
  const seconds = measurement.seconds?.[0] ?? run?.seconds
  if (METRICS[metric].duration && seconds && (unit === "IOPS" || unit === "MB/s"))
    return { unit, amount: median * seconds, seconds, endedAtMs, direct }
  if (run) return { unit: "MB/s", amount: run.bytes / 1e6, seconds: run.seconds, endedAtMs, direct }
  if (METRICS[metric].repeats === "batch" && per_second)
    return { unit: "files/s", amount: n, seconds: n / per_second, endedAtMs }
  if (n === 1 && median > 0 && (unit === "s" || unit === "ms")) {
    const { operations: amount = 1 } = METRICS[metric]
    const eachS = unit === "ms" ? median / 1000 : median
    return { unit: amount > 1 ? "ops/s" : "runs/s", amount, seconds: amount * eachS, endedAtMs }
  }
  const message = `The ${metric} measurement does not say how long its work took.`
  throw new Failure({ code: "UNSUPPORTED", message }, "unsupported")
}

/**
 * Runs one workload in every sandbox at once. Each does its set-up and waits, all get the same start time, and each waits
 * again until the last has finished. The first to fail stops the others, as the rest would be a smaller load. A sandbox
 * that hangs fails by its stall timeout, or because it stops answering.
 */
export async function runTogether(
  trial: Trial,
  recorder: StoreRecorder,
  participants: Participant[],
  metric: MetricId,
  { folderOf, settings }: { folderOf(index: number): string; settings: Partial<TrialSettings> },
): Promise<Share[]> {
  trial.signal.throwIfAborted()
  const stop = new LinkedAbortController(trial.signal)
  const { signal } = stop
  setMaxListeners(0, signal)
  const waiting = new Map(["start", "finish"].map((point) => [point, new Set<number>()]))
  const barrierFile = (mount: Mount): string => `${mount.sandbox.home}/barrier-${metric}`
  const failAt = (index: number) => (error: unknown) => stop.abort(inSandbox(index, participants.length, error))

  const running = participants.map(({ mount, offsetMs }, index) =>
    bench(trial, recorder, mount, modeOf(metric), {
      settings: { ...settings, only: [metric], runs: 1 },
      folder: folderOf(index),
      barrier: barrierFile(mount),
      signal,
      onEvent: (event) => "progress" in event && waiting.get(event.progress.waitingFor ?? "")?.add(index),
    })
      .then((result) => shareOf(metric, result, offsetMs, recorder))
      .catch(failAt(index)),
  )

  const allWaitingFor = (point: string): Promise<unknown> =>
    poll(() => signal.aborted || waiting.get(point)?.size === participants.length, { intervalMs: BARRIER_POLL_MS })
  const release = async (point: string, atMs: number): Promise<void> => {
    const calls: Promise<unknown>[] = []
    for (const [index, { mount, offsetMs }] of participants.entries()) {
      const input = { path: `${barrierFile(mount)}-${point}`, atMs: atMs + offsetMs }
      calls.push(mount.sandbox.ask("openBarrier", input, { signal }).catch(failAt(index)))
    }
    await Promise.all(calls)
  }
  const leadMs = MARGIN_MS + 2 * Math.max(...participants.map(({ tripMs }) => tripMs))
  await allWaitingFor("start")
  // After a pause here, the start time would reach some sandboxes late.
  await timed(() => release("start", Date.now() + leadMs))
  await allWaitingFor("finish")
  await release("finish", 0)
  const shares = await Promise.all(running)
  stop.unlink()
  trial.signal.throwIfAborted()
  signal.throwIfAborted()
  return shares as Share[]
}
