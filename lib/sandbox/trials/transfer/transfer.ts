import type { TrialSettings } from "../../../options/settings"
import { unlessPaused } from "../../../process/pauses"
import { Failure, failed, hasCode, UsageError } from "../../../result/failure"
import type { Measurement, Warning } from "../../../result/measurement-schema"
import { type MetricId, SMALL_FILE_BYTES } from "../../../result/metrics"
import { succeeded } from "../../../result/statistics"
import { counted, formatBytes } from "../../../result/units"
import { LARGEST_FILE_BYTES } from "../../transfer/limit"
import { CHUNK_BYTES } from "../../transfer/stream-pool"
import { FixedCount, type Position } from "../fixed-count"
import { type Outcome, schedule } from "../schedule"
import { attempt, orFailure, recordEnvironment } from "../steps"
import type { StoreRecorder } from "../store-recorder"
import { inNewSandbox, type MountedStore, type StoreRun } from "../store-run"
import type { Plan, Setup, Trial, TrialKind } from "../trial"
import { withRetries } from "../warnings"
import { type RoundTrip, TransferTimer } from "./timer"

const ROWS = ["upload", "download"] as const
const SMALL_FILES = 20
const SMALL_EXTRAS = { small_file_write: "upload", small_file_read: "download" } as const

/** The errors of a store that has no writes at an offset, or no rename. */
const REFUSALS = ["EPERM", "ENOSYS", "ENOTSUP", "EOPNOTSUPP", "ESPIPE"]

/** The large transfers of one store at one count of streams. */
interface Series {
  recorder: StoreRecorder
  timer: TransferTimer
  streams: number
}

function fewChunks(chunks: number, streams: number): Warning {
  const message = `The file has ${chunks} of the ${streams} chunks that it takes to use every stream. Raise --size.`
  return { code: "few-chunks", message }
}

/** One direction of the round trips, in the unit of `metric`. */
function summarise(
  metric: MetricId,
  trips: RoundTrip[] | Failure,
  direction: keyof RoundTrip,
  facts: { size_bytes: number; how: string },
): Measurement {
  if (trips instanceof Failure) {
    if (!hasCode(trips, ...REFUSALS)) return failed(metric, trips)
    const { detail } = trips.with("An upload needs writes at any offset, and a rename.")
    return failed(metric, new Failure(detail, "unsupported"))
  }
  const samples = trips.flatMap((trip) => trip[direction] ?? [])
  const values = samples.map(({ value }) => value)
  const retries = samples.map((sample) => sample.retries)
  const measurement = { ...succeeded(metric, values), sha_ok: true, ...facts }
  return withRetries(measurement, retries, "chunks that were sent again after a dropped connection")
}

function streamCounts({ streams }: TrialSettings): number[] {
  return [...new Set([streams, 1])]
}

function measureLarge(trial: Trial, allSeries: Series[]): Promise<unknown> {
  const { only, runs, size_bytes } = trial.settings
  const rows = ROWS.filter((row) => only.includes(row))
  const suffixOf = ({ streams }: Series): string => (streams === trial.settings.streams ? "" : "_1_stream")
  const notePause = (series: Series): void => series.recorder.notePause(rows.map((row) => row + suffixOf(series)))
  const onTurn = (series: Series, trips: RoundTrip[], failure: Failure | undefined): void => {
    if (hasCode(failure, "PAUSED")) notePause(series)
    for (const row of failure || trips.length === runs ? rows : []) {
      const measurement = summarise(row, failure ?? trips, row, { size_bytes, how: counted(series.streams, "stream") })
      if (suffixOf(series)) series.recorder.extra(row + suffixOf(series), measurement)
      else series.recorder.record(row, measurement)
    }
  }
  const rule = new FixedCount(allSeries, { countOf: () => runs, onTurn, onRetake: notePause })
  const take = async ({ timer, streams }: Series, { run }: Position<RoundTrip>): Promise<Outcome<RoundTrip>> => ({
    sample: await unlessPaused(() => timer.large(streams, run)),
  })
  return schedule({ take }, rule, trial.signal)
}

async function measureSmall(trial: Trial, { recorder, mount }: MountedStore, timer: TransferTimer): Promise<void> {
  const runs = trial.settings.rounds ?? SMALL_FILES
  const outcome = await orFailure(trial, async () => {
    // This untimed trip creates the folder, and opens the stream if the connection has streams.
    await timer.small(false)
    const trips: RoundTrip[] = []
    for (let run = 1; run <= runs; run++) {
      trial.progress({ phase: `${recorder.store.name}: small files`, done: run - 1, total: runs, unit: "files" })
      trips.push(await recorder.sample(Object.keys(SMALL_EXTRAS), () => timer.small(run === runs)))
    }
    return trips
  })
  const hasStreams = mount.sandbox.connection.open !== undefined
  const how = hasStreams ? "one request on an open stream" : "an uploaded request for each call, and a put for a write"
  for (const [label, direction] of Object.entries(SMALL_EXTRAS)) {
    recorder.extra(label, summarise("create", outcome, direction, { size_bytes: SMALL_FILE_BYTES, how }))
  }
}

async function measure(trial: Trial, stores: MountedStore[]): Promise<void> {
  const { settings } = trial
  const chunks = Math.ceil(settings.size_bytes / CHUNK_BYTES)
  const allSeries: Series[] = []
  for (const store of stores) {
    const { recorder, mount } = store
    await attempt(trial, [store], ROWS, () => recordEnvironment(trial, recorder, mount))
    if (!recorder.awaits(...ROWS)) continue
    const timer = new TransferTimer(trial, mount)
    if (chunks < settings.streams) recorder.warn(fewChunks(chunks, settings.streams))
    await measureSmall(trial, store, timer)
    allSeries.push(...streamCounts(settings).map((streams) => ({ recorder, timer, streams })))
  }
  await measureLarge(trial, allSeries)
}

async function run(trial: Trial): Promise<void> {
  const stores: StoreRun[] = []
  for (const recorder of trial.recorders) {
    const created = await attempt(trial, [{ recorder }], ROWS, () =>
      trial.manager.createStore(recorder.store, trial.settings.size_bytes),
    )
    if (created) stores.push({ recorder, volume: created.volume })
  }
  await inNewSandbox(trial, stores, "writer", ROWS, (mounted) => measure(trial, mounted))
}

function plan({ stores, settings }: Setup): Plan {
  const { size_bytes, runs } = settings
  if (size_bytes > LARGEST_FILE_BYTES) throw new UsageError("--size must be at most 5GB, the limit of one transfer")
  const counts = streamCounts(settings)
  const small = settings.rounds ?? SMALL_FILES
  const names = stores.map(({ name }) => name).join(", ")
  return {
    sandboxes: 1,
    stores: stores.filter(({ create }) => create).length,
    bytes_written: stores.length * (counts.length * runs * size_bytes + small * SMALL_FILE_BYTES),
    steps: [
      `small files on ${names}: write and read ${small} of 4 KiB`,
      `${settings.only.join(" and ")} on ${names}: ${formatBytes(size_bytes)}, ${counted(runs, "time")} each with ${counts.join(" and ")} at a time`,
    ],
  }
}

/** `archil-bench transfer`: how fast files move between this machine and a sandbox. */
export const transfer: TrialKind = {
  command: "transfer",
  metrics: ROWS,
  // `sandbox.files` writes to the disk.
  defaultStores: () => ["disk"],
  describe: ({ streams, rounds }) => ({ streams, chunk_bytes: CHUNK_BYTES, small_files: rounds ?? SMALL_FILES }),
  plan,
  run,
}
