/** The agent's operations that delete. Each returns the mounts that it found and left alone. */
import { promises as fs } from "node:fs"
import { selectEngine } from "../../directory/engine/select"
import { Calls } from "../../directory/target/calls"
import { Files, ifExists } from "../../directory/target/files"
import { mountPointsUnder } from "../../directory/target/mount-table"
import { removeTree } from "../../directory/target/remove-tree"
import { hasMark, stopDescendants } from "../../process/descendants"
import { runProgram } from "../../process/spawn"
import { Failure, toFailure } from "../../result/failure"

/** A little less than the longest step of a clean-up, so that the error names the call. */
const STALL_MS = 100_000
const STALL_CHECK_MS = 500

/** A process that is stuck in the mount ends only after the unmount. */
const KILL_WAIT_MS = 500

const FORCE_UNMOUNT = 'fusermount3 -uz "$0" || fusermount -uz "$0" || umount -l "$0" || umount -f "$0"'
const UNMOUNT_TRIES = 3

export async function removeTrees({ paths }: { paths: string[] }): Promise<string[]> {
  const files = new Files(new Calls(STALL_MS))
  files.engine = selectEngine("auto", paths[0] as string).engine
  const mounts: string[] = []
  const removeAll = async (): Promise<void> => {
    for (const path of paths) {
      await removeTree(files, path).catch((error: unknown) => {
        const found = toFailure(error).detail.mounts
        if (!found) throw error
        mounts.push(...found)
      })
    }
  }
  await new Promise((resolve, reject) => {
    const watch = setInterval(() => {
      const stall = files.calls.stall()
      if (stall) reject(stall)
    }, STALL_CHECK_MS).unref()
    removeAll()
      .then(resolve, reject)
      .finally(() => clearInterval(watch))
  })
  return mounts
}

/** Kills the processes that have this mark. */
export async function killMarked({ mark }: { mark: string }): Promise<void> {
  await stopDescendants(hasMark(mark), KILL_WAIT_MS)
}

/**
 * Removes a sandbox that is a folder on the user's machine: its processes, its own mounts and then the folder. If
 * something else is mounted inside one of its mounts, it changes nothing, as the user could no longer reach that mount.
 */
export async function removeHome({ home, mark }: { home: string; mark: string }): Promise<string[]> {
  const stats = await ifExists(fs.lstat(home))
  if (stats && (!stats.isDirectory() || stats.uid !== process.getuid?.())) {
    throw new Failure({ code: "NOT_OURS", path: home, message: `${home} is not this user's folder.` })
  }
  const parent = stats && `${await fs.realpath(home)}/mounts`
  const mounted = (pattern: RegExp): string[] =>
    parent
      ? mountPointsUnder(Buffer.from(parent))
          .map(String)
          .filter((point) => pattern.test(point.slice(parent.length)))
      : []
  const inner = mounted(/^\/\d+\//)
  if (inner.length > 0) return inner
  await killMarked({ mark })
  const own = (): string[] => mounted(/^\/\d+$/)
  for (let tries = 0; tries < UNMOUNT_TRIES; tries++) {
    for (const point of own()) await runProgram(["sh", "-c", FORCE_UNMOUNT, point])
  }
  const [stuck] = own()
  if (stuck) throw new Failure({ code: "STILL_MOUNTED", path: stuck, message: `${stuck} is still mounted.` })
  return removeTrees({ paths: [home] })
}
