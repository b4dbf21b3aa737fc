import { execFile } from "node:child_process"
import type { StatsFs } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import type { Environment, Target } from "../../result/directory-schema"
import type { Warning } from "../../result/measurement-schema"
import { redact } from "../../result/redact"
import { warnings } from "../../result/warnings"
import type { Files } from "./files"
import { findUnmounted, looksUnmounted, readFstab } from "./mount-point"
import { findMount, type Mount, readMounts } from "./mount-table"
import { WORK_FOLDER } from "./names"

type Space = Pick<Target, "total_bytes" | "free_bytes" | "free_inodes">

const UNKNOWN_SPACE: Space = { total_bytes: null, free_bytes: null, free_inodes: null }

/** The `f_type` of the Linux file systems whose `f_bsize` always equals `f_frsize`. */
const ONE_BLOCK_SIZE = { ext4: 0xef53, xfs: 0x58465342, btrfs: 0x9123683e, tmpfs: 0x01021994, overlay: 0x794c7630 }

/** A FUSE client without a count of inodes may report none as free, as rclone does. */
const FUSE = 0x65735546

/** Saves a session a new process in every call. */
const blockSizes = new Map<string, number>()

/** Linux counts blocks in units of `f_frsize`. Node gives only `f_bsize`, which can be far larger. */
async function blockBytes(path: string, { type, bsize }: StatsFs): Promise<number> {
  if (process.platform !== "linux" || Object.values(ONE_BLOCK_SIZE).includes(type)) return bsize
  const key = `${type} ${bsize} ${path}`
  const bytes =
    blockSizes.get(key) ?? Number((await promisify(execFile)("stat", ["-f", "-c", "%S", "--", path])).stdout)
  blockSizes.set(key, bytes)
  return bytes
}

/** Null where the store, or a Node before 18.15, does not say. */
export async function measureSpace(files: Files, path: string): Promise<Space> {
  const stats = await files.statfs(path).catch(() => null)
  if (!stats || stats.blocks === 0) return UNKNOWN_SPACE
  const unit = await files.calls.track("statfs", path, () => blockBytes(path, stats)).catch(() => null)
  return {
    total_bytes: unit ? stats.blocks * unit : null,
    free_bytes: unit ? stats.bavail * unit : null,
    free_inodes: stats.files === 0 || (stats.type === FUSE && stats.ffree === 0) ? null : stats.ffree,
  }
}

const redacted = new WeakMap<Mount, Pick<Mount, "source" | "options">>()

/** The mount that holds the work folder of `path`, going by the path's text. It touches no file system. */
export function locate(path: string, resolved: boolean): Target {
  const mount = findMount(readMounts(), join(path, WORK_FOLDER))
  const shown = mount && (redacted.get(mount) ?? { source: redact(mount.source), options: mount.options.map(redact) })
  if (mount && shown) redacted.set(mount, shown)
  return {
    resolved,
    real_path: path,
    fs_type: mount?.type ?? null,
    mount_point: mount?.point ?? null,
    source: shown?.source ?? null,
    mount_root: mount?.root ?? null,
    options: shown?.options ?? [],
    ...UNKNOWN_SPACE,
  }
}

export const MEMORY_TYPES: readonly string[] = ["tmpfs", "ramfs", "devtmpfs", "rootfs", "hugetlbfs"]

export const LOCAL_TYPES: readonly string[] = [
  ...MEMORY_TYPES,
  ...["ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "overlay", "apfs", "hfs"],
]

export function isMemory(target: Pick<Target, "fs_type">): boolean {
  return MEMORY_TYPES.includes(target.fs_type ?? "")
}

/** Whether the kernel itself is the file system, so that nothing is fetched before it is read. */
export function isLocal(target: Pick<Target, "fs_type">): boolean {
  return LOCAL_TYPES.includes(target.fs_type ?? "")
}

/** For untimed work. A distant store is waited for, so it gains from more calls at once than there are CPUs. */
export function workersFor(target: Pick<Target, "fs_type">): number {
  return isLocal(target) ? 2 : 32
}

export function mountName({ mount_point, fs_type }: Target): string {
  return mount_point === null ? "an unknown mount" : `the ${fs_type} mount at ${mount_point}`
}

/** Mount options with which fsync does nothing, or does not flush the device's or the server's cache. */
const WEAK_FSYNC = /^(volatile|fsync=volatile|nobarrier|barrier=(0|none)|fsync_mode=nobarrier|nostrictsync)$/

export function targetWarnings(target: Target, environment: Environment): Warning[] {
  const onRoot = target.mount_point === "/"
  const found: Warning[] = []
  if (isMemory(target)) found.push(warnings.memoryBacked(target.fs_type as string))
  if (/overlay|aufs/.test(target.fs_type ?? "") || (environment.gvisor && onRoot)) {
    found.push(warnings.throwawayOverlay())
  }
  const weak = target.options.find((option) => WEAK_FSYNC.test(option))
  if (weak) found.push(warnings.fsyncIgnored(weak))
  const { real_path, mount_point } = target
  if (looksUnmounted(real_path, mount_point) || findUnmounted(readFstab(), real_path, mount_point)) {
    found.push(warnings.notAMount(real_path))
  }
  return found
}
