/** The rows whose every sample has a sandbox of its own: `attach` at each size, and `exec` with `--cold`. */
import { Failure, isFinding } from "../../../result/failure"
import type { AttachSize, Measurement, OkMeasurement } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import { median } from "../../../result/statistics"
import { contentsFor, provideAhead, takeColdTurn } from "../cold-turn"
import { StoreRecorder } from "../store-recorder"
import { awaiting, type StoreRun, takeTurns } from "../store-run"
import type { Trial } from "../trial"

/** One store at one size. The turns fill in a recorder of that size. */
interface Sized {
  store: StoreRun
  recorder: StoreRecorder
  files: number
  /** How long its files took to put on the store. */
  setUpS?: number
}

function takeColdTurns(trial: Trial, stores: Sized[], row: MetricId): Promise<unknown> {
  return takeTurns<Sized, OkMeasurement>(trial, stores, [row], {
    take: async (sized, { run, runs }) => {
      const { store, files } = sized
      const began = performance.now()
      await provideAhead(trial, store, contentsFor(row, trial.settings, files))
      sized.setUpS ??= (performance.now() - began) / 1000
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

/** The seconds of the command, or of growing the checkout if that is longer. `--row-timeout` limits each. */
function estimate(earlier: Sized[], files: number): number {
  const commandS = ({ recorder }: Sized): number =>
    median((recorder.result.measurements.attach as OkMeasurement).parts?.command as number[])
  const ofCommand = extrapolate(
    earlier.map((one) => [one.files, commandS(one)]),
    files,
  )
  // A set-up includes the start of a sandbox, which only the difference between two removes.
  if (earlier.length < 2) return ofCommand
  const added = (at: number, size: number): number => size - (earlier[at - 1]?.files ?? 0)
  const setUps = earlier.map((one, at): [number, number] => [added(at, one.files), one.setUpS ?? 0])
  const [before, last] = setUps.slice(-2) as [[number, number], [number, number]]
  return Math.max(ofCommand, last[0] > before[0] ? extrapolate(setUps, added(earlier.length, files)) : 0)
}

/** The set-up is untimed, so a size whose set-up ran out of time says nothing about attaching it. */
function isTooLarge({ recorder, setUpS }: Sized): boolean {
  return setUpS === undefined && recorder.result.measurements.attach?.status === "timed-out"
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
      if (steps[at] && isTooLarge(steps[at])) return { ...sizeOf(files, all[at]), status: "skipped" }
      return at < all.length || trial.signal.aborted
        ? sizeOf(files, all[at])
        : { files, status: "skipped", median: null }
    })
    store.recorder.record("attach", { ...first, sizes })
    for (const one of all.filter((_, at) => !isTooLarge(steps[at] as Sized))) {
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
