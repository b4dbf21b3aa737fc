/** `--try`: each remedy becomes a candidate with a store and a copy of its own. */
import { isEqual, maxBy, mergeWith } from "es-toolkit"
import type { Trace } from "../../../directory/trace/protocol"
import type { Tuning } from "../../../options/tuning"
import { asClause } from "../../../result/failure"
import { safeFailure } from "../../../result/redact"
import { median } from "../../../result/statistics"
import type { Explanation, Remedy, RemedyOutcome } from "../../../result/trial-schemas/explanation"
import { formatCount } from "../../../result/units"
import type { Store } from "../../core/store"
import { renamed } from "../choose/candidates"
import { applySetUpFailure } from "../choose/eligibility"
import { runCheck } from "../choose/screening"
import { StoreCandidate } from "../choose/store-candidate"
import { consistency } from "../consistency/consistency"
import { durability } from "../durability/durability"
import { schedule } from "../schedule"
import { StoreRecorder } from "../store-recorder"
import { type Context, createVolume } from "./context"
import { type Costs, Race } from "./race"
import { notTried, type Suggestion } from "./remedies"
import { takeTracedTurn } from "./traced-turn"
import { compareSafety } from "./worse"

/** The share of the budget that is kept for what follows a win. */
const RESERVED_SHARE = 1 / 3

interface Attempt {
  suggestion: Suggestion
  candidate: StoreCandidate
  /** Whether what follows its win has been done. */
  isFollowedUp?: boolean
  /** For a local folder: whether the command has been seen to do the same work there. */
  isSameWork?: boolean
}

function merged(suggestions: Suggestion[]): Tuning {
  const append = (all: unknown, more: unknown): unknown =>
    Array.isArray(all) ? [...all, ...(more as unknown[])] : undefined
  return suggestions.reduce<Tuning>((all, { tuning = {} }) => mergeWith(all, structuredClone(tuning), append), {})
}

export class Attempts {
  private readonly attempts: Attempt[]
  private readonly remedies: StoreCandidate[] = []
  private readonly race: Race<StoreCandidate>
  private together: { ids: string[]; candidate: StoreCandidate } | undefined
  private last: StoreCandidate | undefined

  constructor(
    private readonly context: Context,
    private readonly trace: Trace,
    suggestions: Suggestion[],
    costs: Costs,
    save: () => void,
  ) {
    const { unchanged, settings, budget } = context
    this.attempts = suggestions.map((suggestion) => ({ suggestion, candidate: this.addCandidate([suggestion]) }))
    const report = { announce: unchanged.trial.announce, save }
    this.race = new Race(unchanged, this.remedies, settings, budget, costs, report)
  }

  /** The remedies that have shown no gain share what is left once the winners have been followed up. */
  async run(): Promise<void> {
    await this.createVolumes()
    for (const share of [RESERVED_SHARE, 0]) {
      await this.takeTurns(share)
      await this.compareWork()
      await this.combineWinners()
      await this.checkVariants()
    }
  }

  /** `final` is false while more rounds may follow. */
  result(final: boolean): Pick<Explanation, "remedies" | "samples_s" | "together" | "budget_needed_s"> {
    const { race, context, together } = this
    const remedies = this.attempts.map((attempt) => this.remedyOf(attempt, final))
    const budget_needed_s = final ? race.budgetNeededS() : undefined
    return {
      remedies,
      samples_s: race.samplesOf(context.unchanged),
      ...(together && { together: { ids: together.ids, ...this.outcomeOf(together.candidate, final) } }),
      ...(budget_needed_s !== undefined && { budget_needed_s }),
    }
  }

  private outcomeOf(candidate: StoreCandidate, final: boolean): RemedyOutcome {
    const { fills } = candidate.recorder
    return { ...this.race.outcomeOf(candidate, final), ...(fills.length > 0 && { fill_s: median(fills) }) }
  }

  private remedyOf({ suggestion, candidate, isSameWork }: Attempt, final: boolean): Remedy {
    const outcome = this.outcomeOf(candidate, final)
    const remedy = { ...notTried(suggestion), ...outcome }
    if (suggestion.tuning?.localFolders && /resource busy|EBUSY/.test(outcome.reason ?? "")) {
      return {
        ...remedy,
        reason: `the folder is then a mount point, so remove its contents and not the folder; ${outcome.reason}`,
      }
    }
    if (outcome.verdict !== "faster") return remedy
    if (suggestion.tuning?.localFolders && !isSameWork) {
      return {
        ...remedy,
        verdict: "undecided",
        reason: "no time was left to check that the command does the same work",
      }
    }
    const apply = suggestion.apply({ how: this.race.latestOf(candidate)?.how, isFilled: outcome.fill_s !== undefined })
    if (!suggestion.variant) return { ...remedy, apply }
    const safety = compareSafety(this.context.unchanged.recorder.result, candidate.recorder.result)
    const found = safety.worse?.length ? `It ${safety.worse.join(", and ")}.` : "The checks found nothing worse."
    return { ...remedy, apply, ...safety, gives_up: [found, ...(safety.unchecked ?? [])].join(" ") }
  }

  private addCandidate(suggestions: Suggestion[]): StoreCandidate {
    const { unchanged, candidates } = this.context
    const { trial } = unchanged
    const base = suggestions.find(({ variant }) => variant)?.variant ?? unchanged.store
    const name = [base.name, ...suggestions.flatMap(({ id, variant }) => (variant ? [] : id))].join(" + ")
    const store: Store = Object.assign(renamed(base, name), { tuning: merged(suggestions) })
    const candidate = new StoreCandidate(trial, new StoreRecorder(store, [], () => undefined))
    trial.recorders.push(candidate.recorder)
    candidates.push(candidate)
    this.remedies.push(candidate)
    return candidate
  }

  /** A sandbox mounts its stores as it starts, so the next turn needs a new one. */
  private async createVolumes(): Promise<void> {
    const { sandboxes, unchanged, budget } = this.context
    await sandboxes.closeAll()
    this.race.forgetCaches()
    const create = (candidate: StoreCandidate): Promise<void> =>
      createVolume(candidate, budget).catch((error: unknown) => {
        unchanged.trial.signal.throwIfAborted()
        applySetUpFailure(candidate, safeFailure(error), budget.limits.mount)
      })
    await Promise.all(this.remedies.filter(({ volume, unusable }) => !volume && !unusable).map(create))
  }

  private async takeTurns(reservedShare: number): Promise<void> {
    const { turns, unchanged, budget } = this.context
    this.race.reserveS = reservedShare * budget.totalS
    this.last = await schedule(turns, this.race, unchanged.trial.signal, this.last).finally(() => this.race.endRound())
  }

  private winners(): Attempt[] {
    return this.attempts.filter(({ candidate }) => this.race.outcomeOf(candidate, true).verdict === "faster")
  }

  /** `grep -r` follows no symlink, and `du -x` enters no mount. They would be faster only because they skip the folder. */
  private async compareWork(): Promise<void> {
    const { turns, settings, budget } = this.context
    for (const attempt of this.winners().filter(({ isSameWork }) => !isSameWork)) {
      const { suggestion, candidate } = attempt
      const [folder] = suggestion.tuning?.localFolders ?? []
      if (folder === undefined || !budget.hasTimeToDecide) continue
      const { trace, measurement, failure } = await takeTracedTurn(turns, candidate, settings, budget)
      candidate.trial.signal.throwIfAborted()
      if (failure) candidate.unmeasured = asClause(failure.message)
      if (!trace || !measurement) continue
      const inFolder = this.trace.totals.cells.reduce((sum, one) => sum + (one.folder === folder ? one.count : 0), 0)
      const [before, after] = [this.trace.fileCalls, trace.fileCalls]
      attempt.isSameWork = after >= before - inFolder / 2
      if (attempt.isSameWork) continue
      candidate.ruledOut = `the command then skips the folder: it made ${formatCount(after)} file calls instead of ${formatCount(before)}`
    }
  }

  /** A store has one variant at a time, so the fastest stands for all. */
  private async combineWinners(): Promise<void> {
    const winners = this.attempts.filter((attempt) => this.remedyOf(attempt, true).verdict === "faster")
    const variants = winners.filter(({ suggestion }) => suggestion.variant)
    const fastest = maxBy(variants, ({ candidate }) => this.race.outcomeOf(candidate, true).ratio ?? 0)
    const chosen = winners.filter((one) => one === fastest || !variants.includes(one)).map((one) => one.suggestion)
    const ids = chosen.map(({ id }) => id)
    if (ids.length < 2 || isEqual(ids, this.together?.ids)) return
    if (this.together) this.together.candidate.unmeasured = "more remedies have won since"
    this.together = { ids, candidate: this.addCandidate(chosen) }
    if (!this.context.budget.hasTimeToDecide) return
    await this.createVolumes()
    await this.takeTurns(RESERVED_SHARE)
  }

  /** The unchanged store is checked too, so that only what got worse is named. */
  private async checkVariants(): Promise<void> {
    const { unchanged, budget } = this.context
    const due = this.winners().filter(({ suggestion, isFollowedUp }) => suggestion.variant && !isFollowedUp)
    for (const attempt of due) attempt.isFollowedUp = true
    for (const check of due.length > 0 ? [durability, consistency] : []) {
      const all = [unchanged, ...due.map(({ candidate }) => candidate)]
      const unchecked = all.filter(({ recorder }) => !(check.command in recorder.result))
      if (budget.hasTimeToDecide) await Promise.all(unchecked.map((one) => runCheck(check, one, budget)))
    }
  }
}
