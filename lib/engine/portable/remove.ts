import { rmSync } from "node:fs"
import type { Task } from "../engine"
import { FaultError, faultOf } from "./fault"
import type { Lane } from "./lane"
import { startWorkers } from "./task"

/** Times `fs.rmSync` on another thread. Its single calls cannot be seen, and once begun it cannot be cancelled. */
export function startRemove(path: string): Task<{ ns: number }> {
  return startWorkers({ kind: "remove" }, [path], ([outcome]) => outcome as { ns: number })
}

export function runRemove(lane: Lane): { ns: number } {
  lane.stopIfCancelled("rm")
  lane.restart()
  try {
    rmSync(lane.path, { recursive: true, force: true })
  } catch (error) {
    const { syscall, path } = error as NodeJS.ErrnoException
    throw new FaultError(faultOf(error, syscall ?? "rm", String(path ?? lane.path)))
  }
  return { ns: lane.lap() }
}
