import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"

export interface Mount {
  id: number
  parent: number
  root: string
  point: string
  type: string
  source: string
  options: string[]
}

export function unescapeOctal(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, digits: string) => String.fromCharCode(Number.parseInt(digits, 8)))
}

/** Parses `/proc/self/mountinfo`. */
export function parseMountInfo(text: string): Mount[] {
  return text.split("\n").flatMap((line): Mount[] => {
    const fields = line.split(" ")
    const dash = fields.indexOf("-", 6)
    if (dash < 0 || !/^\d+ \d+ /.test(line)) return []
    const [id, parent, , root = "", point = "", own = ""] = fields
    const [type = "", source = "", shared = ""] = fields.slice(dash + 1)
    // The mount and its file system each say rw or ro, and either one can forbid writing.
    const both = [...own.split(","), ...shared.split(",")]
    const options = both.includes("ro") ? both.filter((option) => option !== "rw") : both
    return [
      {
        id: Number(id),
        parent: Number(parent),
        root: unescapeOctal(root),
        point: unescapeOctal(point),
        type: unescapeOctal(type),
        source: unescapeOctal(source),
        options: [...new Set(options.filter(Boolean).map(unescapeOctal))],
      },
    ]
  })
}

/** Parses the output of macOS's `mount`, which has no ids: each mount counts as a child of the one it lies in. */
export function parseMountListing(text: string): Mount[] {
  const mounts: Mount[] = []
  for (const line of text.split("\n")) {
    const [on, bracket] = [line.indexOf(" on /"), line.lastIndexOf(" (")]
    if (on < 1 || bracket < on || !line.endsWith(")")) continue
    const [source, point] = [line.slice(0, on), line.slice(on + " on ".length, bracket)]
    const [type = "", ...options] = line.slice(bracket + 2, -1).split(", ")
    mounts.push({
      id: mounts.length,
      parent: findMount(mounts, point)?.id ?? -1,
      root: "/",
      point,
      type,
      source,
      options,
    })
  }
  return mounts
}

/** The table is read around every sample, and rarely changes. */
let latest = { text: "", mounts: [] as Mount[] }

/** Asks the kernel's table and no file system, so a hung mount cannot hold it up. Empty where there is no table. */
export function readMounts(): Mount[] {
  try {
    if (process.platform === "darwin") return parseMountListing(execFileSync("/sbin/mount").toString())
    const text = readFileSync("/proc/self/mountinfo", "utf8")
    if (text !== latest.text) latest = { text, mounts: parseMountInfo(text) }
    return latest.mounts
  } catch {
    return []
  }
}

export function contains(folder: string, path: string): boolean {
  return folder === "/" || path === folder || path.startsWith(`${folder}/`)
}

/** Walks down as the kernel does. The longest matching mount point may be hidden under a later, shorter one. */
export function findMount(mounts: Mount[], path: string): Mount | null {
  const ids = new Set(mounts.map((mount) => mount.id))
  const children = new Map<number | null, Mount>()
  for (const mount of mounts.filter(({ point }) => contains(point, path))) {
    const parent = ids.has(mount.parent) && mount.parent !== mount.id ? mount.parent : null
    if (mount.point.length <= (children.get(parent)?.point.length ?? Number.POSITIVE_INFINITY))
      children.set(parent, mount)
  }
  let found: Mount | null = null
  for (let next = children.get(null); next; next = children.get(next.id)) {
    // A table that changes while it is read can repeat an id and so hold a cycle. No step is taken twice.
    if (found) children.delete(found.id)
    found = next
  }
  return found
}

/** The mount points at or below a real path. They are bytes, as a name need not be UTF-8. */
export function mountPointsUnder(realPath: Buffer): Buffer[] {
  const points =
    process.platform === "linux" && readMounts().length > 0
      ? parseMountInfo(readFileSync("/proc/self/mountinfo", "latin1")).map(({ point }) => point)
      : readMounts().map(({ point }) => Buffer.from(point).toString("latin1"))
  const inside = points.filter((point) => contains(realPath.toString("latin1"), point))
  return [...new Set(inside)].map((point) => Buffer.from(point, "latin1"))
}
