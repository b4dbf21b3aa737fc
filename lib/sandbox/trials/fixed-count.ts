import type { Failure } from "../../result/failure"
import { type Outcome, rotated, type StoppingRule } from "./schedule"

export interface Counting<Store, Sample> {
  /** How many samples the store needs now. 0 ends its turns. */
  countOf(store: Store): number
  /** Called after each turn, with the store's samples so far. After a failure with no sample, it gets no more turns. */
  onTurn(store: Store, samples: Sample[], failure: Failure | undefined): void
  onRetake(store: Store, failure: Failure): void
}

/** The number of a store's next sample, counted from 1, and the samples before it. */
export interface Position<Sample> {
  run: number
  runs: number
  earlier: Sample[]
}

/** The stopping rule of `run`, `load` and `transfer`: each store takes a set number of turns, in rotating order. */
export class FixedCount<Store, Sample> implements StoppingRule<Store, Position<Sample>, Sample> {
  private readonly samples = new Map<Store, Sample[]>()
  private readonly failed = new Set<Store>()
  private round = 0

  constructor(
    private readonly stores: Store[],
    private readonly counting: Counting<Store, Sample>,
  ) {}

  nextRound(): Store[] {
    return rotated(this.stores, this.round++).filter((store) => this.plan(store))
  }

  plan(store: Store): Position<Sample> | null {
    const [earlier, runs] = [this.samples.get(store) ?? [], this.counting.countOf(store)]
    return this.failed.has(store) || earlier.length >= runs ? null : { run: earlier.length + 1, runs, earlier }
  }

  record(store: Store, { sample, failure }: Outcome<Sample>): void {
    const samples = [...(this.samples.get(store) ?? []), ...(sample === undefined ? [] : [sample])]
    this.samples.set(store, samples)
    if (sample === undefined) this.failed.add(store)
    this.counting.onTurn(store, samples, failure)
  }

  noteRetake(store: Store, failure: Failure): void {
    this.counting.onRetake(store, failure)
  }

  discard(store: Store): void {
    this.samples.delete(store)
  }
}
