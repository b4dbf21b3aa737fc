import type { Ranked } from "./statistics"

export const MAX_SAMPLES = 100_000

/** A bin is 0.5% wide, so its middle is within 0.25% of anything in it. */
const LOG_STEP = Math.log(1.005)
const SMALLEST = 1e-7
const BINS = 7000

/** Takes any number of samples in bounded memory: exact up to MAX_SAMPLES, and a histogram beyond. */
export class Distribution {
  /** Every sample in the order taken, or every 2nd, 4th, 8th... once there are too many. */
  samples: number[] = []
  private stride = 1
  private count = 0
  private min = Number.POSITIVE_INFINITY
  private max = 0
  private readonly bins = new Uint32Array(BINS)

  add(value: number): void {
    if (this.count % this.stride === 0) this.samples.push(value)
    if (this.samples.length > MAX_SAMPLES) {
      this.samples = this.samples.filter((_, index) => index % 2 === 0)
      this.stride *= 2
    }
    const bin = Math.min(BINS - 1, Math.max(0, Math.floor(Math.log(value / SMALLEST) / LOG_STEP)))
    this.bins[bin] = (this.bins[bin] as number) + 1
    this.count += 1
    this.min = Math.min(this.min, value)
    this.max = Math.max(this.max, value)
  }

  ranked(): Ranked {
    if (this.stride === 1) return Float64Array.from(this.samples).sort()
    return { length: this.count, at: (rank: number): number => this.estimate(rank) }
  }

  private estimate(rank: number): number {
    if (rank === 0) return this.min
    if (rank === this.count - 1) return this.max
    let below = 0
    const bin = this.bins.findIndex((count) => {
      below += count
      return below > rank
    })
    return Math.min(this.max, Math.max(this.min, SMALLEST * Math.exp((bin + 0.5) * LOG_STEP)))
  }
}
