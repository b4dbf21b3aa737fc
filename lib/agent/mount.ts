import { promises as fs } from "node:fs"
import { basename, dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { ifExists } from "../target/files"
import { findMount, readMounts } from "../target/mount-table"
import type { AgentContext } from "./protocol"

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

/** For a mount command that returns before its mount shows. `late` is whether the first look found nothing. */
export async function awaitMount(
  { path, limitMs }: { path: string; limitMs: number },
  { signal }: AgentContext,
): Promise<MountState & { late: boolean }> {
  const deadline = performance.now() + limitMs
  for (let late = false; ; late = true) {
    const state = await inspectMount({ path, follow: true })
    if (state.mounted || performance.now() > deadline) return { ...state, late }
    await sleep(10, undefined, { signal })
  }
}
