/** What the persistence trial does to sandboxes. */
import { observePauses, timed } from "../../../process/pauses"
import { Failure } from "../../../result/failure"
import { safeFailure } from "../../../result/redact"
import type { TwoWriters } from "../../../result/trial-schemas/persistence"
import type { Connection } from "../../core/connection"
import { deploy, ensureNode } from "../../core/deploy"
import { Mount, type Volume } from "../../core/mount"
import type { Sandbox } from "../../core/sandbox"
import { withStepLimit } from "../steps"
import type { Trial } from "../trial"
import { findOnStore, type Instance, writeOnStore } from "./states"

const WRITERS = ["first", "last"] as const

/** Precedes an ordinary stop. A store that the provider attached stays attached. */
async function unmountAll({ manager }: Trial, { sandbox, mounts }: Instance): Promise<void> {
  for (const mount of mounts.values()) if (mount instanceof Mount) await manager.unmount(mount)
  await sandbox.stopAgent()
}

/** Times a stop and start until the sandbox answers again. The agent and the mounts are then restored, untimed. */
export async function restart(trial: Trial, instance: Instance): Promise<{ seconds: number; paused: boolean }> {
  const { sandbox, mounts } = instance
  await unmountAll(trial, instance)
  const stopAndStart = async (): Promise<void> => {
    sandbox.connection = (await sandbox.connection.restart?.()) as Connection
    await sandbox.must("reach the restarted sandbox", "true")
  }
  const { value, paused } = await observePauses(() =>
    timed(() => withStepLimit(trial, "stop and start the sandbox", stopAndStart)),
  )
  await ensureNode(sandbox, trial.provider.nodeAdvice)
  await deploy(sandbox)
  for (const [volume, mount] of mounts) {
    if (!(mount instanceof Mount)) continue
    const use = { role: mount.use.role, ...(volume.store.attach && { path: mount.use.path }) }
    mounts.set(volume, await trial.manager.mount(sandbox, volume, use).catch(safeFailure))
  }
  return { seconds: value[1], paused }
}

export async function removeSandbox({ manager }: Trial, sandbox: Sandbox): Promise<void> {
  if (await manager.close(sandbox)) return
  const message = "The sandbox could not be removed, so the effect of its removal is unknown."
  throw new Failure({ code: "NOT_REMOVED", message })
}

/** Returns a sandbox made from a template of this one, with no store attached. */
export async function cloneByTemplate(trial: Trial, instance: Instance): Promise<Instance> {
  await unmountAll(trial, instance)
  const template = await trial.manager.saveTemplate(instance.sandbox)
  await removeSandbox(trial, instance.sandbox)
  return trial.manager.open([], template)
}

/** Both writers attach before either writes, so a store that saves a whole snapshot at exit must lose one file. */
export async function tryTwoWriters(trial: Trial, volume: Volume): Promise<TwoWriters["observed"]> {
  const { manager, runId } = trial
  const markerOf = (writer: string): string => `archil-bench-${runId}-${writer}-exit`
  const writers: [string, Mount][] = []
  for (const writer of WRITERS) writers.push([writer, await manager.openWith({ volume, role: "peer" })])
  for (const [writer, mount] of writers) await writeOnStore(trial, mount, markerOf(writer), writer)
  for (const [, { sandbox }] of writers) await removeSandbox(trial, sandbox)

  const reader = await manager.openWith({ volume, role: "reader" })
  const [first, last] = await Promise.all(WRITERS.map((writer) => findOnStore(trial, reader, markerOf(writer), writer)))
  await manager.close(reader.sandbox)
  if (first) return last ? "both kept" : "first exit won"
  return last ? "last exit won" : "both lost"
}
