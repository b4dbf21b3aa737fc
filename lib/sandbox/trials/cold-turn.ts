/** A turn at `attach`, or at `exec` with `--cold`: one command in a new sandbox that has only this store. */
import { sum } from "es-toolkit"
import { CHECKOUT_FOLDER, WORK_FOLDER } from "../../directory/target/names"
import type { TrialSettings } from "../../options/settings"
import { unlessPaused } from "../../process/pauses"
import { Failure, UsageError } from "../../result/failure"
import type { Measurement, OkMeasurement } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import { succeeded } from "../../result/statistics"
import { Mount } from "../core/mount"
import type { Provider } from "../core/provider"
import { sh } from "../core/shell"
import { needsFuse, type Store } from "../core/store"
import { bench } from "./bench"
import { type Contents, holds, provide, runUntimed, workdirOf } from "./store-contents"
import type { MountedStore, StoreRun } from "./store-run"
import type { Trial } from "./trial"
import { trialWarnings, withRetries } from "./warnings"

export function isColdRow(row: MetricId, { cold }: TrialSettings): boolean {
  return row === "attach" || (row === "exec" && cold === true)
}

/** A folder of a machine that is running stays in that machine's caches, whichever sandbox uses it. */
export function getsNewMount(store: Store, { oneMachine }: Provider): boolean {
  return store.sharing !== "private" && (needsFuse(store) || !(store.folder || oneMachine))
}

export function requireNewMount(store: Store, provider: Provider, subject: string): void {
  if (getsNewMount(store, provider)) return
  const why =
    store.sharing === "private" ? "exists only in one sandbox" : "is a plain directory, which stays mounted and cached"
  throw new UsageError(
    `${subject} needs a new mount for each run, and ${store.name} ${why}. Describe its mount in a store file`,
  )
}

export function contentsFor(row: MetricId, { project }: TrialSettings, files: number): Contents {
  if (row !== "exec" && row !== "attach") return {}
  return project ? { workspace: true } : row === "attach" ? { checkout: files } : {}
}

interface Visit extends MountedStore {
  /** The seconds that the provider took to create the sandbox. */
  sandboxS: number
}

async function inOwnSandbox<T>(trial: Trial, store: StoreRun, use: (visit: Visit) => Promise<T>): Promise<T> {
  const { manager, signal } = trial
  const { volume, recorder } = store
  trial.progress({ phase: `${recorder.store.name}: starting a sandbox` })
  const { sandbox, seconds, mounts } = await manager.open([{ volume, role: "writer", samePath: true }])
  try {
    const mount = mounts.get(volume)
    if (!(mount instanceof Mount)) throw mount
    return await use({ volume, recorder, mount, sandboxS: seconds })
  } finally {
    if (!signal.aborted) await manager.close(sandbox)
  }
}

/** Puts the files on the store from a sandbox of their own, unless they are there. */
export async function provideAhead(trial: Trial, store: StoreRun, wanted: Contents): Promise<void> {
  if (!holds(store.volume, wanted)) await inOwnSandbox(trial, store, (visit) => provide(trial, visit, wanted))
}

async function runCommand(
  trial: Trial,
  { recorder, mount }: Visit,
  row: MetricId,
  files: number,
): Promise<OkMeasurement> {
  const { project, prepare } = trial.settings
  const workdir = project || prepare ? workdirOf(mount) : undefined
  const own = row === "attach" && !project ? "attach" : "exec"
  const settings = { only: [own] as MetricId[], runs: 1, files, inNewSandbox: true, workdir }
  const { measurements } = await bench(trial, recorder, mount, own === "exec" ? "write" : own, { settings })
  const measurement = measurements[own] as Measurement
  if (measurement.status !== "ok") throw new Failure(measurement.error, measurement.status)
  return measurement
}

/** The tool's own first calls would absorb the wait of a client that connects late, so they count as part of the mount. */
async function timeAttach(trial: Trial, visit: Visit, files: number): Promise<OkMeasurement> {
  const { mount, sandboxS } = visit
  const folder = trial.settings.project ? workdirOf(mount) : `${mount.dir}/${WORK_FOLDER}/${CHECKOUT_FOLDER}`
  const enter = sh`cd ${folder} 2>/dev/null; true`
  const enterS = await mount.sandbox.time(`reach ${mount.store.name}`, enter, { signal: trial.signal })
  const command = await runCommand(trial, visit, "attach", files)
  const parts = { sandbox: sandboxS, mount: mount.seconds + mount.firstLookS + enterS, command: command.median }
  const { connection } = mount.sandbox
  const { program, workspace, warnings } = command
  const measurement: OkMeasurement = {
    ...succeeded("attach", [sum(Object.values(parts))]),
    ...(workspace ? { workspace } : { program, files }),
    parts: { sandbox: [parts.sandbox], mount: [parts.mount], command: [parts.command] },
    cache: getsNewMount(mount.store, trial.provider) ? "cold" : "warm",
    warnings: [...warnings, ...(connection.pulledImage ? [trialWarnings.imagePulled("attach")] : [])],
    retries: [connection.retries ?? 0],
  }
  return withRetries(measurement, measurement.retries as number[])
}

/** Returns one sample, on a store that has the row's `contentsFor`. `--prepare` runs first, in a sandbox of its own. */
export async function takeColdTurn(
  trial: Trial,
  store: StoreRun,
  row: MetricId,
  files: number,
): Promise<OkMeasurement> {
  const { provider, settings } = trial
  if (settings.prepare && (row === "exec" || settings.project)) {
    await inOwnSandbox(trial, store, (visit) =>
      runUntimed(trial, visit, "prepare", { workdir: workdirOf(visit.mount) }),
    )
  }
  const { writtenOn } = store.volume
  const measure = async (visit: Visit): Promise<OkMeasurement> => {
    const sample = await (row === "attach" ? timeAttach(trial, visit, files) : runCommand(trial, visit, row, files))
    const { machine } = visit.mount.sandbox.connection
    const isOneMachine = provider.oneMachine || !provider.disposable || (machine !== undefined && machine === writtenOn)
    return {
      ...sample,
      warnings: [
        ...sample.warnings,
        ...(isOneMachine && sample.cache === "cold" ? [trialWarnings.oneMachine(row)] : []),
      ],
    }
  }
  // Only `attach` times the start of the sandbox, which a pause would lengthen.
  return row === "attach"
    ? unlessPaused(() => inOwnSandbox(trial, store, measure))
    : inOwnSandbox(trial, store, measure)
}
