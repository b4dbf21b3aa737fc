/** Measures several stores side by side: in one sandbox, and in turns. */
import type { TrialSettings } from "../../options/settings"
import type { Measurements } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import { Mount, type Volume } from "../core/mount"
import { sh } from "../core/shell"
import type { Role } from "../core/store"
import { FixedCount, type Position } from "./fixed-count"
import { roundsOf } from "./rows"
import { type Attempt, type Executor, type Outcome, schedule } from "./schedule"
import { openSideBySide } from "./side-by-side"
import { attempt } from "./steps"
import type { StoreRecorder } from "./store-recorder"
import type { Trial } from "./trial"

/** A store that has been created, with its recorder. */
export interface StoreRun {
  recorder: StoreRecorder
  volume: Volume
}

export interface MountedStore extends StoreRun {
  mount: Mount
}

/** The stores that have no outcome yet for one of these rows. */
export function awaiting<S extends StoreRun>(stores: S[], rows: readonly MetricId[]): S[] {
  return stores.filter(({ recorder }) => recorder.awaits(...rows))
}

/** The settings that keep a turn at these rows from using O_DIRECT, if it must not. */
export function ioSettings(rows: readonly MetricId[], { buffered }: Attempt): Partial<TrialSettings> {
  return rows.some((row) => buffered.has(row)) ? { direct: false, buffered: true } : {}
}

export function ioOf(measurements: Measurements): Outcome<unknown>["io"] {
  return Object.entries(measurements).flatMap(([row, one]) =>
    one?.status === "ok" && one.direct !== undefined ? [{ row: row as MetricId, direct: one.direct }] : [],
  )
}

export interface RowTurns<S, Sample> extends Executor<S, Position<Sample>, Sample> {
  /** Records the rows, once the store has all its samples. */
  finish(store: S, samples: Sample[]): void
}

/** The stores take turns until each has an outcome for `rows`. A turn that fails, fails these rows of its store. */
export function takeTurns<S extends { recorder: StoreRecorder }, Sample>(
  trial: Trial,
  stores: S[],
  rows: readonly MetricId[],
  turns: RowTurns<S, Sample>,
  previous?: S,
): Promise<S | undefined> {
  const runs = roundsOf(rows[0] as MetricId, trial)
  const rule = new FixedCount<S, Sample>(stores, {
    countOf: ({ recorder }) => (recorder.awaits(...rows) ? runs : 0),
    onTurn: (store, samples, failure) => {
      if (failure) store.recorder.failSample(rows, failure)
      else if (samples.length === runs) turns.finish(store, samples)
    },
    onRetake: ({ recorder }) => recorder.notePause(rows),
  })
  return schedule(turns, rule, trial.signal, previous)
}

/** Opens a sandbox with these stores mounted. If the sandbox or a mount fails, `rows` of the affected stores fail. */
export async function openSandbox(
  trial: Trial,
  stores: StoreRun[],
  role: Role,
  rows: readonly MetricId[],
  samePath = false,
): Promise<{ mounted: MountedStore[]; close(): Promise<void> }> {
  trial.announce(`starting a sandbox for the ${role}`)
  const wanted = stores.map(({ volume }) => ({ volume, role, samePath }))
  const opened = await attempt(trial, stores, rows, () => openSideBySide(trial, wanted, trial.signal))
  const mounted = stores.flatMap((store): MountedStore[] => {
    const mount = opened?.mounts.get(store.volume)
    if (mount instanceof Mount) return [{ ...store, mount }]
    if (mount) store.recorder.fail(mount, rows)
    return []
  })
  const close = async (): Promise<void> => {
    trial.progress({ phase: "stopping the sandbox" })
    for (const sandbox of opened?.sandboxes ?? []) await trial.manager.close(sandbox)
  }
  return { mounted, close }
}

/** Runs `use` on the stores that `openSandbox` has mounted, and closes the sandbox. */
export async function inNewSandbox(
  trial: Trial,
  stores: StoreRun[],
  role: Role,
  rows: readonly MetricId[],
  use: (mounted: MountedStore[]) => Promise<unknown>,
  samePath = false,
): Promise<void> {
  if (stores.length === 0) return
  const { mounted, close } = await openSandbox(trial, stores, role, rows, samePath)
  await use(mounted)
  await close()
}

/** Untimed, for `Store.watchedOnlyOnceWritten`: a sandbox of its own writes one file to the new store, and stops. */
export async function writeFirstFile({ manager, signal, announce }: Trial, volume: Volume): Promise<void> {
  if (!volume.store.watchedOnlyOnceWritten) return
  announce(`${volume.store.name}: writing a first file`)
  const { sandbox, use } = await manager.openWith({ volume, role: "writer" })
  try {
    await sandbox.must("write a first file", sh`echo first > ${`${use.path}/archil-bench-first`} && sync`, { signal })
  } finally {
    if (!signal.aborted) await manager.close(sandbox)
  }
}
