/** The rows whose every sample has a sandbox of its own: `attach` at each size, and `exec` with `--cold`. */
import { Failure, isFinding } from "../../../result/failure"
import type { AttachSize, Measurement, OkMeasurement } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import { median } from "../../../result/statistics"
import { takeColdTurn } from "../cold-turn"
import { StoreRecorder } from "../store-recorder"
import { awaiting, type StoreRun, takeTurns } from "../store-run"
import type { Trial } from "../trial"

/** One store at one size. The turns fill in a recorder of that size. */
interface Sized {
  store: StoreRun
  recorder: StoreRecorder
  files: number
}

function takeColdTurns(trial: Trial, stores: Sized[], row: MetricId): Promise<unknown> {
  return takeTurns<Sized, OkMeasurement>(trial, stores, [row], {
    take: async ({ store, files }, { run, runs }) => {
      const size = row === "attach" && !trial.settings.project ? ` at ${files} files` : ""
      trial.progress({ phase: `${store.recorder.store.name}: ${row}${size}`, run, runs })
      return { sample: await takeColdTurn(trial, store, row, files) }
    },
    finish: ({ recorder }, samples) => recorder.record(row, { ...pool(row, samples), sandboxes: samples.length }),
  })
}

export async function measureColdExec(trial: Trial, stores: StoreRun[]): Promise<void> {
  const { files } = trial.settings
  await takeColdTurns(
    trial,
    stores.map((store) => ({ store, recorder: store.recorder, files })),
    "exec",
  )
}

/** Extends the line through the last two `[files, seconds]`. One point alone is scaled. */
export function extrapolate(points: [number, number][], files: number): number {
  const [[x0, y0], [x1, y1]] = [[0, 0], ...points].slice(-2) as [[number, number], [number, number]]
  return y1 + (Math.max(0, y1 - y0) / (x1 - x0)) * (files - x1)
}

/** The seconds of the command, which `--row-timeout` limits, from the sizes that were measured. */
function estimate(earlier: Sized[], files: number): number {
  const commandS = ({ recorder }: Sized): number =>
    median((recorder.result.measurements.attach as OkMeasurement).parts?.command as number[])
  return extrapolate(
    earlier.map((one) => [one.files, commandS(one)]),
    files,
  )
}

function sizeOf(files: number, measurement: Measurement | undefined): AttachSize {
  if (measurement?.status !== "ok")
    return { files, status: measurement?.status ?? "interrupted", median: null, error: measurement?.error }
  const { status, median, samples, parts } = measurement
  return { files, status, median, samples, parts }
}

/** One store's sizes. They end at the first size that fails or is skipped. */
class SizeSeries {
  private readonly steps: Sized[] = []
  private readonly skipped = new Map<number, number>()

  constructor(
    private readonly trial: Trial,
    private readonly store: StoreRun,
  ) {}

  /** Returns nothing if this size is not to be measured. */
  next(files: number): Sized[] {
    const { steps, store } = this
    if (steps.some(({ recorder }) => recorder.result.measurements.attach?.status !== "ok")) return []
    const estimateS = steps.length > 0 ? estimate(steps, files) : 0
    if (estimateS > this.trial.settings.row_timeout_s) {
      this.skipped.set(files, estimateS)
      return []
    }
    steps.push({
      store,
      files,
      recorder: new StoreRecorder(store.recorder.store, ["attach"], () => undefined),
    })
    return steps.slice(-1)
  }

  record(): void {
    const { trial, steps, store, skipped } = this
    const all = steps.map(({ recorder }) => recorder.result.measurements.attach)
    const [first] = all
    if (first?.status !== "ok" || trial.settings.project) {
      if (first) store.recorder.record("attach", first)
      return
    }
    const sizes = trial.settings.sizes.map((files, at): AttachSize => {
      if (skipped.has(files)) return { files, status: "skipped", median: null, estimate_s: skipped.get(files) }
      return at < all.length || trial.signal.aborted
        ? sizeOf(files, all[at])
        : { files, status: "skipped", median: null }
    })
    store.recorder.record("attach", { ...first, sizes })
    for (const one of all) {
      if (one) store.recorder.warn(...one.warnings)
      if (one && one.status !== "ok" && !isFinding(one)) trial.fault(new Failure(one.error, one.status))
    }
  }
}

/** The stores take turns at each size, from the smallest. After an interruption, the sizes that had ended are kept. */
export async function measureAttach(trial: Trial, stores: StoreRun[]): Promise<void> {
  const series = awaiting(stores, ["attach"]).map((store) => new SizeSeries(trial, store))
  try {
    for (const files of trial.settings.sizes)
      await takeColdTurns(
        trial,
        series.flatMap((one) => one.next(files)),
        "attach",
      )
  } finally {
    for (const one of series) one.record()
  }
}
