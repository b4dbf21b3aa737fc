/** Tells a store that has hung from a slow one. */
import { withTimeout } from "../../../process/timeout"
import { asClause, Failure, hasCode } from "../../../result/failure"
import { formatNumber } from "../../../result/units"
import type { Sandbox } from "../../core/sandbox"
import type { Budget } from "./budget"
import type { StoreCandidate } from "./store-candidate"

/** How long a sandbox gets to show that it answers, once its store has not. */
const SANDBOX_ANSWER_S = 5

export interface Request {
  /** A shell command that cannot be answered from a cache. */
  script: string
  /** The subject of "got no answer". */
  what: string
  limitS: number
  signal?: AbortSignal
}

function answers(sandbox: Sandbox, script: string, seconds: number, outer?: AbortSignal): Promise<boolean> {
  return withTimeout(seconds, "get an answer", (signal) => sandbox.exec(script, { signal }), outer).then(
    () => true,
    (error: unknown) => (hasCode(error, "STEP_TIMEOUT") ? false : Promise.reject(error)),
  )
}

/** Rules out a store that gives no answer, and rejects. A wait under `limits.answer` proves no hang, so it only shortens the clean-up. */
export async function requireAnswer(
  candidate: StoreCandidate,
  sandbox: Sandbox,
  budget: Budget,
  { script, what, limitS, signal }: Request,
): Promise<void> {
  const { limits } = budget
  if (await answers(sandbox, script, limitS, signal)) return
  if (limitS < limits.answer) return candidate.shortenCleanUp(budget)
  if (!(await answers(sandbox, "true", SANDBOX_ANSWER_S, signal))) {
    throw new Failure({ code: "SANDBOX_LOST", message: "The sandbox stopped answering." })
  }
  const message = `${what} got no answer within ${formatNumber(limitS)} s.`
  const failure = new Failure({ code: "STALLED", message }, "stalled")
  candidate.markHung(`stopped answering (${asClause(message)})`, failure, budget)
  throw failure
}
