/** One turn under the tracer. Its time is no sample, as tracing adds to it. */
import type { Trace } from "../../../directory/trace/protocol"
import { repeatWhilePaused } from "../../../process/pauses"
import type { Failure } from "../../../result/failure"
import type { OkMeasurement } from "../../../result/measurement-schema"
import { safeFailure } from "../../../result/redact"
import { type Budget, hardLimit } from "../choose/budget"
import { type ChooseSettings, decidingRows } from "../choose/settings"
import type { StoreCandidate } from "../choose/store-candidate"
import type { TurnSample } from "../choose/turn"
import type { Turns } from "../choose/turns"
import type { Outcome } from "../schedule"

export interface TracedTurn {
  /** Absent if the work never began. */
  trace?: Trace
  /** Absent if the work failed or was stopped. */
  measurement?: OkMeasurement
  failure?: Failure
  wallS: number
}

export async function takeTracedTurn(
  turns: Turns,
  candidate: StoreCandidate,
  { by, files }: ChooseSettings,
  budget: Budget,
): Promise<TracedTurn> {
  const { recorder } = candidate
  const take = async (retake: number): Promise<Outcome<TurnSample>> => {
    recorder.trace = undefined
    const plan = { rows: decidingRows(by), by, files, limit: hardLimit(budget.leftS), status: "traced", traced: true }
    const outcome = await turns.take(candidate, plan, { retake, buffered: new Set() })
    if (outcome.failure?.code === "PAUSED") throw outcome.failure
    return outcome
  }
  const { sample, failure } = await repeatWhilePaused(take, () => undefined).catch(
    (error: unknown): Outcome<TurnSample> => ({ failure: safeFailure(candidate.trial.signal.reason ?? error) }),
  )
  const measurement = sample?.measurements[by]
  return {
    trace: recorder.trace?.folder ? recorder.trace : undefined,
    measurement: measurement?.status === "ok" ? measurement : undefined,
    failure,
    wallS: sample?.wallS ?? 0,
  }
}
