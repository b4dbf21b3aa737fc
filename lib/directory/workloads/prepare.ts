/** Runs `--prepare` for an `--exec` that follows in another sandbox. */
import { flush, flushEarlierWrites } from "./exec/flush"
import { LocalFolders } from "./exec/local-folders"
import { CommandRun } from "./exec/run"
import type { Session } from "./sampling/session"

export async function workload(session: Session): Promise<void> {
  const { files, report, settings, work } = session
  const folder = settings.workdir as string
  const local = LocalFolders.of(session)
  if (settings.project) await local?.fill()
  else {
    await work.remove(folder)
    await files.mkdir(folder)
  }
  report.phase({ phase: "preparing" })
  await flushEarlierWrites(session)
  const run = new CommandRun(session, folder, await local?.attach(folder))
  await run.time("--prepare", settings.prepare as string).finally(() => run.stop())
  await local?.pack()
  await flush(session)
}
