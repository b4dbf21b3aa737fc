/** Tells a folder in which a store should be mounted, and is not, from an ordinary folder. */
import { readFileSync } from "node:fs"
import { posix } from "node:path"
import { contains, unescapeOctal } from "./mount-table"

/** `mountPoint` is that of the mount which holds the path. */
export function looksUnmounted(realPath: string, mountPoint: string | null): boolean {
  return mountPoint === "/" && /^\/(mnt|media|vol|volumes?)(\/|$)/i.test(realPath)
}

/** The mount points of `/etc/fstab`. A tmpfs is no store, and containers leave it out. */
export function parseFstab(text: string): string[] {
  return text
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([source = "", point = "", type]) => !source.startsWith("#") && point.startsWith("/") && type !== "tmpfs")
    .map(([, point]) => posix.resolve(unescapeOctal(point as string)))
}

export function readFstab(): string[] {
  try {
    return parseFstab(readFileSync("/etc/fstab", "utf8"))
  } catch {
    return []
  }
}

/** The one of `listed` that should hold the path, if nothing is mounted there. */
export function findUnmounted(listed: string[], realPath: string, mountPoint: string | null): string | undefined {
  return listed.find((point) => mountPoint !== null && contains(point, realPath) && !contains(point, mountPoint))
}
