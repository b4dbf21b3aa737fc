/** The checks before the rounds. Each candidate has a sandbox of its own, so that one that hangs delays no other. */
import { Semaphore } from "es-toolkit"
import { blameOf } from "../../../result/blame"
import { asClause, Failure, hasCode } from "../../../result/failure"
import { firstUnanswered } from "../../../result/findings/finding"
import { findingsOf } from "../../../result/findings/saved"
import { safeFailure } from "../../../result/redact"
import type { Mount } from "../../core/mount"
import type { Check } from "../check"
import { checksOf } from "../checks"
import { READING_ROWS, roomNeeded } from "../rows"
import type { Budget } from "./budget"
import { applyFindings, applySetUpFailure, ruleOutVolatile } from "./eligibility"
import { checkDataKept, probe } from "./first-checks"
import type { ChooseSettings } from "./settings"
import type { StoreCandidate } from "./store-candidate"
import { inSubTrial, stopAfter } from "./sub-trial"

/** Each local sandbox takes about 100 MB. */
const AT_ONCE = 6

/** Whether a second try could end differently. */
function isWorthRetry({ detail }: Pick<Failure, "detail">): boolean {
  return blameOf({ detail }) !== "store" && !["BUDGET", "INTERRUPTED", "STEP_TIMEOUT"].includes(detail.code)
}

function mountFirst(candidate: StoreCandidate, limitS: number): Promise<Mount> {
  const { trial, store } = candidate
  return stopAfter(limitS, trial.signal, async ({ signal }) => {
    const manager = trial.manager.scoped(signal)
    const open = async (): Promise<Mount> => {
      candidate.volume ??= (await manager.createStore(store, roomNeeded(trial.settings))).volume
      return manager.openWith({ volume: candidate.volume, role: "writer" })
    }
    return open().catch(async (error: unknown) => {
      const failure = safeFailure(hasCode(error, "BUDGET") ? error : (signal.reason ?? error))
      if (!isWorthRetry(failure)) throw failure
      const mount = await open()
      candidate.retakes.push(failure)
      return mount
    })
  })
}

export async function runCheck(check: Check, candidate: StoreCandidate, budget: Budget): Promise<void> {
  const { trial, recorder } = candidate
  const { limits } = budget
  const once = (): Promise<void> =>
    stopAfter(Math.min(limits.check, budget.leftS), trial.signal, ({ signal }) =>
      inSubTrial(trial, recorder, signal, { timeout_s: Math.min(trial.settings.timeout_s, limits.probe) }, (own) =>
        check.run(own),
      ),
    )
  const { findings } = recorder.result
  const hadGap = firstUnanswered(findingsOf(recorder.result)) !== undefined
  await once()
  const error = firstUnanswered(findingsOf(recorder.result))?.error
  if (hadGap || !error || !isWorthRetry({ detail: error })) return
  candidate.retakes.push(new Failure(error))
  recorder.result.findings = findings
  await once()
}

async function screenOne(candidate: StoreCandidate, budget: Budget): Promise<void> {
  const { trial, store, recorder } = candidate
  const limitS = Math.min(budget.limits.mount, budget.leftS)
  try {
    const mount = await mountFirst(candidate, limitS)
    const kept = await checkDataKept(candidate, mount, budget.limits.mount)
    recorder.result.findings = [kept]
    // A figure from such a store would be for work that it did not do.
    if (kept.verdict === "fail" && kept.error) candidate.unusable = new Failure(kept.error)
    await probe(candidate, mount, budget)
    await trial.manager.close(mount.sandbox)
    const checks = candidate.unusable ? [] : checksOf("choose", { ...trial, stores: [store] })
    for (const check of checks) await runCheck(check, candidate, budget)
    applyFindings(candidate, findingsOf(recorder.result))
  } catch (error) {
    if (trial.signal.aborted) return
    const failure = safeFailure(error)
    if (failure.code === "STALLED" && blameOf(failure) === "store") {
      candidate.markHung(`stopped answering (${asClause(failure.message)})`, failure, budget)
    } else applySetUpFailure(candidate, failure, limitS)
  }
}

/** A sandbox's own disk is read in the sandbox that wrote it, which cannot be ranked against a read from a new one. */
function ruleOutWarmReaders(candidates: StoreCandidate[]): void {
  const own = candidates.filter(({ store }) => store.sharing === "private")
  if (own.length < candidates.length) for (const one of own) one.ruledOut ??= "cannot be read from a new sandbox"
}

export async function screen(candidates: StoreCandidate[], settings: ChooseSettings, budget: Budget): Promise<void> {
  const slots = new Semaphore(AT_ONCE)
  const inTurn = async (candidate: StoreCandidate): Promise<void> => {
    await slots.acquire()
    await screenOne(candidate, budget).finally(() => slots.release())
  }
  await Promise.all(candidates.filter(({ unusable }) => !unusable).map(inTurn))
  if (READING_ROWS.includes(settings.by)) ruleOutWarmReaders(candidates)
  if (settings.allow_volatile) return
  ruleOutVolatile(candidates.map((candidate) => ({ candidate, warnings: candidate.recorder.snapshot().warnings })))
}
