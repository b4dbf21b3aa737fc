/** Runs `--prepare` for an `--exec` that follows in another sandbox. */
import { flush, flushEarlierWrites } from "./exec/flush"
import { CommandRun } from "./exec/run"
import type { Session } from "./sampling/session"

export async function workload(session: Session): Promise<void> {
  const { files, report, settings, work } = session
  const folder = settings.workdir as string
  report.phase({ phase: "preparing" })
  if (!settings.project) {
    await work.remove(folder)
    await files.mkdir(folder)
  }
  await flushEarlierWrites(session)
  const run = new CommandRun(session, folder)
  await run.time("--prepare", settings.prepare as string).finally(() => run.stop())
  await flush(session)
}
