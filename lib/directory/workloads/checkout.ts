/** Leaves a checkout on the store, for `agent_resume` and `attach` in another sandbox. */
import { setTimeout as sleep } from "node:timers/promises"
import { workersFor } from "../target/describe"
import { digestSource } from "./repository/digest"
import { cloneInto, inTree, requireGit, runGit } from "./repository/git"
import { type Origin, openOrigin } from "./repository/origin"
import { checkoutPath, requireTreeLoops, walkTree } from "./repository/work-tree"
import { commit } from "./sampling/poll-task"
import { withRowTimeout } from "./sampling/programs"
import { eventually } from "./sampling/read-back"
import type { Session } from "./sampling/session"

/** git reads a file again if it is not older than the index, by whole seconds. */
const INDEX_AGE_MS = 1100

/** A smaller repository has the first files of a larger one, so a checkout grows by its new files alone. */
async function checkOut(session: Session, tree: string, origin: Origin): Promise<void> {
  const parallel = [`checkout.workers=${workersFor(session.target)}`, "checkout.thresholdForParallelism=1"]
  const git = (name: string, args: string[]): Promise<unknown> =>
    runGit(session, name, [...parallel.flatMap((setting) => ["-c", setting]), ...args])
  if (session.settings.growsCheckout) {
    await git("git fetch", inTree(tree, "fetch", "--quiet", "--keep", "--", origin.path, "main"))
    await git("git reset", inTree(tree, "reset", "--quiet", "--hard", origin.commits.main))
  } else {
    await session.work.remove(tree)
    session.work.own(tree)
    await git("git clone", cloneInto(tree, origin.path))
  }
}

export async function workload(session: Session): Promise<void> {
  const { mount, report, settings, signal, target, work } = session
  requireTreeLoops(session)
  await requireGit(session)
  const origin = await openOrigin(session)
  const digest = await digestSource(settings.files, signal)
  const tree = checkoutPath(session)
  report.phase({ phase: "leaving a checkout", run: 1, runs: 1 })
  await withRowTimeout(session, "leaving a checkout", async (limited) => {
    await checkOut(limited, tree, origin)
    await commit(limited)
    const aged = sleep(INDEX_AGE_MS)
    const inParallel = { ...limited, settings: { ...settings, jobs: workersFor(target) } }
    await eventually(limited, async () => void (await walkTree(inParallel, tree, true, digest)))
    await aged
    await runGit(limited, "git status", inTree(tree, "status", "--porcelain", "--untracked-files=no"))
    await commit(limited)
  })
  await mount.check()
  work.disown(tree)
}
