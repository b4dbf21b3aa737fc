import { unlessPaused } from "../../../process/pauses"
import { Failure } from "../../../result/failure"
import { type MetricId, metricsIn } from "../../../result/metrics"
import { succeeded } from "../../../result/statistics"
import type { Volume } from "../../core/mount"
import type { Store } from "../../core/store"
import { FixedCount, type Position } from "../fixed-count"
import { roomNeeded, roundsOf } from "../rows"
import { type Outcome, schedule } from "../schedule"
import type { StoreRecorder } from "../store-recorder"
import type { StoreRun } from "../store-run"
import type { Trial } from "../trial"
import { withRetries } from "../warnings"

interface Provisioning {
  recorder: StoreRecorder
  /** The first store that was created. The other rows use it. */
  volume?: Volume
}

interface Sample {
  seconds: number
  retries: number
}

async function createOnce({ manager, settings }: Trial, state: Provisioning): Promise<Sample> {
  const { store } = state.recorder
  const { volume, seconds, retries } = await manager.createStore(store, roomNeeded(settings))
  if (state.volume) await manager.deleteStore(volume)
  state.volume ??= volume
  if (!store.provisionedWithSandbox || !state.recorder.awaits("provision")) return { seconds, retries }
  const opened = await manager.open([])
  await manager.close(opened.sandbox)
  return { seconds: opened.seconds, retries: opened.sandbox.connection.retries ?? retries }
}

function record({ recorder }: Provisioning, samples: Sample[]): void {
  const all = (key: keyof Sample): number[] => samples.map((sample) => sample[key])
  const measurement = withRetries(succeeded("provision", all("seconds")), all("retries"))
  if (recorder.store.provisionedWithSandbox) measurement.how = "a new sandbox, until its first command answers"
  if (recorder.store.provisionHow) measurement.how = recorder.store.provisionHow
  recorder.record("provision", measurement)
}

/** The row `visibility` creates a store's `sharedForm` itself. */
export function needsFirstStore({ sharedForm }: Store, measures: (row: MetricId) => boolean): boolean {
  return !sharedForm || metricsIn("run").some((row) => row !== "visibility" && measures(row))
}

/** Creates each store as often as the provision row needs, or else once. */
export async function provision(trial: Trial): Promise<StoreRun[]> {
  const states = trial.recorders.map((recorder): Provisioning => ({ recorder }))
  const countOf = ({ recorder }: Provisioning): number =>
    recorder.awaits("provision")
      ? roundsOf("provision", trial)
      : Number(needsFirstStore(recorder.store, (row) => recorder.awaits(row)))
  const rule = new FixedCount<Provisioning, Sample>(states, {
    countOf,
    onTurn: (state, samples, failure) => {
      const { recorder, volume } = state
      if (!failure) return samples.length === countOf(state) ? record(state, samples) : undefined
      recorder.failSample(["provision"], failure)
      const message = `The store could not be created. ${failure.message}`
      if (!volume) recorder.fail(new Failure({ code: "NO_STORE", message, phase: failure.detail.phase }))
    },
    onRetake: ({ recorder }) => recorder.notePause(["provision"]),
  })
  const take = async (state: Provisioning, { run, runs }: Position<Sample>): Promise<Outcome<Sample>> => {
    trial.progress({ phase: `${state.recorder.store.name}: provisioning`, run, runs })
    const create = (): Promise<Sample> => createOnce(trial, state)
    return { sample: await (state.recorder.awaits("provision") ? unlessPaused(create) : create()) }
  }
  await schedule({ take }, rule, trial.signal)
  return states.flatMap(({ recorder, volume }) => (volume ? [{ recorder, volume }] : []))
}
