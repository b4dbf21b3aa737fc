import { join } from "node:path"
import { Failure } from "../../result/failure"
import { warnings } from "../../result/warnings"
import { CREATE, ifExists } from "../target/files"
import { isMarker } from "../target/marker"
import { commit } from "./sampling/poll-task"
import { checkText, eventually } from "./sampling/read-back"
import type { Session } from "./sampling/session"

export async function workload(session: Session): Promise<void> {
  const { files, report, settings, work } = session
  const path = join(work.path, settings.marker as string)
  report.phase({ phase: "writing the marker" })
  if (await ifExists(files.lstat(path))) {
    if (!(await isMarker(files, path))) {
      const message = `${path} exists and is not a marker, so it is left as it is. Use another name.`
      throw new Failure({ code: "NOT_A_MARKER", path, message })
    }
    await files.unlink(path)
    await work.ensure()
  }
  // The clock is read before the open, as in the reference script, so a lag includes the time to create the file.
  const began = performance.now()
  const text = String(Date.now())
  await files.withFile(path, CREATE, async (file) => {
    work.own(path)
    await file.write(text)
    await file.sync()
  })
  await commit(session)
  const writtenAt = Date.now()
  await eventually(session, () => checkText(session, path, text))
  await session.mount.check()
  work.disown(path)
  // A pause after the clock was read is part of the lag that a watcher finds.
  if ((session.pauses.resumedAt() ?? 0) > began) report.warn(warnings.paused("visibility"))
  report.facts({ written_at_ms: writtenAt })
}
