import { dirname, join, relative } from "node:path"
import { readKernelFile } from "../../process/kernel-file"
import { contains, type Mount, readMounts } from "./mount-table"

export interface Limits {
  /** Infinite where nothing limits it. */
  cpus: number
  memoryBytes: number
}

/** This process's cgroup folders for a controller, v1 and v2, and their ancestors: a limit on any of them applies. */
function folders(controller: string, membership: string, mounts: Mount[]): string[] {
  const found: string[] = []
  for (const [, controllers = "", path = ""] of membership.matchAll(/^\d+:([^:]*):(.*)$/gm)) {
    if (controllers && !controllers.split(",").includes(controller)) continue
    const mount = mounts.find(({ type, options }) =>
      controllers ? type === "cgroup" && options.includes(controller) : type === "cgroup2",
    )
    if (!mount) continue
    let folder = contains(mount.root, path) ? join(mount.point, relative(mount.root, path)) : mount.point
    for (; folder.length > mount.point.length; folder = dirname(folder)) found.push(folder)
    found.push(mount.point)
  }
  return found
}

function lowest(values: number[]): number {
  return Math.min(...values.filter((value) => value > 0))
}

export function readLimits(membership = readKernelFile("/proc/self/cgroup"), mounts: Mount[] = readMounts()): Limits {
  const read = (folder: string, name: string): number[] => readKernelFile(join(folder, name)).split(" ").map(Number)
  const share = ([quota = 0, period = 0]: number[]): number => quota / period
  return {
    cpus: lowest(
      folders("cpu", membership, mounts).flatMap((folder) => [
        share(read(folder, "cpu.max")),
        share([...read(folder, "cpu.cfs_quota_us"), ...read(folder, "cpu.cfs_period_us")]),
      ]),
    ),
    memoryBytes: lowest(
      folders("memory", membership, mounts).flatMap((folder) => [
        ...read(folder, "memory.max"),
        ...read(folder, "memory.limit_in_bytes"),
      ]),
    ),
  }
}
