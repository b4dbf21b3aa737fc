import { Failure } from "../../../result/failure"
import type { Session } from "../sampling/session"

const NOT_PERMITTED = /Operation not permitted|EPERM|dubious ownership/

/**
 * Some mounts give every file one owner, as SMB does. Only that user may change modes and times, or use git there. So if
 * a program's `message` has such a refusal, this returns a failure of the set-up, and not of the store.
 */
export async function asOwnerFailure({ files, work }: Session, message: string): Promise<Failure | undefined> {
  const user = process.geteuid?.()
  if (!NOT_PERMITTED.test(message) || user === 0) return undefined
  const owner = await files.lstat(work.path).then(
    ({ uid }) => uid,
    () => user,
  )
  if (owner === user) return undefined
  return new Failure({
    code: "NOT_OWNER",
    message: `This mount gives its files to the user ${owner}, and the sandbox runs as ${user}, who may not change their modes. Run as that user (--run-as-user ${owner} on Kubernetes), or mount it with uid=${user}. ${message}`,
  })
}
