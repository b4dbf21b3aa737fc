/** The stopping rule of the deciding row: rounds go on until the test gives a verdict or the budget ends. */
import { minBy, shuffle } from "es-toolkit"
import { findLast } from "es-toolkit/compat"
import { blameOf } from "../../../result/blame"
import type { Failure } from "../../../result/failure"
import type { OkMeasurement } from "../../../result/measurement-schema"
import { METRICS, type MetricId } from "../../../result/metrics"
import { formatNumber } from "../../../result/units"
import type { Outcome, StoppingRule } from "../schedule"
import { FEWEST_ROUNDS } from "./batch-means"
import type { Budget } from "./budget"
import type { Candidate } from "./candidate"
import { consequenceOf, reasonOf } from "./failures"
import { PILOT_FILES, sizeAfterPilot } from "./pilot"
import { type Turn, wasNeverTimed } from "./round"
import { Rounds } from "./rounds"
import { type ChooseSettings, decidingRows } from "./settings"
import { type Rules, type Standings, standingsOf } from "./standings"
import type { Reporting, TurnPlan, TurnSample } from "./turn"

/** After the first rounds, the standings are announced and saved no more often than this. */
const REPORT_INTERVAL_S = 2

/** The figure as a time. Visibility cannot resolve a time below its polling interval. */
export function asTime(row: MetricId, { median, poll_interval_ms = 0 }: OkMeasurement): number {
  const figure = Math.max(median, poll_interval_ms, Number.EPSILON)
  return METRICS[row].better === "lower" ? figure : 1 / figure
}

function standingsText({ leader, rivals }: Standings): string {
  const places = rivals.map(({ name, ratio, at_least, state }) => {
    const gap = ratio === null ? "no figure" : `${at_least ? "over " : ""}${formatNumber(ratio)}×`
    return `${name} ${gap}${state === "open" ? "" : ` (${state})`}`
  })
  return leader === null ? "no leader" : [`${leader} leads`, ...places].join(", ")
}

/** A pilot round sizes the task, and is tested if the size stays. A warm-up round is never tested. */
type Stage = "pilot" | "warm-up" | "tested"

export class Contest<C extends Candidate = Candidate> implements StoppingRule<C, TurnPlan, TurnSample> {
  readonly ranksStores = true
  /** The size of the agent rows' repository. */
  files: number
  tested = new Rounds()
  /** When the tested rounds began and ended, in seconds of the budget. */
  beganS: number | undefined
  endedS: number | undefined
  private stage: Stage
  /** All turns run in one copy of the workspace. A stopped turn would change the next one's work, so none is stopped for being slow. */
  private readonly sharesFolder: boolean
  private entrants: C[] = []
  private round = new Map<string, Turn>()
  /** Each candidate's tested turns. */
  private readonly turns = new Map<C, Turn[]>()
  private readonly latest = new Map<C, { plan: TurnPlan; sample?: TurnSample }>()
  private latestStandings = ""
  private reportedS = 0

  constructor(
    readonly candidates: C[],
    readonly settings: Pick<ChooseSettings, "by" | "margin_pct" | "files" | "given" | "workspace" | "cold">,
    readonly budget: Budget,
    private readonly report: Reporting,
  ) {
    const { by, given, workspace, cold } = settings
    this.sharesFolder = workspace !== undefined && (by === "exec" || by === "attach")
    const needsPilot = METRICS[by].comparableBy.includes("files") && !given.includes("files") && !this.sharesFolder
    this.stage = needsPilot ? "pilot" : by === "exec" && !cold ? "warm-up" : "tested"
    this.files = needsPilot ? PILOT_FILES : settings.files
  }

  /** `final` is false while more rounds may follow. */
  rules(final: boolean): Rules {
    return { margin: this.settings.margin_pct / 100, candidates: this.candidates.length, final }
  }

  standings(final = false): Standings {
    const eligible = this.candidates.filter(({ isEligible }) => isEligible).map(({ name }) => name)
    return standingsOf(eligible, this.tested, this.rules(final))
  }

  /** The candidates that the answer may name. */
  unbeaten(): C[] {
    const { unbeaten } = this.standings(true)
    return this.candidates.filter(({ name }) => unbeaten.includes(name))
  }

  nextRound(): C[] {
    this.beganS ??= this.budget.usedS
    this.endRound()
    this.entrants = this.budget.hasTimeToDecide ? this.dueCandidates() : []
    return this.entrants
  }

  /** Call it after the last turn of a schedule, also after an interruption. */
  end(): void {
    this.endRound()
    this.endedS = this.budget.usedS
    for (const candidate of this.candidates) {
      const { latest, hasSucceeded } = candidate.failures
      if (candidate.isEligible && latest && !hasSucceeded) this.exclude(candidate, "unmeasured")
    }
  }

  plan(candidate: C): TurnPlan | null {
    const { budget, entrants, files, stage } = this
    const { by } = this.settings
    if (!budget.hasTimeToDecide || candidate.unusable) return null
    const limit = budget.decidingTurn({
      fastest: this.sharesFolder ? undefined : this.fastestBesides(candidate),
      earlier: this.turnsOf(candidate),
      waiting: entrants.length - entrants.indexOf(candidate),
      rivals: entrants.length - 1,
    })
    const round = stage === "tested" ? `round ${this.tested.length + 1}` : stage
    const status = [round, this.timeLeft(), this.latestStandings].filter(Boolean).join(", ")
    const plan = { rows: candidate.due(decidingRows(by)), by, limit, files, status }
    this.latest.set(candidate, { plan })
    return plan
  }

  noteRetake(candidate: C, failure: Failure): void {
    candidate.addRetake((this.latest.get(candidate) as { plan: TurnPlan }).plan, failure)
    candidate.failures.addAttempt(failure)
  }

  record(candidate: C, { sample, failure }: Outcome<TurnSample>): void {
    const { plan } = this.latest.get(candidate) as { plan: TurnPlan }
    this.latest.set(candidate, { plan, sample })
    if (failure) {
      candidate.failures.addFailedTurn(failure)
      if (!candidate.isEligible || blameOf(failure) === "store") this.exclude(candidate, "ruledOut")
    } else this.addTurn(candidate, plan, sample as TurnSample)
  }

  /** Starts the tested rounds again. */
  discard(): void {
    for (const candidate of this.candidates) candidate.discardSamples(decidingRows(this.settings.by))
    this.tested = new Rounds()
    this.round = new Map()
    this.turns.clear()
    this.beganS = this.budget.usedS
  }

  private addTurn(candidate: C, plan: TurnPlan, sample: TurnSample): void {
    const { budget, stage } = this
    const { by } = this.settings
    const { measurements, timedS, wallS } = sample
    const measurement = measurements[by] as OkMeasurement | undefined
    const earlier = this.turnsOf(candidate)
    candidate.failures.addTurn(measurement !== undefined)
    if (this.sharesFolder && !candidate.failures.hasSucceeded && candidate.isEligible) {
      candidate.unmeasured = `did not finish its first run within ${formatNumber(wallS)} s`
      candidate.needsTime = true
    }
    const wasCutByBudget = !measurement && timedS < plan.limit.timedS && !budget.hasTimeToDecide
    if (wasCutByBudget && earlier.length > 0) return
    const atS = budget.usedS - (this.beganS as number)
    const turn = { time: measurement ? asTime(by, measurement) : null, timedS, wallS, atS }
    if (candidate.isEligible) this.round.set(candidate.name, turn)
    if (stage === "warm-up") {
      candidate.firstS = measurement?.median
      return
    }
    candidate.add(plan, sample)
    earlier.push(turn)
    if (!measurement) this.excludeIfNeverTimed(candidate)
  }

  private endRound(): void {
    const { entrants, round, stage } = this
    if (entrants.length === 0) return
    this.entrants = []
    this.round = new Map()
    this.judgeFailures(entrants)
    if (round.size === 0) return
    this.stage = "tested"
    const files = stage === "pilot" && this.budget.hasTimeToDecide ? sizeAfterPilot([...round.values()]) : this.files
    if (stage === "warm-up" || files !== this.files) {
      this.files = files
      this.discard()
      this.report.announce(
        stage === "pilot" ? `the task will have ${formatNumber(files)} files` : "the caches are warm",
      )
      return
    }
    this.tested.add(round)
    this.latestStandings = standingsText(this.standings())
    if (this.tested.length > FEWEST_ROUNDS && this.budget.usedS - this.reportedS < REPORT_INTERVAL_S) return
    this.reportedS = this.budget.usedS
    this.report.announce(`round ${this.tested.length}: ${this.latestStandings}; ${this.timeLeft()}`)
    this.report.save()
  }

  private timeLeft(): string {
    return `${Math.max(0, Math.round(this.budget.leftForDecidingS))} s left`
  }

  private judgeFailures(entrants: C[]): void {
    const others = (own: C): C[] => entrants.filter((other) => other !== own && other.isEligible)
    const judged = entrants.map((one) => {
      const logs = others(one).map(({ failures }) => failures)
      return [one, one.isEligible && consequenceOf(one.failures, logs)] as const
    })
    for (const [candidate, consequence] of judged) if (consequence) this.exclude(candidate, consequence)
  }

  /** Makes the failure of its latest turn final. */
  private exclude(candidate: C, how: "ruledOut" | "unmeasured"): void {
    const failure = candidate.failures.latest as Failure
    const { plan, sample } = this.latest.get(candidate) as { plan: TurnPlan; sample?: TurnSample }
    if (candidate.isEligible) candidate[how] = reasonOf(this.settings.by, failure)
    candidate.addFailed(plan, failure, sample)
  }

  /**
   * The unbeaten candidates, in random order. In the first round, slow ones follow the others. Once the size is set, a
   * ruled-out candidate takes one turn, for its place in the table.
   */
  private dueCandidates(): C[] {
    const { verdict, unbeaten } = this.standings()
    const usable = shuffle(this.candidates).filter(({ unusable }) => !unusable)
    const isOpen = verdict === "undecided" || this.tested.length < FEWEST_ROUNDS
    const competing = usable.filter(({ name }) => isOpen && unbeaten.includes(name))
    if (this.tested.length === 0) competing.sort((a, b) => Number(a.isSlow) - Number(b.isSlow))
    if (competing.length === 0) this.stage = "tested"
    const needsFigure = (one: C): boolean => Boolean(one.ruledOut) && !one.hasHadTurnAt(this.settings.by)
    return [...competing, ...(this.stage === "tested" ? usable.filter(needsFigure) : [])]
  }

  private turnsOf(candidate: C): Turn[] {
    if (!this.turns.has(candidate)) this.turns.set(candidate, [])
    return this.turns.get(candidate) as Turn[]
  }

  /** The latest finished turn of each other eligible candidate that is not failing, and of those the fastest. */
  private fastestBesides(candidate: C): Turn | undefined {
    const latest = this.candidates
      .filter((other) => other !== candidate && other.isEligible && !other.failures.latest)
      .flatMap((other) => [this.round.get(other.name), findLast(this.turnsOf(other), ({ time }) => time !== null)])
    const finished = latest.filter((turn): turn is Turn => turn !== undefined && turn.time !== null)
    return minBy(finished, ({ time }) => time as number)
  }

  /** Without timed work there is no ratio, so such a candidate would use up the budget and never be beaten. */
  private excludeIfNeverTimed(candidate: C): void {
    const own = this.turnsOf(candidate)
    if (own.length < 2 || !wasNeverTimed(own) || !candidate.isEligible) return
    const longestS = Math.max(...own.map(({ wallS }) => wallS))
    candidate.unmeasured = `did not get to ${METRICS[this.settings.by].label} within ${formatNumber(longestS)} s`
    candidate.needsTime = true
  }
}
