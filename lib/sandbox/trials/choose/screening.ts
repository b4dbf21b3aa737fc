/** The checks before the rounds. Each candidate has a sandbox of its own, so that one that hangs delays no other. */
import { asClause, Failure, hasCode } from "../../../result/failure"
import { firstUnanswered, whyRuledOut } from "../../../result/findings/finding"
import { findingsOf } from "../../../result/findings/saved"
import { safeFailure } from "../../../result/redact"
import { formatNumber } from "../../../result/units"
import type { Mount } from "../../core/mount"
import { bench } from "../bench"
import type { Check } from "../check"
import { checksOf } from "../checks"
import { roomNeeded } from "../rows"
import type { Trial } from "../trial"
import type { Budget } from "./budget"
import type { Candidate } from "./candidate"
import { stopAfter, subTrial } from "./sub-trial"

/** A single call of the probe that takes this long counts as a hang. */
const PROBE_STALL_S = 20

async function probe(candidate: Candidate, mount: Mount, { limits }: Budget): Promise<void> {
  const { trial, recorder } = candidate
  const settings = { only: [], stall_timeout_s: Math.min(PROBE_STALL_S, trial.settings.stall_timeout_s) }
  await stopAfter(limits.probe, trial.signal, async ({ signal }) => {
    try {
      const options = { settings, signal, folder: "probe" }
      const { capabilities, outcome, error } = await bench(trial, recorder, mount, "probe", options)
      recorder.result.capabilities = capabilities
      if (outcome === "stalled" && error) throw new Failure(error, outcome)
    } catch (error) {
      if (!signal.aborted) throw error
    }
    candidate.isSlow = signal.aborted
  })
}

async function mountAndProbe(candidate: Candidate, budget: Budget): Promise<void> {
  const { trial, store } = candidate
  const mount = await stopAfter(budget.limits.mount, trial.signal, async ({ signal }) => {
    const manager = trial.manager.scoped(signal)
    const { volume } = await manager.createStore(store, roomNeeded(trial.settings))
    candidate.volume = volume
    return manager.openWith({ volume, role: "writer" })
  })
  await probe(candidate, mount, budget)
  await trial.manager.close(mount.sandbox)
}

/** How long a check waits for a change to show. */
function waitS({ settings }: Trial, { limits }: Budget): number {
  return Math.min(settings.timeout_s, limits.probe)
}

async function runWithinBudget(check: Check, { trial, recorder }: Candidate, budget: Budget): Promise<void> {
  const timeout_s = waitS(trial, budget)
  await stopAfter(Math.min(budget.limits.trial, budget.leftS), trial.signal, async ({ signal }) => {
    const own = subTrial(trial, recorder, signal, { timeout_s })
    await check.run(own)
    if (!trial.signal.aborted) await own.manager.releaseOwn()
  })
}

async function checkSafety(candidate: Candidate, budget: Budget): Promise<void> {
  const { trial, store, recorder } = candidate
  for (const check of checksOf("choose", { ...trial, stores: [store] })) await runWithinBudget(check, candidate, budget)
  const findings = findingsOf(recorder.result)
  candidate.ruledOut ??= whyRuledOut(findings)
  // A store whose sharing was never tried may be as corrupt as any, so it must not win over one that was caught.
  if (trial.settings.consistency && !trial.signal.aborted) candidate.ruledOut ??= firstUnanswered(findings)?.reason
}

async function screenOne(candidate: Candidate, budget: Budget): Promise<void> {
  const { trial } = candidate
  try {
    await mountAndProbe(candidate, budget)
    await checkSafety(candidate, budget)
  } catch (error) {
    if (trial.signal.aborted) return
    const failure = safeFailure(error)
    const late = `was not ready within ${formatNumber(budget.limits.mount)} s`
    candidate.giveUp(hasCode(failure, "BUDGET") ? late : `cannot be used (${asClause(failure.message)})`, failure)
  }
}

export async function screen(candidates: Candidate[], budget: Budget): Promise<void> {
  await Promise.all(candidates.filter(({ unusable }) => !unusable).map((candidate) => screenOne(candidate, budget)))
  // If none was ready, the budget was too short, and that is no finding about the stores.
  if (candidates.every(({ unusable }) => hasCode(unusable, "BUDGET"))) {
    for (const candidate of candidates) candidate.ruledOut = undefined
  }
}
