import { join } from "node:path"
import { inParallel } from "../../process/parallel"
import { type Files, ifExists } from "./files"

/** As many as libuv has threads: a call that waited for one would look slower than it is. */
const PARALLEL_CALLS = 4

/** Makes one call for each item, a few at a time. */
export async function inThreadPool<T>(items: Iterable<T>, call: (item: T) => Promise<void>): Promise<void> {
  await inParallel(items, PARALLEL_CALLS, call)
}

/** Lists as `find -type f` does, without the folder `skipped`. */
export async function listFiles(files: Files, root: string, signal: AbortSignal, skipped?: string): Promise<string[]> {
  const paths: string[] = []
  const visit = async (folder: string): Promise<void> => {
    signal.throwIfAborted()
    for (const entry of (await ifExists(files.list(folder))) ?? []) {
      const path = join(folder, entry.name)
      if (entry.isFile()) paths.push(path)
      else if (entry.isDirectory() && path !== skipped) await visit(path)
    }
  }
  await visit(root)
  return paths
}
