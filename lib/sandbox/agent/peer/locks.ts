import type { Jobs, Task } from "../../../directory/engine/engine"
import { outputOf, type PeerContext } from "./context"

export type LockCall = Jobs["lock"]["call"]

const held = new Map<string, Task<unknown>>()

/** Returns whether the lock was granted. It is then held until `unlock`. */
export async function lock({ name, call }: { name: string; call: LockCall }, peer: PeerContext): Promise<boolean> {
  const task = peer.engine.start({ kind: "lock", path: peer.path(name), call })
  const isRefused = (await outputOf(task, ({ done }) => done > 0)) !== undefined
  if (!isRefused) held.set(name, task)
  return !isRefused
}

export async function unlock({ name }: { name: string }): Promise<void> {
  const task = held.get(name)
  held.delete(name)
  task?.cancel()
  if (task) await outputOf(task)
}

export function unlockAll(): Promise<unknown> {
  return Promise.allSettled([...held.keys()].map((name) => unlock({ name })))
}
