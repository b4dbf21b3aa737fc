/** The rounds of `choose`: the deciding row until there is a verdict, and then the rows of `--only`. */
import { minBy, shuffle } from "es-toolkit"
import type { TrialSettings } from "../../../options/settings"
import type { OkMeasurement } from "../../../result/measurement-schema"
import { METRICS, type MetricId } from "../../../result/metrics"
import type { Decision } from "../../../result/trial-schemas/decision"
import { formatNumber } from "../../../result/units"
import { READING_ROWS } from "../rows"
import { FEWEST_ROUNDS } from "./batch-means"
import type { Budget, TurnLimit } from "./budget"
import { type Candidate, reasonOf } from "./candidate"
import type { Round, Turn } from "./round"
import { Rounds } from "./rounds"
import { screen } from "./screening"
import { type ChooseSettings, decidingRows, otherRows } from "./settings"
import { type Rules, type Standings, secondsNeeded, standingsOf } from "./standings"
import { type TurnOutcome, Turns, writesInPlace } from "./turns"

/** A candidate whose untimed work takes this many times the leader's whole turn is ruled out. */
const STUCK_FACTOR = 10

/** With less time left than this, a turn could not even start. */
const SHORTEST_TURN_S = 0.3

/** The projected budget is raised by this factor, as the projection is of a typical case. */
const BUDGET_ALLOWANCE = 1.5

export interface Reporting {
  announce(phase: string): void
  save(): void
}

/** Visibility cannot resolve a time below its polling interval. */
function asTime(row: MetricId, { median, poll_interval_ms = 0 }: OkMeasurement): number {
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

export class Contest {
  private rounds: Map<string, Turn>[] = []
  /** The rounds that are over. */
  private tested = new Rounds()
  private readonly turns: Turns
  private readonly isAcrossProviders: boolean
  /** The rows that run buffered on every candidate, as one refused O_DIRECT. */
  private readonly buffered = new Set<MetricId>()
  private roundsBeganS = 0
  private roundsEndedS: number | undefined

  constructor(
    readonly candidates: Candidate[],
    private readonly settings: ChooseSettings,
    private readonly budget: Budget,
    private readonly report: Reporting,
  ) {
    this.turns = new Turns(candidates, budget)
    this.isAcrossProviders = new Set(candidates.map(({ trial }) => trial)).size > 1
  }

  async run(): Promise<void> {
    this.report.announce("checking the candidates")
    await screen(this.candidates, this.budget)
    this.ruleOutWarmReaders()
    this.roundsBeganS = this.budget.usedS
    while (this.needsRound()) await this.decidingRound()
    this.roundsEndedS = this.budget.usedS
    for (let round = 0; round < this.settings.runs; round++) await this.otherRound(round)
  }

  hasNewSandboxes(row: MetricId): boolean {
    return this.isAcrossProviders || !writesInPlace([row])
  }

  /** `final` is false while more rounds may follow. */
  decision(final: boolean, interrupted: boolean): Decision {
    const { by, margin_pct, budget_s } = this.settings
    const standings = this.standings(final)
    const { verdict, leader, rivals } = standings
    const isOpen = verdict === "undecided"
    return {
      by,
      verdict,
      winner: verdict === "winner" ? leader : null,
      rounds: this.rounds.filter((round) => round.size > 0).length,
      ruled_out: this.candidates.flatMap(({ name, ruledOut }) => (ruledOut ? [{ name, reason: ruledOut }] : [])),
      leader,
      rivals,
      margin_pct,
      budget_s,
      seconds: this.roundsEndedS ?? this.budget.usedS,
      stopped: !isOpen ? "decided" : interrupted ? "interrupted" : "budget",
      budget_needed_s: isOpen ? this.budgetNeededS(standings) : null,
    }
  }

  private rules(final: boolean): Rules {
    const { candidates, settings } = this
    return { margin: settings.margin_pct / 100, candidates: candidates.length, final }
  }

  private standings(final = false): Standings {
    const eligible = this.candidates.filter(({ ruledOut }) => !ruledOut).map(({ name }) => name)
    return standingsOf(eligible, this.tested, this.rules(final))
  }

  private turnsOf(name: string): Turn[] {
    return this.rounds.flatMap((round: Round) => round.get(name) ?? [])
  }

  private budgetNeededS(standings: Standings): number | null {
    const neededS = secondsNeeded(standings, this.tested, this.rules(true))
    if (neededS === null) return null
    const seconds = this.budget.totalFor(this.roundsBeganS + neededS) * BUDGET_ALLOWANCE
    return Math.ceil(seconds / 10) * 10
  }

  /** A sandbox's own disk is read in the sandbox that wrote it, which cannot be ranked against a read from a new one. */
  private ruleOutWarmReaders(): void {
    const own = this.candidates.filter(({ store }) => store.sharing === "private")
    if (!READING_ROWS.includes(this.settings.by) || own.length === this.candidates.length) return
    for (const candidate of own) candidate.ruledOut ??= "cannot be read from a new sandbox"
  }

  private needsRound(): boolean {
    if (this.budget.leftForDecidingS < SHORTEST_TURN_S) return false
    const { verdict, unbeaten } = this.standings()
    const canRun = this.candidates.some(({ name, unusable }) => !unusable && unbeaten.includes(name))
    return this.rounds.length === 0 || (canRun && (verdict === "undecided" || this.rounds.length < FEWEST_ROUNDS))
  }

  /** In the first round, slow candidates follow the others and ruled-out ones come last, for their place in the table. */
  private entrants(): Candidate[] {
    const usable = shuffle(this.candidates).filter(({ unusable }) => !unusable)
    const lateness = ({ ruledOut, isSlow }: Candidate): number => (ruledOut ? 2 : Number(isSlow))
    if (this.rounds.length === 0) return usable.sort((a, b) => lateness(a) - lateness(b))
    const { unbeaten } = this.standings()
    return usable.filter(({ name }) => unbeaten.includes(name))
  }

  private async decidingRound(): Promise<void> {
    const { budget, settings } = this
    const entrants = this.entrants()
    const round = new Map<string, Turn>()
    this.rounds.push(round)
    for (const [at, candidate] of entrants.entries()) {
      if (budget.leftForDecidingS < SHORTEST_TURN_S) break
      const earlier = this.turnsOf(candidate.name)
      const fastest = this.fastestBesides(candidate)
      const limit = budget.decidingTurn(fastest, earlier, entrants.length - at, Math.max(1, entrants.length - 1))
      const { measurements, timedS, wallS } = await this.turn(candidate, decidingRows(settings.by), limit)
      const outcome = measurements[settings.by]
      const atS = budget.usedS - this.roundsBeganS
      if (outcome && outcome.status !== "ok") candidate.ruledOut ??= reasonOf(settings.by, outcome)
      else if (candidate.unusable) candidate.ruledOut ??= "stopped answering"
      else if (outcome) round.set(candidate.name, { time: asTime(settings.by, outcome), timedS, wallS, atS })
      else if (timedS >= limit.timedS || earlier.length === 0 || budget.leftForDecidingS >= SHORTEST_TURN_S) {
        round.set(candidate.name, { time: null, timedS, wallS, atS })
        this.ruleOutIfNeverTimed(candidate, fastest)
      }
      if (this.switchToBuffered(decidingRows(settings.by), outcome)) {
        this.rounds = []
        this.tested = new Rounds()
        this.roundsBeganS = budget.usedS
        return
      }
    }
    this.tested.add(round)
    this.report.announce(`round ${this.rounds.length}: ${standingsText(this.standings())}`)
    this.report.save()
    if (this.isAcrossProviders) await this.turns.closeSandboxes()
  }

  /** The latest finished turn of each other eligible candidate, and of those the fastest. */
  private fastestBesides(candidate: Candidate): Turn | undefined {
    const others = this.candidates.filter((other) => other !== candidate && !other.ruledOut)
    const latest = others.flatMap(({ name }) =>
      this.turnsOf(name)
        .filter(({ time }) => time !== null)
        .slice(-1),
    )
    return minBy(latest, ({ time }) => time as number)
  }

  /** Without timed work there is no ratio, so such a candidate would use up the budget and never be beaten. */
  private ruleOutIfNeverTimed(candidate: Candidate, fastest: Turn | undefined): void {
    const own = this.turnsOf(candidate.name)
    const isStuck = ({ time, timedS, wallS }: Turn): boolean =>
      time === null && timedS === 0 && fastest !== undefined && wallS >= STUCK_FACTOR * fastest.wallS
    if (own.length < 2 || !own.every(isStuck)) return
    candidate.ruledOut ??= `did not get to ${METRICS[this.settings.by].label} in ${STUCK_FACTOR} times the leader's whole turn`
  }

  private async otherRound(round: number): Promise<void> {
    const { budget, settings } = this
    const isDue = (rows: MetricId[]): boolean =>
      settings.given.includes("runs") || round < (METRICS[rows[0] as MetricId].defaultRuns ?? settings.runs)
    const waiting = otherRows(settings)
      .filter(isDue)
      .flatMap((rows) => shuffle(this.candidates).map((candidate) => ({ rows, candidate })))
      .filter(({ rows, candidate }) => candidate.due(rows).length > 0 && !candidate.wasStoppedAt(rows))
    for (const [at, { rows, candidate }] of waiting.entries()) {
      if (budget.leftS < SHORTEST_TURN_S) return
      if (candidate.unusable) continue
      this.report.announce(`${candidate.name}: ${rows.join(", ")}, turn ${round + 1}`)
      const { measurements } = await this.turn(candidate, rows, budget.otherTurn(waiting.length - at))
      this.switchToBuffered(rows, measurements[rows[0] as MetricId])
      this.report.save()
    }
    if (this.isAcrossProviders) await this.turns.closeSandboxes()
  }

  private async turn(candidate: Candidate, all: MetricId[], limit: TurnLimit): Promise<TurnOutcome> {
    const { by } = this.settings
    const rows = candidate.due(all)
    const settings: Partial<TrialSettings> = this.buffered.has(all[0] as MetricId)
      ? { direct: false, buffered: true }
      : {}
    const watched = rows.includes(by) && by !== "agent_task" ? by : undefined
    const outcome = await this.turns.take({ candidate, rows, limit, settings, watched })
    const { measurements, timedS, wallS } = outcome
    for (const row of rows) if (measurements[row]) candidate.add(row, measurements[row], timedS)
    const stopped = rows.filter((row) => !measurements[row])
    candidate.addStop(stopped, { time: null, timedS, wallS }, limit.timedS > 0 && timedS >= limit.timedS)
    await this.turns.settle(candidate)
    return outcome
  }

  /** Direct and buffered figures cannot be ranked. Returns whether the samples so far were discarded for that. */
  private switchToBuffered(rows: MetricId[], latest: TurnOutcome["measurements"][MetricId]): boolean {
    const [row] = rows as [MetricId]
    if (latest?.status !== "ok" || latest.direct !== false || this.buffered.has(row)) return false
    this.buffered.add(row)
    if (!this.candidates.some((candidate) => candidate.hasDirectSample(rows))) return false
    for (const candidate of this.candidates) candidate.discardSamples(rows)
    return true
  }
}
