import { promises as fs } from "node:fs"
import { basename, dirname, join } from "node:path"
import { ifExists } from "../../directory/target/files"
import { mountChanged } from "../../directory/target/mount-identity"
import {
  BIRTH_COMMAND,
  isSameMount,
  type MountRecord,
  NAMESPACE_COMMAND,
  recordMount,
} from "../../directory/target/mount-record"
import { findMount, readMounts } from "../../directory/target/mount-table"
import { poll } from "../../process/retry"
import { runProgram } from "../../process/spawn"
import type { AgentContext } from "./protocol"

let namespace: string | undefined

async function readRecord(realPath: string): Promise<MountRecord> {
  const run = async (...args: string[]): Promise<string> => (await runProgram(["sh", "-c", ...args])).stdout
  namespace ??= await run(NAMESPACE_COMMAND)
  return recordMount(realPath, readMounts(), namespace, (point) => run(`${BIRTH_COMMAND} "$0"`, point))
}

/** Records the mount under a folder that exists. */
export async function identifyMount({ path }: { path: string }): Promise<MountRecord> {
  return readRecord(await fs.realpath(path))
}

/**
 * Throws MOUNT_CHANGED unless the path is still on the recorded mount. Returns the mount's record in this process's
 * mount namespace. A hung mount cannot block this call.
 */
export async function verifyMount(recorded: MountRecord): Promise<MountRecord> {
  const current = await readRecord(recorded.path)
  if (!isSameMount(recorded, current)) throw mountChanged(recorded.path)
  return current
}

export interface MountState {
  /** Whether `path` leads to another mount than the folder it lies in. */
  mounted: boolean
  realPath: string
  /** The mount points below it. */
  inside: string[]
}

/** With `follow`, a symlink counts too, which is how Modal attaches a volume. Without, the mount is not touched. */
export async function inspectMount({ path, follow }: { path: string; follow: boolean }): Promise<MountState> {
  const parent = await ifExists(fs.realpath(dirname(path)))
  if (parent === null) return { mounted: false, realPath: path, inside: [] }
  const literal = join(parent, basename(path))
  const real = follow ? ((await ifExists(fs.realpath(literal))) ?? literal) : literal
  const mounts = readMounts()
  const found = findMount(mounts, real)
  const inside = mounts.flatMap(({ point }) => (point.startsWith(`${real}/`) ? [point] : []))
  return { mounted: found !== findMount(mounts, parent), realPath: real, inside }
}

export interface AwaitedMount {
  /** Null if the mount never appeared. */
  record: MountRecord | null
  /** Whether the first check found no mount. */
  late: boolean
  /** A client that connects at its first use makes the check wait. */
  seconds: number
}

/** For a mount command that returns before its mount appears. */
export async function awaitMount(
  { path, limitMs }: { path: string; limitMs: number },
  { signal }: AgentContext,
): Promise<AwaitedMount> {
  const began = performance.now()
  let checks = 0
  const check = async (): Promise<MountRecord | false> => {
    checks++
    return (await inspectMount({ path, follow: true })).mounted && identifyMount({ path })
  }
  const record = await poll(check, { intervalMs: 10, limitMs, signal })
  return { record, late: checks > 1, seconds: (performance.now() - began) / 1000 }
}
