/** After the first sandbox has gone, can the next one change, rename and delete what it made? */
import type { CheckResult } from "../../../result/trial-schemas/consistency"
import { HANDOFF_STEPS, type HandoffStep } from "../../agent/peer/handoff"
import { lookAgain } from "../steps"
import type { Trial } from "../trial"
import { broken, holds, unsupported, withoutShortOutage } from "./check"
import { FILE_LINE } from "./file-checks"
import { callErrorText, DENIALS, type Peer } from "./peer"

/** Why the first sandbox could not take a step on its own files. Such a step shows nothing about a handoff. */
export type OwnFailures = Partial<Record<HandoffStep, string>>

const folderOf = (owner: "own" | "left", step: HandoffStep): string => `handoff/${owner}-${step}`

/** Returns what went wrong, if anything did. */
async function tryStep(peer: Peer, step: HandoffStep, folder: string): Promise<string | undefined> {
  const take = (): Promise<boolean> => peer.call("takeStep", { step, folder })
  const failure = await withoutShortOutage(take).then(
    (hadEffect) => (hadEffect ? undefined : "no effect"),
    callErrorText,
  )
  if (failure) await peer.control()
  return failure && `${step} (${failure})`
}

/** The first sandbox leaves a folder for each step, and tries each step on another. */
export async function prepareHandoff(first: Peer): Promise<OwnFailures> {
  const failures: OwnFailures = {}
  await first.call("makeFolder", { name: "handoff" })
  const prepare = async (step: HandoffStep): Promise<void> => {
    for (const name of [folderOf("own", step), folderOf("left", step)]) {
      await first.call("makeFolder", { name })
      await first.call("write", { name: `${name}/file`, text: `${FILE_LINE}\n` })
    }
    failures[step] = await tryStep(first, step, folderOf("own", step))
    if (!failures[step]) first.workingSteps.add(step)
  }
  await Promise.all(HANDOFF_STEPS.map(prepare))
  return failures
}

export async function checkHandoff(trial: Trial, next: Peer, own: OwnFailures): Promise<CheckResult> {
  const names = HANDOFF_STEPS.map((step) => `${folderOf("left", step)}/file`)
  if (!(await lookAgain(trial, next.mount, () => next.call("awaitFiles", { names, limitMs: 0 })))) {
    return broken("the next sandbox did not find the files that the first one left")
  }
  const failures: string[] = []
  for (const step of HANDOFF_STEPS.filter((one) => !own[one])) {
    const failure = await tryStep(next, step, folderOf("left", step))
    if (!failure) continue
    await next.controlSteps([step], DENIALS)
    failures.push(failure)
  }
  if (failures.length > 0) return broken(`on the first sandbox's files, the next one failed to ${failures.join(", ")}`)
  const lacking = HANDOFF_STEPS.flatMap((step) => own[step] ?? [])
  if (lacking.length > 0) return unsupported(`even on its own files, a sandbox failed to ${lacking.join(", ")}`)
  return holds(HANDOFF_STEPS.length, "the next sandbox changed, added to, renamed and deleted what the first one made")
}
