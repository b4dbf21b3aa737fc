import { spawnSync } from "node:child_process"
import { constants } from "node:os"
import type { Lane } from "./lane"

export function commit(lane: Lane, command: string): void {
  const { error, status, signal } = lane.call("commit", () =>
    spawnSync("/bin/sh", ["-c", command], { stdio: ["ignore", 2, 2] }),
  )
  if (error) lane.fail((error as NodeJS.ErrnoException).code ?? "ENGINE_FAILED", "commit", "could not run /bin/sh")
  if (signal) lane.fail("COMMIT_FAILED", "commit", `signal ${constants.signals[signal]}`)
  if (status !== 0) lane.fail("COMMIT_FAILED", "commit", `exit code ${status}`)
}

export function runCommit(lane: Lane, command: string): { ns: number } {
  lane.restart()
  commit(lane, command)
  return { ns: lane.spent.commit }
}
