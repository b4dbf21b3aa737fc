/** Finds the trials that failed as a whole. Such a trial may have left no finding at all. */
import type { DirectoryResult } from "../../result/directory-schema"
import type { ErrorDetail } from "../../result/measurement-schema"
import type { SandboxResult, StoreResult } from "../../result/sandbox-schema"
import type { TrialError, TrialName } from "./types"

function listed(errors: Partial<Record<TrialName, ErrorDetail | false>>): TrialError[] {
  return Object.entries(errors).flatMap(([trial, error]) => (error ? { trial: trial as TrialName, error } : []))
}

/** A failed clean-up comes after the trial has finished. */
function errorOf({ error }: SandboxResult): ErrorDetail | undefined {
  return error?.code === "LEFT_BEHIND" ? undefined : error
}

function hasEveryStep({ settings: { sandboxes } }: SandboxResult, { load }: StoreResult): boolean {
  const counts: unknown[] = Array.isArray(sandboxes) ? sandboxes : []
  return load !== undefined && counts.every((count) => load.steps.some((step) => step.sandboxes === count))
}

export function directoryErrors({ mode, error }: DirectoryResult): TrialError[] {
  return listed({ probe: mode === "probe" && error })
}

export function persistenceErrors(result: SandboxResult): TrialError[] {
  return listed({ persistence: errorOf(result) })
}

/** The result's own error may be about another store, so it counts only where this store's trial did not finish. */
export function storeErrors(result: SandboxResult, store: StoreResult): TrialError[] {
  const ofCommand = (trial: TrialName): ErrorDetail | false | undefined => result.command === trial && errorOf(result)
  return listed({
    durability: store.durability ? store.durability.error : ofCommand("durability"),
    consistency: store.consistency ? store.consistency.error : ofCommand("consistency"),
    load: !hasEveryStep(result, store) && ofCommand("load"),
    probe: store.probe_error,
  })
}
