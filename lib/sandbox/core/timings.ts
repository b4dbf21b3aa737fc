import { observePauses, timed } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"

export interface TimingOptions {
  stepLimitS: number
  /** Called when a sample is left out because it spanned a pause. */
  onPause?(label: string): void
}

/** How long the steps of a run took that are part of no row. */
export class Timings {
  readonly byLabel: Record<string, number[]> = {}

  constructor(private readonly options: TimingOptions) {}

  note(label: string, seconds: number, paused = false): void {
    if (paused) {
      this.options.onPause?.(label)
      return
    }
    this.byLabel[label] ??= []
    this.byLabel[label].push(seconds)
  }

  async step<T>(label: string, what: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const take = (): Promise<[T, number]> => timed(() => withTimeout(2 * this.options.stepLimitS, what, work, signal))
    const { value: outcome, paused } = await observePauses(take)
    const [value, seconds] = outcome
    this.note(label, seconds, paused)
    return value
  }
}
