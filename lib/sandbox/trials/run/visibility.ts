import { setTimeout as sleep } from "node:timers/promises"
import { MARKER_TEXT } from "../../../directory/target/marker"
import { POLL_INTERVAL_MS } from "../../../directory/workloads/watch"
import { LinkedAbortController } from "../../../process/abort"
import { timed, unlessPaused } from "../../../process/pauses"
import { Failure, failed } from "../../../result/failure"
import type { Measurement } from "../../../result/measurement-schema"
import { median, succeeded } from "../../../result/statistics"
import { type ClockOffset, measureOffset } from "../../core/clock-offset"
import { isOnWritersMachine, type Mount } from "../../core/mount"
import type { Sandbox } from "../../core/sandbox"
import { bench } from "../bench"
import { roundsOf } from "../rows"
import { attempt, readIfExists } from "../steps"
import type { StoreRecorder } from "../store-recorder"
import { awaiting, inNewSandbox, type MountedStore, type StoreRun, takeTurns } from "../store-run"
import type { Trial } from "../trial"
import { trialWarnings } from "../warnings"

/** A store in two sandboxes. `mount` is the writer's. */
interface WatchedStore extends MountedStore {
  watcher: Mount
}

type Round = NonNullable<Measurement["rounds"]>[number]

const WEEK_S = 7 * 24 * 3600
const MARKER_ROOM_BYTES = 2 ** 20

/** Turns the rounds' raw lags into the visibility row. `skew` is the watcher's clock minus the writer's. */
export function judgeLags(rounds: Round[], skew: ClockOffset, limitS: number): Measurement {
  const corrected = Math.abs(skew.offset) > skew.uncertainty
  const clock = { offset_ms: skew.offset, uncertainty_ms: skew.uncertainty, corrected }
  const warnings = corrected ? [trialWarnings.clockCorrected(skew.offset, skew.uncertainty)] : []
  const facts = { rounds, clock, poll_interval_ms: POLL_INTERVAL_MS, limit_s: limitS, warnings }
  const lags = rounds.map(({ raw_lag_ms: raw }) => (raw === null ? null : raw - (corrected ? skew.offset : 0)))

  // An uncorrected offset adds an error of up to the uncertainty.
  if (lags.some((lag) => lag !== null && lag < -2 * skew.uncertainty)) {
    const message =
      "A marker was seen before it was written, even allowing for the clocks' offset, so a clock was stepped during the rounds. Run again."
    return { ...failed("visibility", new Failure({ code: "CLOCK_STEPPED", message })), ...facts }
  }
  const samples = lags.map((lag) => (lag === null || lag > limitS * 1000 ? null : Math.max(0, lag)))
  if (Number.isFinite(median(samples))) return { ...succeeded("visibility", samples), ...facts }
  const missed = samples.filter((sample) => sample === null).length
  const message = `In ${missed} of ${samples.length} rounds the marker took more than the limit of ${limitS} s.`
  return { ...failed("visibility", new Failure({ code: "NOT_SEEN", message }, "timed-out")), samples, ...facts }
}

function rawLag(seen: Measurement | undefined): number | null {
  if (seen?.seen_at_ms !== undefined && seen.written_at_ms !== undefined) return seen.seen_at_ms - seen.written_at_ms
  if (seen?.status === "interrupted" || seen?.status === "timed-out") return null
  throw seen && "error" in seen ? new Failure(seen.error, seen.status) : new Error("watch returned no measurement")
}

/**
 * Waits until the watcher is ready, then for the delay, and then writes the marker. The limit counts from the marker,
 * so the controller ends the watch. The watcher's own limit is only a safeguard.
 */
async function runRound(trial: Trial, store: WatchedStore, name: string, delayMs: number): Promise<Round> {
  const { recorder, mount: writer, watcher } = store
  const { timeout_s, stall_timeout_s } = trial.settings
  const round = new LinkedAbortController(trial.signal)
  const end = (): void => round.abort()
  let onReady = (): void => undefined
  const ready = new Promise<void>((resolve) => {
    onReady = resolve
  })
  const watching = bench(trial, recorder, watcher, "watch", {
    name,
    settings: { timeout_s: Math.min(WEEK_S, timeout_s + delayMs / 1000 + 4 * stall_timeout_s) },
    signal: round.signal,
    onEvent: (event) => ("progress" in event && event.progress.waitingFor ? onReady() : undefined),
  })
  const watchEnded = watching.then(end, end)
  let limit: NodeJS.Timeout | undefined
  try {
    await Promise.race([ready, watchEnded])
    await sleep(delayMs, undefined, { signal: round.signal }).catch(() => undefined)
    if (!round.signal.aborted) {
      const { error } = await bench(trial, recorder, writer, "mark", { name, onEvent: () => undefined })
      if (error) throw new Failure(error)
      limit = setTimeout(end, timeout_s * 1000)
    }
    const { measurements } = await watching
    if (limit === undefined && measurements.visibility?.status === "ok") {
      throw new Failure({ code: "MARKER_EXISTS", message: `The marker ${name} existed before it was written.` })
    }
    return { delay_ms: delayMs, raw_lag_ms: rawLag(measurements.visibility) }
  } finally {
    clearTimeout(limit)
    end()
    await watchEnded
    round.unlink()
  }
}

/** If the writer itself cannot read a marker back, the store dropped it: it is not just late. */
async function requireMarker({ signal }: Trial, writer: Mount, name: string): Promise<void> {
  if (MARKER_TEXT.test(await readIfExists(writer.sandbox, `${writer.dir}/archil-bench`, name, signal))) return
  const message = `The store acknowledged the marker ${name} and did not keep it: its writer cannot read it back.`
  throw new Failure({ code: "DATA_MISMATCH", message })
}

/** The controller's timers set the delay and the limit, so a pause anywhere in a round discards that round. */
function sampleRound(trial: Trial, store: WatchedStore, index: number, retake: number): Promise<Round> {
  const { mount: writer, watcher } = store
  const marker = `visible-${trial.runId}-${index}${retake > 0 ? `-${retake}` : ""}`
  // The lag depends on both the store's cache period and the delay, so a fixed delay would bias the result.
  const delayMs = Math.round((trial.settings.spread_s * 1000 * index) / roundsOf("visibility", trial))
  return unlessPaused(async () => {
    const [round] = await timed(() => runRound(trial, store, marker, delayMs))
    if (round.raw_lag_ms === null) {
      await watcher.verify(trial.signal)
      await writer.guard(() => requireMarker(trial, writer, marker), trial.signal)
    }
    return round
  })
}

async function measureStores(trial: Trial, stores: WatchedStore[]): Promise<void> {
  trial.progress({ phase: "comparing the clocks" })
  const offsets = new Map<Sandbox, ClockOffset>()
  for (const sandbox of new Set(stores.flatMap(({ mount, watcher }) => [mount.sandbox, watcher.sandbox]))) {
    offsets.set(sandbox, await measureOffset(sandbox, trial.signal))
  }
  const skewOf = (store: WatchedStore): ClockOffset => {
    const [writer, watcher] = [store.mount, store.watcher].map(({ sandbox }) => offsets.get(sandbox)) as [
      ClockOffset,
      ClockOffset,
    ]
    return { offset: watcher.offset - writer.offset, uncertainty: watcher.uncertainty + writer.uncertainty }
  }

  await takeTurns<WatchedStore, Round>(trial, stores, ["visibility"], {
    take: async (store, { run, runs }, { retake }) => {
      trial.progress({ phase: `${store.recorder.store.name}: visibility`, run, runs })
      return { sample: await sampleRound(trial, store, run - 1, retake) }
    },
    finish: (store, rounds) => {
      const measurement = judgeLags(rounds, skewOf(store), trial.settings.timeout_s)
      if (trial.provider.oneMachine || isOnWritersMachine(store.watcher, store.volume))
        measurement.warnings.push(trialWarnings.oneMachine("visibility"))
      store.recorder.record("visibility", measurement.status === "ok" ? { ...measurement, sandboxes: 1 } : measurement)
    },
  })
}

/** A second sandbox watches while the first, which already has the stores mounted, writes markers. */
export function measureVisibility(trial: Trial, writers: MountedStore[]): Promise<void> {
  return inNewSandbox(trial, awaiting(writers, ["visibility"]), "watcher", ["visibility"], (watchers) => {
    const stores = watchers.map(({ recorder, mount }) => ({
      ...(writers.find((writer) => writer.recorder === recorder) as MountedStore),
      watcher: mount,
    }))
    return attempt(trial, stores, ["visibility"], () => measureStores(trial, stores))
  })
}

/** Measures the row on a second store, for each store whose usual form allows one sandbox. */
export async function measureSharedForms(trial: Trial): Promise<void> {
  const create = async (recorder: StoreRecorder): Promise<StoreRun[]> => {
    const { sharedForm, name } = recorder.store
    if (!sharedForm || !recorder.awaits("visibility")) return []
    trial.announce(`${name}: creating a store that can be shared`)
    const made = await attempt(trial, [{ recorder }], ["visibility"], () =>
      trial.manager.createStore(sharedForm, MARKER_ROOM_BYTES),
    )
    return made ? [{ recorder, volume: made.volume }] : []
  }
  const stores = (await Promise.all(trial.recorders.map(create))).flat()
  await inNewSandbox(trial, stores, "writer", ["visibility"], (mounted) => measureVisibility(trial, mounted))
  for (const { volume } of stores) await trial.manager.deleteStore(volume)
}
