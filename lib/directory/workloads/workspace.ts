/** Leaves a copy of the workspace on a trial's store, for the commands of later calls and sandboxes. */
import type { Session } from "./sampling/session"
import { copyWorkspace } from "./workspace/copy"

export async function workload(session: Session): Promise<void> {
  const { settings, work } = session
  const path = settings.workdir as string
  // An earlier attempt may have been stopped.
  await work.remove(path)
  work.own(path)
  await copyWorkspace(session, path)
  work.disown(path)
}
