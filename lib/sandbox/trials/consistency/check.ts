import { Failure, hasCode } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import type { CheckResult } from "../../../result/trial-schemas/consistency"
import { CallError, callErrorText, NOT_TRIED, type Peer, REFUSALS } from "./peer"

export type Peers = [Peer, Peer]

/** Gives the verdict from what a third client reads once the first two have unmounted. It may be called again. */
export type ReadBack = (reader: Peer) => Promise<CheckResult>

/** A check that needs two clients. Each works in a folder of its own name, which holds a file named `file`. */
export interface Check {
  /** Whether the second client writes too. */
  needsTwoWriters: boolean
  /** Runs before the second client mounts. Returns the files that the second client must see. */
  prepare?(first: Peer): Promise<string[]>
  /** `earlier` has the checks that came before it. A repeat only shows whether an error comes again. */
  run(peers: Peers, earlier: Record<string, CheckResult>, isRepeat: boolean): Promise<CheckResult | ReadBack>
}

/** A store gives these in an outage, and some give them for a call that they do not offer. */
const OUTAGE = ["EIO", "EROFS", "ESTALE", "ETIMEDOUT", "EHOSTDOWN", "EHOSTUNREACH", "ECONNRESET", "ECONNREFUSED"]

/** Ends the trial for an error that may have been from an outage. */
export function notRepeated(detail: ErrorDetail): Failure {
  const message = `${detail.message.replace(/\.$/, "")}. The error did not come again, so no verdict is given.`
  return new Failure({ ...detail, message })
}

export function broken(detail: string): CheckResult {
  return { verdict: "broken", detail }
}

export function unsupported(detail: string): CheckResult {
  return { verdict: "unsupported", detail }
}

export function holds(tries: number, detail: string): CheckResult {
  return { verdict: "holds", detail, tries }
}

/** The verdict for a call that the store answered with an error. Rethrows any other error. */
export function judgeError(error: unknown): CheckResult {
  const detail = callErrorText(error)
  return hasCode(error, ...REFUSALS, ...NOT_TRIED) ? unsupported(detail) : broken(detail)
}

/**
 * An outage may be over before the control, so an error that could be from one is a finding only if it comes again.
 * Otherwise it ends the trial.
 */
export async function withoutShortOutage<T>(work: (isRepeat: boolean) => Promise<T>): Promise<T> {
  try {
    return await work(false)
  } catch (error) {
    if (!(error instanceof CallError && hasCode(error, ...OUTAGE))) throw error
    const cameAgain = await work(true).then(
      () => false,
      (again: unknown) => again instanceof CallError || Promise.reject(again),
    )
    throw cameAgain ? error : notRepeated(error.detail)
  }
}

/** The clients swap places in each try. */
export function inTurn([first, second]: Peers, turn: number): Peers {
  return turn % 2 === 0 ? [first, second] : [second, first]
}
