/** The one way to delete a tree outside the timing. */
import { promises as fs } from "node:fs"
import { dirname } from "node:path"
import { retry } from "../../process/retry"
import { Failure, hasCode, systemFailure } from "../../result/failure"
import type { Engine } from "../engine/engine"
import { workersFor } from "./describe"
import { type Files, ifExists } from "./files"
import { findMount, mountPointsUnder, readMounts } from "./mount-table"
import { removePortably } from "./remove-portably"

const POLL_MS = 50

/**
 * These errors can pass within seconds: a killed writer's last calls can still arrive, and a store keeps a file until
 * its client has released it, which CIFS and object stores defer.
 */
const TRANSIENT = ["ENOTEMPTY", "EEXIST", "EBUSY", "EPERM"]

export function foreignMounts(mounts: string[]): Failure {
  const message = `Something else is mounted at ${mounts.join(", ")}, so that was left alone, with the folders above it.`
  return new Failure({ code: "FOREIGN_MOUNT", path: mounts[0], mounts, message })
}

async function removeNatively(engine: Engine, files: Files, path: string, mountPoints: Buffer[]): Promise<string[]> {
  const workers = workersFor({ fs_type: findMount(readMounts(), path)?.type ?? null })
  const task = engine.start({ kind: "remove_tree", paths: Array(workers).fill(path), mountPoints })
  for (;;) {
    await task.wait(POLL_MS)
    const { call, end } = task.poll()
    files.calls.observe(end ? null : call && { ...call, since: performance.now() - call.ns / 1e6 })
    if (end && "fault" in end) throw systemFailure(end.fault.code, end.fault.syscall, end.fault.path)
    if (end) return end.output.flatMap(({ mounts }) => mounts)
  }
}

/** The mount points at or below `path`, spelled from `path`. The table also tells a bind mount on an old kernel. */
async function mountPointsOf(files: Files, path: string): Promise<Buffer[]> {
  const parent = dirname(path)
  const realParent = await files.calls.track("realpath", parent, () => fs.realpath(parent, "buffer"))
  const real = Buffer.concat([realParent, Buffer.from(path.slice(parent.length))])
  return mountPointsUnder(real).map((point) => Buffer.concat([Buffer.from(path), point.subarray(real.length)]))
}

/**
 * Removes a file, or a folder and its contents. It follows no symlink, and every call is watched for stalls. If another
 * mount lies in the tree, it removes the rest and throws FOREIGN_MOUNT.
 */
export async function removeTree(files: Files, path: string): Promise<void> {
  const stats = await ifExists(files.lstat(path))
  if (!stats?.isDirectory()) return stats ? files.unlink(path) : undefined
  const { engine } = files
  const removeOnce = async (): Promise<string[]> => {
    const points = await mountPointsOf(files, path)
    return engine?.name === "native" ? removeNatively(engine, files, path, points) : removePortably(files, path, points)
  }
  const when = (error: Error): boolean => hasCode(error, ...TRANSIENT)
  const mounts = await ifExists(retry(removeOnce, { attempts: 10, delayMs: 100, longestDelayMs: 1000, when }))
  if (mounts?.length) throw foreignMounts(mounts.sort())
}
