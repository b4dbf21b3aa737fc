import { promises as fs } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { Failure } from "../../result/failure"
import { type Claim, listClaims } from "./claim"
import type { Files } from "./files"
import { liveness } from "./identity"
import { removeTree } from "./remove-tree"

export function temporaryFolderPath(): string {
  return resolve(tmpdir(), `archil-bench-${process.getuid?.() ?? "user"}`)
}

export function runScratchPath(runId: string): string {
  return join(temporaryFolderPath(), `run-${runId}`)
}

/** Makes or checks the folder for the npm cache and claims. It must be a real folder that only this user can enter. */
export async function openTemporaryFolder(files: Files): Promise<string> {
  const path = temporaryFolderPath()
  await files.mkdir(path, 0o700)
  const stats = await files.lstat(path)
  if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) {
    const message = `${path} is not a folder of your own, so it is not used. Remove it, or set TMPDIR.`
    throw new Failure({ code: "UNSAFE_TEMP", path, message })
  }
  if (stats.mode & 0o077) await files.calls.track("chmod", path, () => fs.chmod(path, 0o700))
  return path
}

/** Removes what killed runs left in the temporary folder. */
export async function sweepTemporaryFolder(files: Files): Promise<void> {
  const isDead = (one: Claim): boolean => liveness(one) === "dead"
  for (const { runId, path } of (await listClaims(files, temporaryFolderPath())).filter(isDead)) {
    await removeTree(files, runScratchPath(runId))
    await files.unlink(path)
  }
}
