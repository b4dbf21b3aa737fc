import type { Dirent } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { hasCode } from "../result/failure"
import { type Files, ifExists } from "./files"

/** As many as libuv has threads: a call that waited for one would look slower than it is. */
const PARALLEL_CALLS = 4

async function unlinkAll(files: Files, paths: string[]): Promise<void> {
  const queue = paths.values()
  const drain = async (): Promise<void> => {
    for (const path of queue) await files.unlink(path)
  }
  const outcomes = await Promise.allSettled(Array.from({ length: PARALLEL_CALLS }, drain))
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason
}

async function removeFolder(files: Files, folder: string, attempts = 5): Promise<void> {
  const folders: string[] = []
  const removeFiles = (entries: Dirent[]): Promise<void> => {
    const paths: string[] = []
    for (const entry of entries) (entry.isDirectory() ? folders : paths).push(join(folder, entry.name))
    return unlinkAll(files, paths)
  }
  await ifExists(files.inBatches(folder, removeFiles))
  for (const path of folders) await removeFolder(files, path)
  try {
    await files.rmdir(folder)
  } catch (error) {
    // A killed writer's last calls can still land, and FUSE hides a deleted file until it has been released.
    if (attempts === 1 || !hasCode(error, "ENOTEMPTY", "EEXIST", "EBUSY")) throw error
    await sleep(100)
    await removeFolder(files, folder, attempts - 1)
  }
}

/** Removes a file, or a folder with all in it, one watched call at a time. A symlink is removed, never followed. */
export async function removeTree(files: Files, path: string): Promise<void> {
  const stats = await ifExists(files.lstat(path))
  if (stats) await (stats.isDirectory() ? removeFolder(files, path) : files.unlink(path))
}

/** Counts as `find -type f` does. */
export async function countFiles(files: Files, folder: string, signal: AbortSignal): Promise<number> {
  signal.throwIfAborted()
  let count = 0
  for (const entry of (await ifExists(files.list(folder))) ?? []) {
    if (entry.isDirectory()) count += await countFiles(files, join(folder, entry.name), signal)
    else if (entry.isFile()) count += 1
  }
  return count
}
