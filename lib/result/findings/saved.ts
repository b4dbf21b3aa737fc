/** Reads findings from a result. A new check saves them under `findings`, and needs no change here. */
import type { DirectoryResult } from "../directory-schema"
import type { SandboxResult, StoreResult } from "../sandbox-schema"
import { consistencyFindings } from "./consistency"
import { durabilityFindings } from "./durability"
import { type Finding, unfinished } from "./finding"
import { loadFindings } from "./load"
import { persistenceFindings } from "./persistence"
import { probeFindings } from "./probe"

export function findingsOf(store: StoreResult): Finding[] {
  const { durability, consistency, capabilities = {}, probe_error, load, findings = [] } = store
  return [
    ...(durability ? durabilityFindings(durability) : []),
    ...(consistency ? consistencyFindings(consistency) : []),
    ...probeFindings(capabilities),
    ...(probe_error ? [unfinished("probe", "minor", probe_error)] : []),
    ...(load ? loadFindings(load) : []),
    ...findings,
  ]
}

export function directoryFindings({ mode, error, capabilities = {} }: DirectoryResult): Finding[] {
  return [...probeFindings(capabilities), ...(mode === "probe" && error ? [unfinished(mode, "minor", error)] : [])]
}

/** A command's own error, as the finding of its check. A failed clean-up comes after the check has finished. */
function commandFindings({ command, error }: SandboxResult): Finding[] {
  return error && error.code !== "LEFT_BEHIND" ? [unfinished(command, "minor", error)] : []
}

/** Whether the command has nothing more to find on this store. */
function isComplete({ command, settings: { sandboxes } }: SandboxResult, store: StoreResult): boolean {
  if (command === "durability" || command === "consistency") return store[command] !== undefined
  if (command !== "load") return true
  const counts: unknown[] = Array.isArray(sandboxes) ? sandboxes : []
  const steps = store.load?.steps
  return steps !== undefined && counts.every((count) => steps.some((step) => step.sandboxes === count))
}

/** The result's own error may be about another store, so it counts only where this store's check did not finish. */
export function storeFindings(result: SandboxResult, store: StoreResult): Finding[] {
  return [...findingsOf(store), ...(isComplete(result, store) ? [] : commandFindings(result))]
}

/** What `persistence` found, which is about a provider and not about one store. */
export function providerFindings(result: SandboxResult): Finding[] {
  return [...(result.persistence ? persistenceFindings(result.persistence) : []), ...commandFindings(result)]
}
