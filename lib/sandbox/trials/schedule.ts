/**
 * The one way in which stores take turns. A round gives each store that is due one turn. The executor takes the turns,
 * and the stopping rule says which follow. Settling, retakes and the fallback from O_DIRECT are decided here.
 */
import { blameOf } from "../../result/blame"
import type { Failure } from "../../result/failure"
import type { MetricId } from "../../result/metrics"
import { safeFailure } from "../../result/redact"

/** A turn may end with both: one row can fail while others are measured. */
export interface Outcome<Sample> {
  sample?: Sample
  failure?: Failure
  /** For each sample of a row that can use O_DIRECT, whether it did. */
  io?: { row: MetricId; direct: boolean }[]
}

export interface Attempt {
  /** How often this turn has been taken before. */
  retake: number
  /** The rows that must not use O_DIRECT. */
  buffered: ReadonlySet<MetricId>
}

export interface Executor<Store, Plan, Sample> {
  /** An error that it throws is the turn's failure. */
  take(store: Store, plan: Plan, attempt: Attempt): Promise<Outcome<Sample>>
  /** Waits for the background work of the last turn. */
  settle?(previous: Store, next: Store): Promise<void>
  /** Prepares a retake. With this, a turn is taken once more after a failure that is not the store's. */
  recover?(store: Store, failure: Failure): Promise<void>
  /** `plan` is that of the first store. */
  beginRound?(stores: Store[], plan: Plan | null): Promise<void>
  endRound?(): Promise<void>
}

/** It does no work itself, so it can be tested with a scripted executor. */
export interface StoppingRule<Store, Plan, Sample> {
  /** The stores of the next round, in their order. None ends the schedule. */
  nextRound(): Store[]
  /** Null if the store is no longer due. */
  plan(store: Store): Plan | null
  record(store: Store, outcome: Outcome<Sample>): void
  /** Called in place of `record` for a turn that is taken again. */
  noteRetake(store: Store, failure: Failure): void
  /** Forgets the samples of a store that must go on without O_DIRECT. */
  discard(store: Store): void
  /** Whether the stores are ranked against each other, so that all go on without O_DIRECT if one must. */
  ranksStores?: boolean
}

const RETAKES_AFTER_PAUSE = 2

/** Each round starts one item later, so that drift affects all items alike. */
export function rotated<T>(items: readonly T[], round: number): T[] {
  const start = round % Math.max(1, items.length)
  return [...items.slice(start), ...items.slice(0, start)]
}

/** Direct and buffered samples are never mixed. */
class IoMode {
  readonly buffered = new Set<MetricId>()
  private readonly direct = new Set<MetricId>()

  /** Says whether the earlier samples, and this one, used O_DIRECT for a row that must now do without. */
  add(io: NonNullable<Outcome<unknown>["io"]>): { discardsEarlier: boolean; discardsThis: boolean } {
    const refused = io.flatMap(({ row, direct }) => (direct || this.buffered.has(row) ? [] : [row]))
    const discardsEarlier = refused.some((row) => this.direct.has(row))
    for (const row of refused) this.buffered.add(row)
    for (const { row, direct } of io) if (direct) this.direct.add(row)
    return { discardsEarlier, discardsThis: io.some(({ row, direct }) => direct && refused.includes(row)) }
  }
}

/** Rejects only when `signal` aborts. It returns the store of the last turn, which a later schedule takes as `previous`. */
export async function schedule<Store, Plan, Sample>(
  executor: Executor<Store, Plan, Sample>,
  rule: StoppingRule<Store, Plan, Sample>,
  signal: AbortSignal,
  previous?: Store,
): Promise<Store | undefined> {
  const modes = new Map<Store | null, IoMode>()
  const retakesAfter = (failure: Failure): number =>
    failure.code === "PAUSED" ? RETAKES_AFTER_PAUSE : Number(Boolean(executor.recover) && blameOf(failure) !== "store")

  const takeTurn = async (store: Store): Promise<void> => {
    const key = rule.ranksStores ? null : store
    const mode = modes.get(key) ?? new IoMode()
    modes.set(key, mode)
    for (let retake = 0; rule.plan(store) !== null; retake++) {
      signal.throwIfAborted()
      const take = async (): Promise<Outcome<Sample>> => {
        if (previous !== undefined) await executor.settle?.(previous, store)
        previous = store
        // The wait may have changed what the turn can still do.
        const plan = rule.plan(store)
        return plan === null ? {} : executor.take(store, plan, { retake, buffered: mode.buffered })
      }
      const outcome = await take().catch((error: unknown): Outcome<Sample> => {
        signal.throwIfAborted()
        return { failure: safeFailure(error) }
      })
      const { discardsEarlier, discardsThis } = mode.add(outcome.io ?? [])
      if (discardsEarlier) rule.discard(store)
      if (discardsThis) continue
      const { failure, sample } = outcome
      if (!failure && sample === undefined) return
      if (!failure || retake >= retakesAfter(failure) || signal.aborted) return rule.record(store, outcome)
      rule.noteRetake(store, failure)
      await executor.recover?.(store, failure)
    }
  }

  for (let stores = rule.nextRound(); stores.length > 0; stores = rule.nextRound()) {
    signal.throwIfAborted()
    await executor.beginRound?.(stores, rule.plan(stores[0] as Store))
    for (const store of stores) await takeTurn(store)
    signal.throwIfAborted()
    await executor.endRound?.()
  }
  return previous
}
