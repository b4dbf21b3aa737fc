import { join } from "node:path"
import { succeeds } from "../../process/retry"
import { hasCode } from "../../result/failure"
import { CLAIM_NAME } from "../target/claim"
import { isMarker } from "../target/marker"
import { SCRATCH_NAME, SEQUENTIAL_NAME } from "../target/names"
import type { Session } from "./sampling/session"

export async function workload({ files, report, runId, signal, work }: Session): Promise<void> {
  const removed: string[] = []
  const kept: string[] = []
  report.phase({ phase: "cleaning" })
  try {
    for (const entry of (await work.exists()) ? await files.list(work.path) : []) {
      signal.throwIfAborted()
      const { name } = entry
      const path = join(work.path, name)
      if (CLAIM_NAME.exec(name)?.[2] === runId) continue
      const named = entry.isDirectory() ? SCRATCH_NAME.test(name) : SEQUENTIAL_NAME.test(name) || CLAIM_NAME.test(name)
      const unreadable = (error: unknown): false => {
        if (hasCode(error, "EACCES")) return false
        throw error
      }
      if (named || (await isMarker(files, path).catch(unreadable))) {
        work.own(path)
        // A path that stays is tried again at the end of the run, which then reports the error.
        if (await succeeds(work.remove(path))) removed.push(name)
      } else {
        kept.push(name)
      }
    }
  } finally {
    report.facts({ removed, kept })
  }
}
