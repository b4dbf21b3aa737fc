/** Tells a folder in which a store should be mounted, and is not, from an ordinary folder. */
import { posix } from "node:path"
import { contains, unescapeOctal } from "./mount-table"

/** `mountPoint` is that of the mount which holds the path. */
export function looksUnmounted(realPath: string, mountPoint: string | null): boolean {
  return mountPoint === "/" && /^\/(mnt|media|vol|volumes?)(\/|$)/i.test(realPath)
}

/** The mount point that `/etc/fstab` has for a path, if nothing is mounted there. Containers leave out its tmpfs. */
export function unmountedEntry(fstab: string, realPath: string, mountPoint: string): string | undefined {
  return fstab
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([source = "", point = "", type]) => !source.startsWith("#") && point.startsWith("/") && type !== "tmpfs")
    .map(([, point]) => posix.resolve(unescapeOctal(point as string)))
    .find((point) => contains(point, realPath) && !contains(point, mountPoint))
}
