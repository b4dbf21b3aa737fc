import { promises as fs } from "node:fs"
import { basename, dirname, join } from "node:path"
import { Failure } from "../result/failure"
import { Calls } from "../target/calls"
import { Files, ifExists } from "../target/files"
import { findMount, readMounts } from "../target/mount-table"
import { WORK_FOLDER } from "../target/names"
import { removeTree } from "../target/tree"

export interface MountState {
  /** Whether `path` leads to another mount than the folder it lies in. */
  mounted: boolean
  mountPoint: string | null
}

/** With `follow`, a symlink counts too, which is how Modal attaches a volume. Without, the mount is not touched. */
export async function inspectMount({ path, follow }: { path: string; follow: boolean }): Promise<MountState> {
  const parent = await ifExists(fs.realpath(dirname(path)))
  if (parent === null) return { mounted: false, mountPoint: null }
  const literal = join(parent, basename(path))
  const real = follow ? ((await ifExists(fs.realpath(literal))) ?? literal) : literal
  const mounts = readMounts()
  const found = findMount(mounts, real)
  return { mounted: found !== findMount(mounts, parent), mountPoint: found?.point ?? null }
}

/** Removes a run's own folder from a store that outlasts the run. */
export async function removeFolder({ path }: { path: string }): Promise<void> {
  if (basename(dirname(path)) !== WORK_FOLDER || !/^archil-bench-[0-9a-f]{16}-store-\d+$/.test(basename(path))) {
    throw new Failure({ code: "NOT_OURS", path, message: `${path} is not a folder that archil-bench made.` })
  }
  const files = new Files(new Calls(Number.POSITIVE_INFINITY))
  await removeTree(files, path)
  await files.rmdir(dirname(path)).catch(() => undefined)
}
