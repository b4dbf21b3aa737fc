/** The stopping rule of `--try`: each remedy takes turns with the unchanged store until the test has a verdict on the two. */
import { shuffle, sortBy, sumBy } from "es-toolkit"
import { blameOf } from "../../../result/blame"
import { asClause, type Failure } from "../../../result/failure"
import type { OkMeasurement } from "../../../result/measurement-schema"
import type { RemedyOutcome } from "../../../result/trial-schemas/explanation"
import { counted, formatNumber } from "../../../result/units"
import { EARLIEST_S, FEWEST_ROUNDS, secondsToClaim } from "../choose/batch-means"
import { type Budget, hardLimit } from "../choose/budget"
import type { Candidate } from "../choose/candidate"
import { consequenceOf } from "../choose/failures"
import type { Turn } from "../choose/round"
import { Rounds } from "../choose/rounds"
import { type ChooseSettings, decidingRows } from "../choose/settings"
import { beats, keepsUpWith, type Rules, rivalOf } from "../choose/standings"
import type { Reporting, TurnPlan, TurnSample } from "../choose/turn"
import type { Outcome, StoppingRule } from "../schedule"

/** The rounds in which a clear gain or none is usually shown. */
const USUAL_ROUNDS = 4

/** A remedy's turn is stopped at this multiple of the unchanged store's, and no sooner than a tenth of the budget. */
const BEYOND_UNCHANGED = 4

/** The projected budget is raised by this factor, as the projection is of a typical case. */
const BUDGET_ALLOWANCE = 1.5

/** A repeated run that takes less than this share of the traced run's waiting does not do the work that was traced. */
const SAME_WORK_SHARE = 0.25

const ANNOUNCE_EVERY_S = 20

/** What the traced run has shown of the time that a turn takes. */
export interface Costs {
  turnS: number
  /** Before a candidate's first turn, for its copy of the workspace. */
  setUpS: number
  /** The time that the traced run waited for the store. */
  storeS: number
}

interface Entry {
  samplesS: number[]
  /** Of its latest turn, with the untimed work. */
  wallS?: number
  latest?: OkMeasurement
}

export class Race<C extends Candidate> implements StoppingRule<C, TurnPlan, TurnSample> {
  /** Once a remedy is faster, those that have shown no gain get no turns within this time of the end. */
  reserveS = 0
  private readonly rounds = new Rounds()
  private readonly entries = new Map<C, Entry>()
  private readonly warm = new Set<C>()
  private readonly candidates: number
  private entrants: C[] = []
  private round = new Map<string, Turn>()
  /** The time of the tested turns so far. The copies between them show nothing of a store's slow spells. */
  private watchedS = 0
  private announcedAtS = 0
  /** Why the repeated runs say nothing about the traced one. */
  private otherWork: string | undefined

  /** `remedies` may grow. They are in the order in which they are worth trying. */
  constructor(
    private readonly unchanged: C,
    private readonly remedies: C[],
    private readonly settings: Pick<ChooseSettings, "by" | "margin_pct" | "files" | "cold">,
    private readonly budget: Budget,
    private readonly costs: Costs,
    private readonly report: Reporting,
  ) {
    this.candidates = remedies.length + 1
    unchanged.failures.addTurn(true)
  }

  samplesOf(candidate: C): number[] {
    return this.entryOf(candidate).samplesS
  }

  latestOf(candidate: C): OkMeasurement | undefined {
    return this.entryOf(candidate).latest
  }

  /** Call it when the stores have been mounted again. */
  forgetCaches(): void {
    this.warm.clear()
  }

  /** `final` is false while more rounds may follow. */
  outcomeOf(remedy: C, final: boolean): RemedyOutcome {
    const { rounds, unchanged } = this
    const samples_s = this.samplesOf(remedy)
    if (this.otherWork) return { verdict: "not-tried", reason: this.otherWork }
    if (remedy.ruledOut) return { verdict: "failed", reason: remedy.ruledOut }
    const rules = this.rules(final)
    const { ratio, interval } = rivalOf(remedy.name, unchanged.name, "open", rounds, rules)
    if (ratio === null) return { verdict: "not-tried", ...this.whyOpen(remedy) }
    const figures = { ratio, ...(interval && { interval }), samples_s }
    if (keepsUpWith(unchanged.name, remedy.name, rounds, rules)) return { verdict: "no-gain", ...figures }
    if (remedy.unmeasured || !beats(remedy.name, unchanged.name, rounds, rules)) {
      return { verdict: "undecided", ...figures, ...this.whyOpen(remedy) }
    }
    const { attempts } = remedy.failures
    if (attempts === 0 || unchanged.failures.attempts > 0) return { verdict: "faster", ...figures }
    return { verdict: "failed", reason: `the command failed in ${counted(attempts, "run")} with it, and never without` }
  }

  /** A budget that would probably settle the remedies that are open. Undefined if there are none. */
  budgetNeededS(): number | undefined {
    const { budget, rounds, unchanged } = this
    const open = unchanged.isEligible ? this.openRemedies(true) : []
    if (open.length === 0) return undefined
    const roundsLeft = (remedy: C): number => {
      const summary = rounds.pair(unchanged.name, remedy.name).allRounds()
      const neededS = summary.rounds < FEWEST_ROUNDS ? null : secondsToClaim(summary, this.rules(true).margin)
      return neededS === null ? USUAL_ROUNDS : (neededS / summary.seconds - 1) * summary.rounds
    }
    const moreS = Math.max(EARLIEST_S.win - this.watchedS, this.costOf(open, roundsLeft))
    return Math.ceil((BUDGET_ALLOWANCE * Math.max(budget.totalS, budget.totalFor(budget.usedS + moreS))) / 10) * 10
  }

  nextRound(): C[] {
    this.endRound()
    const due = this.unchanged.isEligible ? this.dueRemedies() : []
    const all = due.length > 0 ? [this.unchanged, ...due] : []
    const toWarm = all.filter((one) => this.needsWarmUp(one))
    this.entrants = shuffle(toWarm.length > 0 ? toWarm : all)
    return this.entrants
  }

  /** Call it after the last turn of a schedule, also after an interruption. */
  endRound(): void {
    const { entrants, round, unchanged } = this
    this.entrants = []
    this.round = new Map()
    const others = (own: C): C[] => (own === unchanged ? entrants.filter((one) => one !== own) : [unchanged])
    for (const one of entrants.filter(({ isEligible }) => isEligible)) {
      const logs = others(one).map(({ failures }) => failures)
      const consequence = consequenceOf(one.failures, logs)
      if (consequence) one[consequence] = asClause((one.failures.latest as Failure).message)
    }
    if (!round.has(unchanged.name)) round.clear()
    this.rounds.add(round)
    if (round.size === 0) return
    this.requireSameWork()
    if (this.rounds.length <= USUAL_ROUNDS || this.budget.usedS >= this.announcedAtS + ANNOUNCE_EVERY_S) {
      this.announcedAtS = this.budget.usedS
      this.report.announce(`round ${this.rounds.length}; ${this.timeLeft()}`)
    }
    this.report.save()
  }

  plan(candidate: C): TurnPlan | null {
    const { budget, settings } = this
    if (!budget.hasTimeToDecide || !candidate.isEligible) return null
    const { by, files } = settings
    const usualS = Math.max(BEYOND_UNCHANGED * this.turnS(this.unchanged), budget.totalS / 10)
    const limit = hardLimit(candidate === this.unchanged ? budget.leftS : Math.min(budget.leftS, usualS))
    const round = this.needsWarmUp(candidate) ? "warm-up" : `round ${this.rounds.length + 1}`
    return { rows: decidingRows(by), by, limit, files, status: `${round}, ${this.timeLeft()}` }
  }

  noteRetake(candidate: C, failure: Failure): void {
    candidate.failures.addAttempt(failure)
    if (blameOf(failure) === "ours") this.forgetCaches()
  }

  record(candidate: C, { sample, failure }: Outcome<TurnSample>): void {
    if (failure) {
      candidate.failures.addFailedTurn(failure)
      if (blameOf(failure) === "store") candidate.ruledOut ??= asClause(failure.message)
      return
    }
    const { measurements, timedS, wallS } = sample as TurnSample
    const measurement = measurements[this.settings.by] as OkMeasurement | undefined
    candidate.failures.addTurn(measurement !== undefined)
    if (!measurement) {
      // The stopped command has left its folder in another state than its rival's.
      if (this.budget.hasTimeToDecide) candidate.unmeasured = `a run was stopped after ${formatNumber(wallS)} s`
      return
    }
    const entry = Object.assign(this.entryOf(candidate), { wallS, latest: measurement })
    if (this.needsWarmUp(candidate)) {
      this.warm.add(candidate)
      return
    }
    this.watchedS += wallS
    entry.samplesS.push(measurement.median)
    this.round.set(candidate.name, { time: measurement.median, timedS, wallS, atS: this.watchedS })
  }

  /** Its rows never use O_DIRECT. */
  discard(): void {}

  /** A second `make` has nothing to do. */
  private requireSameWork(): void {
    const { unchanged, costs, settings } = this
    const samplesS = this.samplesOf(unchanged)
    if (samplesS.length !== 2 || Math.max(...samplesS) >= SAME_WORK_SHARE * costs.storeS) return
    const orCold = settings.cold ? "" : ", or --cold if a cache is the cause"
    this.otherWork = `a repeated run takes only ${formatNumber(Math.max(...samplesS))} s, so it does not do the work that was traced. Give a --prepare that undoes the command's work${orCold}`
    unchanged.unmeasured = this.otherWork
  }

  private rules(final: boolean): Rules {
    return { margin: this.settings.margin_pct / 100, candidates: this.candidates, final }
  }

  private entryOf(candidate: C): Entry {
    if (!this.entries.has(candidate)) this.entries.set(candidate, { samplesS: [] })
    return this.entries.get(candidate) as Entry
  }

  private needsWarmUp(candidate: C): boolean {
    return this.settings.by === "exec" && !this.settings.cold && !this.warm.has(candidate)
  }

  private timeLeft(): string {
    return `${Math.max(0, Math.round(this.budget.leftS))} s left`
  }

  private whyOpen({ unmeasured, needsTime, failures }: C): Pick<RemedyOutcome, "reason"> {
    const ofStore = this.unchanged.ruledOut ?? this.unchanged.unmeasured
    const own = (needsTime ? undefined : unmeasured) ?? (failures.latest && asClause(failures.latest.message))
    const reason = ofStore ? `a repeated run on the unchanged store did not succeed (${ofStore})` : own
    return reason ? { reason } : {}
  }

  private openRemedies(final: boolean): C[] {
    const isOpen = (one: C): boolean => ["undecided", "not-tried"].includes(this.outcomeOf(one, final).verdict)
    return this.remedies.filter((one) => (one.isEligible || one.needsTime) && isOpen(one))
  }

  private turnS(candidate: C): number {
    return this.entryOf(candidate).wallS ?? this.entryOf(this.unchanged).wallS ?? this.costs.turnS
  }

  /** The seconds that these remedies and the unchanged store need for the rounds that each remedy has left. */
  private costOf(remedies: C[], roundsLeft: (remedy: C) => number): number {
    const ofRemedy = (one: C): number =>
      (roundsLeft(one) + Number(this.needsWarmUp(one))) * this.turnS(one) +
      (this.entryOf(one).wallS === undefined ? this.costs.setUpS : 0)
    return sumBy(remedies, ofRemedy) + Math.max(...remedies.map(roundsLeft)) * this.turnS(this.unchanged)
  }

  /** As many as the budget can probably settle: first those that have shown a gain, then those that have had no turn. */
  private dueRemedies(): C[] {
    const { budget } = this
    const gainOf = (one: C): number | undefined => this.outcomeOf(one, false).ratio
    const hasGained = (one: C): boolean => (gainOf(one) ?? 0) > 1 + this.rules(false).margin
    const rank = (one: C): number => (hasGained(one) ? -(gainOf(one) as number) : Number(gainOf(one) !== undefined))
    const open = sortBy(this.openRemedies(false), [rank]).filter(({ isEligible }) => isEligible)
    const hasWinner = this.remedies.some((one) => this.outcomeOf(one, false).verdict === "faster")
    const roundsLeft = (one: C): number => Math.max(1, USUAL_ROUNDS - this.samplesOf(one).length)
    const due: C[] = []
    for (const one of open) {
      const isReserved = hasWinner && !hasGained(one) && this.reserveS > 0
      const leftS = budget.leftS - (isReserved ? this.reserveS : 0)
      const isFirst = due.length === 0 && !isReserved
      if (this.costOf([...due, one], isFirst ? () => 1 : roundsLeft) <= leftS) due.push(one)
    }
    return due
  }
}
