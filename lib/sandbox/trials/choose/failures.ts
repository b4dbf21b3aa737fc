/** When the failures of a candidate's turns count against it. */
import { blameOf } from "../../../result/blame"
import { asClause, type Failure } from "../../../result/failure"
import { METRICS, type MetricId } from "../../../result/metrics"

/** After this many failed rounds in a row, the other candidates have had turns between the failures. */
const REPEATED_ROUNDS = 3

/** The same for a command that sometimes fails on other stores too. */
const REPEATED_ROUNDS_IF_FLAKY = 5

/** So many failed attempts, with none on any other store, are no coincidence. */
const REPEATED_ATTEMPTS = 6

/** One candidate's failures at the deciding row. */
export class FailureLog {
  /** Set while its latest turn has failed. */
  latest: Failure | undefined
  /** The failed attempts of the user's or the row's command. */
  attempts = 0
  /** The latest rounds in a row in which its turn failed, also when it was taken again. */
  rounds = 0
  hasSucceeded = false
  /** Whether its latest turn finished. A stopped turn does not show that the command works. */
  isWorking = false

  addAttempt(failure: Failure): void {
    if (blameOf(failure) === "command") this.attempts += 1
  }

  addFailedTurn(failure: Failure): void {
    this.addAttempt(failure)
    this.latest = failure
    this.rounds += 1
    this.isWorking = false
  }

  /** For a turn that finished or was stopped. */
  addTurn(finished: boolean): void {
    this.latest = undefined
    this.rounds = 0
    this.hasSucceeded ||= finished
    this.isWorking = finished
  }
}

/**
 * For failures that are not plainly the store's. `others` are the logs of the other candidates in the round that has
 * just ended. Undefined means that it goes on taking turns.
 */
export function consequenceOf(own: FailureLog, others: FailureLog[]): "ruledOut" | "unmeasured" | undefined {
  if (!own.latest) return undefined
  if (blameOf(own.latest) === "ours") return own.rounds >= REPEATED_ROUNDS ? "unmeasured" : undefined
  const working = others.filter(({ isWorking }) => isWorking)
  if (working.length === 0) {
    const all = [own, ...others]
    if (all.some(({ rounds }) => rounds < REPEATED_ROUNDS)) return undefined
    // A command that worked and now fails everywhere says nothing about any store.
    return all.some(({ hasSucceeded }) => hasSucceeded) ? "unmeasured" : "ruledOut"
  }
  const isRepeated = working.some(({ attempts }) => attempts > 0)
    ? own.rounds >= REPEATED_ROUNDS_IF_FLAKY
    : own.rounds >= REPEATED_ROUNDS || (own.attempts >= REPEATED_ATTEMPTS && own.hasSucceeded)
  return isRepeated ? "ruledOut" : undefined
}

/** Says how a row failed, in words that follow the candidate's name. */
export function reasonOf(row: MetricId, failure: Failure): string {
  const { label, program } = METRICS[row]
  const { missing_operations, syscall, code, message } = failure.detail
  if (missing_operations) return `cannot run ${program ?? label} (no ${missing_operations.join(", ")})`
  if (blameOf(failure) === "ours") return `could not be measured (${asClause(message)})`
  if (code === "STALLED") return `stopped answering (${asClause(message)})`
  const cause = syscall ? `${syscall}: ${code}` : asClause(message)
  return `${failure.status === "unsupported" ? "cannot do" : "failed at"} ${label} (${cause})`
}
