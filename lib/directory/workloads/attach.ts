/** The command of the `attach` row: the first `git status` in a checkout that another sandbox has left. */
import { succeeded } from "../../result/statistics"
import { requireGit } from "./repository/git"
import { firstStatus } from "./repository/steps"
import { withRowTimeout } from "./sampling/programs"
import { Sampler } from "./sampling/sampler"
import type { Session } from "./sampling/session"

export async function workload(session: Session): Promise<void> {
  const program = await requireGit(session)
  const sampler = new Sampler(session, "attach")
  session.report.phase({ phase: "running git status", metric: "attach" })
  const seconds = await sampler.take(async () => () => withRowTimeout(session, "git status", firstStatus), {
    once: true,
  })
  sampler.report({ ...succeeded("attach", [seconds]), program, files: session.settings.files })
}
