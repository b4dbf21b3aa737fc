/** The agent's operations that describe the sandbox's machine and change nothing. */
import { promises as fs } from "node:fs"
import { locate } from "../../directory/target/describe"
import { readEnvironment } from "../../directory/target/environment"
import type { Environment, Target } from "../../result/directory-schema"
import type { MountUse } from "../../result/trial-schemas/persistence"

export interface Whereabouts {
  environment: Environment
  target: Target
}

/** The machine, and the mount under a path. It writes nothing and does not ask the store for its space. */
export async function whereabouts({ path }: { path: string }): Promise<Whereabouts> {
  const real = await fs.realpath(path).catch(() => null)
  return { environment: readEnvironment(), target: locate(real ?? path, real !== null) }
}

async function useOf(what: string, path: string): Promise<MountUse> {
  const { mount_point, fs_type } = locate(await fs.realpath(path), true)
  // A Node before 18.15, or the store, may not report its space.
  const space = await fs.statfs?.(path).catch(() => null)
  const known = space && space.blocks > 0
  return {
    what,
    path,
    mount_point,
    fs_type,
    total_bytes: known ? space.blocks * space.bsize : null,
    used_bytes: known ? (space.blocks - space.bfree) * space.bsize : null,
  }
}

/** The machine and the file systems under some labelled paths, as the sandbox sees them. */
export async function survey(paths: Record<string, string>): Promise<{ environment: Environment; disks: MountUse[] }> {
  const disks = await Promise.all(Object.entries(paths).map(([what, path]) => useOf(what, path)))
  return { environment: readEnvironment(), disks }
}

/** The clock that markers use, in ms since the epoch. */
export function clock(_: null): number {
  return Date.now()
}
