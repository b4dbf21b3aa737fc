/** The checks after the rounds. A store can hang after its last turn, or start to drop writes while a command still succeeds. */
import { randomUUID } from "node:crypto"
import { Failure } from "../../../result/failure"
import type { MetricId } from "../../../result/metrics"
import { sh } from "../../core/shell"
import { StoreRecorder } from "../store-recorder"
import type { Budget } from "./budget"
import { applyFindings } from "./eligibility"
import { checkDataKept } from "./first-checks"
import { requireAnswer } from "./hangs"
import type { Sandboxes } from "./sandboxes"
import type { StoreCandidate } from "./store-candidate"

/** What a check gets after an interruption, or once the time for turns has ended. */
const SHORTEST_CHECK_S = 3

export class LastChecks {
  constructor(
    private readonly sandboxes: Sandboxes,
    private readonly budget: Budget,
  ) {}

  /** Checks the candidates that the answer may name. The rows other than `exec` verify their own data. */
  async rulesOutAny(unbeaten: StoreCandidate[], by: MetricId): Promise<boolean> {
    await this.findHangs(unbeaten)
    if (by === "exec") await this.findLostWrites(unbeaten)
    return unbeaten.some(({ ruledOut }) => ruledOut)
  }

  /** Looks up a new name on each store that is mounted, so that neither the answer nor the clean-up relies on one that has hung. */
  async findHangs(candidates: StoreCandidate[]): Promise<void> {
    const { budget, sandboxes } = this
    const lookUp = async (candidate: StoreCandidate): Promise<void> => {
      const { signal } = candidate.trial
      if (candidate.mayHaveHung || !(await sandboxes.ifOpen(candidate))) return
      const { sandbox, dir } = await sandboxes.mountOf(candidate)
      await requireAnswer(candidate, sandbox, budget, {
        script: sh`test -e ${`${dir}/${randomUUID()}`}`,
        what: "After its last turn, a lookup",
        ...(signal.aborted ? { limitS: SHORTEST_CHECK_S } : { limitS: this.within(budget.limits.answer), signal }),
      })
    }
    // A hang is recorded in the candidate. A lost sandbox or mount is for the clean-up to report.
    await Promise.allSettled(candidates.map(lookUp))
  }

  /** Repeats the first check of each candidate. Only a fail counts, as they have passed it once. */
  private async findLostWrites(candidates: StoreCandidate[]): Promise<void> {
    const check = async (candidate: StoreCandidate): Promise<void> => {
      const { trial, store, recorder } = candidate
      const mount = await this.sandboxes.mountOf(candidate)
      const own = { trial, recorder: new StoreRecorder(store, [], () => undefined) }
      const limitS = this.within(this.budget.limits.answer)
      const kept = await checkDataKept(own, mount, limitS, `write-${randomUUID().slice(0, 8)}`)
      if (kept.verdict !== "fail" || !kept.error) return
      const others = (recorder.result.findings ?? []).filter(({ check }) => check !== kept.check)
      recorder.result.findings = [kept, ...others]
      applyFindings(candidate, [kept])
      candidate.withdraw(trial.settings.only, new Failure(kept.error))
    }
    await Promise.allSettled(candidates.filter(({ mayHaveHung }) => !mayHaveHung).map(check))
  }

  private within(limitS: number): number {
    return Math.min(limitS, Math.max(SHORTEST_CHECK_S, this.budget.leftS))
  }
}
