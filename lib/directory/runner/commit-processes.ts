/** The processes that commit commands leave in the background live until the run ends. */
import { findDescendants, hasMark, markChildCommand, stopDescendants } from "../../process/descendants"
import { Failure } from "../../result/failure"
import { warnings } from "../../result/warnings"
import type { Reporter } from "../workloads/sampling/session"
import type { Request } from "./protocol"

/** In a trial they keep their sandbox's mark and end with it, as the store's later turns and its unmount may need them. */
export function markedCommit({ settings: { commit }, runId, isTrial }: Request): string | null {
  return commit === null || isTrial ? commit : `${markChildCommand(runId)}; ${commit}`
}

export async function stopCommitProcesses({ settings, runId, isTrial }: Request, report: Reporter): Promise<void> {
  if (settings.commit === null || isTrial) return
  const isMarked = hasMark(runId)
  const running = findDescendants(isMarked)
  if (running.length === 0) return
  const left = await stopDescendants(isMarked)
  if (left.length > 0) {
    const names = left.map(({ name, pid }) => `${name} (process ${pid})`).join(", ")
    throw new Failure({
      code: "COMMIT_FAILED",
      message: `The commit command left ${names}, which could not be stopped.`,
    })
  }
  report.warn(warnings.stoppedProcesses([...new Set(running.map(({ name }) => name))].sort(), "commit command"))
}
