/** What both forms of `explain` say about a traced run that did not succeed. */
import type { Trace } from "../../../directory/trace/protocol"
import { Failure } from "../../../result/failure"
import { formatNumber } from "../../../result/units"

export function stoppedByBudget(budgetS: number): Failure {
  const message = `The traced run was stopped to keep the budget of ${formatNumber(budgetS)} s. Raise --budget to trace all of it.`
  return new Failure({ code: "BUDGET", message }, "timed-out")
}

/** The tracer itself may be the cause. `ignoringStatus` is the way to write a command whose exit status is ignored. */
export function hintForFailure({ unseen }: Trace, ignoringStatus: string): string {
  const { setuid, ptrace } = unseen
  if (setuid) return `The tracer may be the cause: ${setuid.join(", ")} cannot gain rights under it. Run as root.`
  if (ptrace) return `The tracer may be the cause: ${ptrace.join(", ")} uses ptrace, and a process has only one tracer.`
  return `If that is how it usually ends, give it as ${ignoringStatus}.`
}
