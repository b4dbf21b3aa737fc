/** The rows that a directory workload measures. Each turn is one run of that workload in a sandbox. */
import { mapValues } from "es-toolkit"
import { modeOf } from "../../../directory/runner/modes"
import { Failure } from "../../../result/failure"
import type { Measurement, Measurements, OkMeasurement } from "../../../result/measurement-schema"
import { byWorkload, METRICS, type MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import { isOnWritersMachine } from "../../core/mount"
import type { Sandbox } from "../../core/sandbox"
import type { Store } from "../../core/store"
import { bench } from "../bench"
import { isColdRow } from "../cold-turn"
import type { Position } from "../fixed-count"
import { READING_ROWS, roundsOf, WRITING_ROWS, writerModeOf } from "../rows"
import type { Attempt, Outcome } from "../schedule"
import { attempt } from "../steps"
import { provide, workdirOf } from "../store-contents"
import {
  awaiting,
  ioOf,
  ioSettings,
  type MountedStore,
  openSandbox,
  type RowTurns,
  type StoreRun,
  takeTurns,
} from "../store-run"
import type { Trial } from "../trial"
import { trialWarnings, withoutSameMachine } from "../warnings"

/** Takes one turn at the rows of one workload that the store still awaits. A row that fails is recorded at once. */
async function takeTurn(
  trial: Trial,
  { recorder, mount }: MountedStore,
  rows: MetricId[],
  { run, runs }: Position<Measurements>,
  attempt: Attempt,
): Promise<Outcome<Measurements>> {
  const only = rows.filter((row) => recorder.awaits(row))
  const { measurements, outcome, error } = await bench(trial, recorder, mount, modeOf(only[0] as MetricId), {
    settings: {
      ...ioSettings(only, attempt),
      only,
      runs: 1,
      batches: 1,
      workdir: trial.settings.project && workdirOf(mount),
    },
    turn: { run, runs },
  })
  const sample = mapValues(measurements as Record<string, Measurement>, withoutSameMachine)
  for (const row of only) if (sample[row]?.status !== "ok") recorder.record(row, sample[row] as Measurement)
  if (outcome === "stalled" && error && !METRICS[only[0] as MetricId].readOnly) {
    const hung = new Failure({ code: "NOT_RUN", message: `The store hung before this row. ${error.message}` })
    recorder.fail(hung, [...WRITING_ROWS, "visibility"])
  }
  return { sample, io: ioOf(sample) }
}

/** Records each row that has not failed. `label` adds to its pooled turns. */
function recordPooled(
  { recorder }: StoreRun,
  rows: MetricId[],
  samples: Measurements[],
  label: (row: MetricId, pooled: OkMeasurement) => Measurement,
): void {
  for (const row of rows.filter((one) => recorder.awaits(one))) {
    const turns = samples.map((sample) => sample[row] as OkMeasurement)
    recorder.record(row, label(row, pool(row, turns)))
  }
}

/** Waits, untimed, until the background work of the `previous` store has ended. */
export async function settle(trial: Trial, sandbox: Sandbox, previous: Store): Promise<void> {
  const { manager, settings, signal } = trial
  if (settings.settle_s === 0) return
  trial.progress({ phase: "waiting for the machine to be quiet" })
  const limits = { leastS: previous.settleS ?? 0, limitS: settings.settle_s }
  const { seconds, quiet } = await sandbox.ask("settle", limits, { signal })
  manager.note("settle", seconds)
  if (!quiet) trial.warn(trialWarnings.notSettled(settings.settle_s))
}

/** If the write row was not asked for, the file that the later rows read is written untimed. */
async function ensureFile(trial: Trial, { recorder, mount }: MountedStore): Promise<void> {
  const written =
    recorder.result.measurements.write ??
    (await bench(trial, recorder, mount, "write", { settings: { only: ["write"], runs: 1 } })).measurements.write
  if (written?.status === "ok") return
  throw new Failure({ code: "NO_FILE", message: "The file to read could not be written." }).with(
    written?.error.message ?? "",
  )
}

/** Measures the rows that write, on every store in one sandbox. */
export async function measureWrites(trial: Trial, stores: MountedStore[]): Promise<void> {
  let last: MountedStore | undefined
  for (const rows of byWorkload(WRITING_ROWS.filter((row) => !isColdRow(row, trial.settings))).values()) {
    for (const store of rows.includes("exec") && trial.settings.project ? awaiting(stores, rows) : []) {
      await attempt(trial, [store], rows, () => provide(trial, store, { workspace: true }))
    }
    const turns: RowTurns<MountedStore, Measurements> = {
      take: (store, position, attempt) => takeTurn(trial, store, rows, position, attempt),
      settle: async (previous, next) => {
        if (previous !== next) await settle(trial, next.mount.sandbox, previous.recorder.store)
      },
      finish: (store, samples) => recordPooled(store, rows, samples, (_, pooled) => ({ ...pooled, sandboxes: 1 })),
    }
    last = await takeTurns(trial, stores, rows, turns, last)
  }
  const latest = last?.recorder.store
  const readers: MetricId[] = [...READING_ROWS, "fork"]
  for (const mode of new Set(readers.map(writerModeOf))) {
    const rows = readers.filter((row) => writerModeOf(row) === mode)
    for (const store of awaiting(stores, rows)) {
      await attempt(trial, [store], rows, () =>
        mode === "write" ? ensureFile(trial, store) : provide(trial, store, { checkout: trial.settings.files }),
      )
    }
  }

  // The next row may begin with another store, or with the same store while it still uploads.
  const next = awaiting(stores, ["visibility", ...READING_ROWS])
  const sandbox = next[0]?.mount.sandbox
  if (sandbox && latest && (stores.length > 1 || latest.settleS)) {
    await attempt(trial, next, ["visibility"], () => settle(trial, sandbox, latest))
  }
}

/** The turns at rows that only read. The result says how cold the reads were. */
function readingTurns(
  trial: Trial,
  rows: MetricId[],
  mountOf: (store: StoreRun) => MountedStore,
): RowTurns<StoreRun, Measurements> {
  const onWritersMachine = new Set<StoreRun>()
  const label = (store: StoreRun, row: MetricId, pooled: OkMeasurement): Measurement => {
    const { sharing, beforeRead } = store.recorder.store
    if (sharing === "private") {
      const how = beforeRead?.how ?? "after evicting it from the page cache"
      return { ...pooled, warnings: [...pooled.warnings, trialWarnings.sameSandbox(how)], how, sandboxes: 1 }
    }
    const isOneMachine = trial.provider.oneMachine || onWritersMachine.has(store) || pooled.same_machine
    if (isOneMachine) pooled.warnings.push(trialWarnings.oneMachine(row))
    return { ...pooled, sandboxes: roundsOf(row, trial) }
  }
  return {
    take: async (store, position, attempt) => {
      const mounted = mountOf(store)
      if (isOnWritersMachine(mounted.mount, store.volume)) onWritersMachine.add(store)
      await store.recorder.store.beforeRead?.run(mounted.mount.sandbox)
      return takeTurn(trial, mounted, rows, position, attempt)
    },
    finish: (store, samples) => recordPooled(store, rows, samples, (row, pooled) => label(store, row, pooled)),
  }
}

/** For a store that no other sandbox can attach. */
export async function readInPlace(trial: Trial, store: MountedStore): Promise<void> {
  for (const rows of byWorkload(READING_ROWS).values()) {
    await takeTurns<StoreRun, Measurements>(
      trial,
      [store],
      rows,
      readingTurns(trial, rows, () => store),
    )
  }
}

/** Each round has a new sandbox, which reads each store's files once. */
export async function readCold(trial: Trial, stores: StoreRun[]): Promise<void> {
  for (const rows of byWorkload(READING_ROWS).values()) {
    let sandbox: Awaited<ReturnType<typeof openSandbox>>
    const mountOf = ({ recorder }: StoreRun): MountedStore =>
      sandbox.mounted.find((one) => one.recorder === recorder) as MountedStore
    await takeTurns(trial, stores, rows, {
      ...readingTurns(trial, rows, mountOf),
      beginRound: async () => {
        sandbox = await openSandbox(trial, awaiting(stores, rows), "reader", rows)
      },
      endRound: () => sandbox.close(),
    })
  }
}
