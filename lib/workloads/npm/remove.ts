import { startRemove } from "../../engine/portable/remove"
import { Failure } from "../../result/failure"
import { ifExists } from "../../target/files"
import { commit, follow } from "../follow"
import type { Session } from "../session"
import { Watchdog } from "../watchdog"

/** The delete cannot be cancelled and is itself the clean-up, which a second one beside it would only slow. */
const CANCEL_WAIT_MS = 1500

/** Times `fs.rmSync` of a tree and the commit after it, in seconds. */
export async function timeRemoval(session: Session, tree: string): Promise<number> {
  const limitSeconds = Math.max(900, session.settings.npm_timeout_s)
  const message = `Deleting ${tree} did not end within ${limitSeconds} s. NPM_TIMEOUT_S raises the limit.`
  const giveUp = (): void => session.abort(new Failure({ code: "REMOVE_TIMEOUT", path: tree, message }, "timed-out"))
  const limit = setTimeout(giveUp, limitSeconds * 1000)
  const watchdog = new Watchdog(session, "the delete")
  watchdog.start()
  const { ns } = await follow(session, startRemove(tree), undefined, CANCEL_WAIT_MS).finally(() => {
    clearTimeout(limit)
    void watchdog.stop()
  })
  const seconds = ns / 1e9 + (await commit(session))
  if (await ifExists(session.files.lstat(tree))) {
    throw new Failure({ code: "NOT_REMOVED", path: tree, message: `${tree} is still there after it was deleted.` })
  }
  return seconds
}
