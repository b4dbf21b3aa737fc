/** The stopping rule of the rows of `--only`, which are measured after the verdict and are not tested. */
import { range, shuffle, sumBy } from "es-toolkit"
import { isWrongData } from "../../../result/blame"
import type { Failure } from "../../../result/failure"
import { METRICS, type MetricId } from "../../../result/metrics"
import type { Outcome, StoppingRule } from "../schedule"
import { type Budget, SHORTEST_TURN_S } from "./budget"
import type { Candidate } from "./candidate"
import { reasonOf } from "./failures"
import { type ChooseSettings, otherRows } from "./settings"
import type { Reporting, TurnPlan, TurnSample } from "./turn"

/** One round: every candidate's turn at the rows of one workload. */
interface Task {
  rows: MetricId[]
  run: number
}

export class OtherRows<C extends Candidate> implements StoppingRule<C, TurnPlan, TurnSample> {
  readonly ranksStores = true
  private readonly tasks: Task[]
  private task: Task = { rows: [], run: 0 }
  private entrants: C[] = []
  private latest: TurnPlan | undefined

  constructor(
    private readonly candidates: C[],
    private readonly settings: ChooseSettings,
    private readonly budget: Budget,
    private readonly report: Reporting,
  ) {
    const { runs, given } = settings
    const runsOf = ([row]: MetricId[]): number =>
      given.includes("runs") ? runs : (METRICS[row as MetricId].defaultRuns ?? runs)
    this.tasks = range(runs).flatMap((run) =>
      otherRows(settings).flatMap((rows) => (run < runsOf(rows) ? [{ rows, run }] : [])),
    )
  }

  nextRound(): C[] {
    while (this.budget.leftS >= SHORTEST_TURN_S && this.tasks.length > 0) {
      this.task = this.tasks.shift() as Task
      this.entrants = shuffle(this.dueAt(this.task))
      if (this.entrants.length === 0) continue
      this.report.announce(`${this.task.rows.join(", ")}, turn ${this.task.run + 1}`)
      return this.entrants
    }
    return []
  }

  plan(candidate: C): TurnPlan | null {
    const { budget, task, entrants } = this
    if (budget.leftS < SHORTEST_TURN_S || candidate.unusable) return null
    const later = sumBy(this.tasks, (other) => (other.run === task.run ? this.dueAt(other).length : 0))
    const limit = budget.otherTurn(entrants.length - entrants.indexOf(candidate) + later)
    const status = `${Math.round(budget.leftS)} s left`
    this.latest = { rows: candidate.due(task.rows), limit, files: this.settings.files, status }
    return this.latest
  }

  noteRetake(candidate: C, failure: Failure): void {
    candidate.addRetake(this.latest as TurnPlan, failure)
  }

  record(candidate: C, { sample, failure }: Outcome<TurnSample>): void {
    const plan = this.latest as TurnPlan
    if (failure) candidate.addFailed(plan, failure, sample)
    else candidate.add(plan, sample as TurnSample)
    if (failure && isWrongData(failure)) candidate.ruledOut ??= reasonOf(plan.rows[0] as MetricId, failure)
    this.report.save()
  }

  discard(): void {
    for (const candidate of this.candidates) candidate.discardSamples(this.task.rows)
  }

  private dueAt({ rows }: Task): C[] {
    return this.candidates.filter((candidate) => candidate.due(rows).length > 0 && !candidate.wasStoppedAt(rows))
  }
}
