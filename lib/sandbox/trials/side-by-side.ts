/** Mounts several stores in one sandbox. A store that cannot be there with the others gets a sandbox of its own. */
import { partition } from "es-toolkit"
import type { Failure } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { Mount, type Volume } from "../core/mount"
import type { Sandbox } from "../core/sandbox"
import type { MountRequest } from "../core/sandbox-manager"
import type { Trial } from "./trial"
import { trialWarnings } from "./warnings"

export interface SideBySide {
  sandboxes: Sandbox[]
  /** For each requested store, its mount or the reason why it has none. */
  mounts: Map<Volume, Mount | Failure>
}

/** Rejects only after an abort. Two volumes may lie in different zones, and one that fails may keep a sandbox from starting. */
export async function openSideBySide(
  { manager, provider, warn }: Trial,
  requests: MountRequest[],
  signal: AbortSignal,
): Promise<SideBySide> {
  const all: SideBySide = { sandboxes: [], mounts: new Map() }
  const open = async (group: MountRequest[]): Promise<void> => {
    const near = all.sandboxes[0]?.connection.machine
    try {
      const wanted = group.map((request) => ({ ...request, near }))
      const { sandbox, mounts } = await manager.open(wanted, undefined, signal)
      all.sandboxes.push(sandbox)
      for (const [volume, mount] of mounts) all.mounts.set(volume, mount)
    } catch (error) {
      if (signal.aborted) throw error
      for (const { volume } of group) all.mounts.set(volume, safeFailure(error))
    }
  }
  const isMounted = ({ volume }: MountRequest): boolean => all.mounts.get(volume) instanceof Mount
  const [alone, together] = partition(requests, ({ volume }) =>
    Boolean(volume.needsOwnSandbox ?? volume.store.needsOwnSandbox),
  )
  if (together.length > 0) await open(together)
  const attached = provider.disposable ? together.filter(({ volume }) => volume.store.attach) : []
  const refused = attached.length > 1 ? attached.filter((request) => !isMounted(request)) : []
  for (const request of [...alone, ...refused]) await open([request])
  // One that still fails would keep the next sandbox from starting too.
  for (const { volume } of refused) volume.needsOwnSandbox = true

  const machines = new Set(all.sandboxes.map(({ connection, name }) => connection.machine ?? name))
  if (machines.size > 1 && !provider.oneMachine) warn(trialWarnings.separateMachines())
  return all
}
