/** What the mounts of the candidates of `choose` say about them. */
import type { Target } from "../result/directory-schema"
import type { Column } from "./model/types"
import { allOf, groupPairs, shortList } from "./text"

/** Mount options that say nothing about speed or safety: ids, addresses, paths and access rights. */
const IRRELEVANT_OPTIONS = new Set(
  `rw fd rootmode user_id group_id uid gid resuid resgid forceuid forcegid noforceuid noforcegid username domain
  addr clientaddr mountaddr port mountport mountproto mountvers rfd wfd rfdno wfdno lowerdir upperdir workdir
  subvol subvolid uuid fsid mode file_mode dir_mode allow_other default_permissions nosuid nodev seclabel context
  namlen iocharset inode64 attr2 noquota`.split(/\s+/),
)

/** The FUSE clients whose fsync can return before the upload, by the name in a mount's type or source. */
const EARLY_FSYNC: Record<string, string> = {
  rclone: "rclone",
  juicefs: "JuiceFS with --writeback",
  goofys: "goofys",
  blobfuse2: "BlobFuse2",
}

/** On these providers all sandboxes see the host's mounts, and a store file's mount point is in one sandbox's folder. */
const HOST_PROVIDERS = ["local", "ssh"]

/** The `mount_root` of a directory of the host that is bound into a container. */
const BOUND_DIRECTORY = /\/archil-bench\/[^/]+$/

/** A path that could not be resolved may lead to any mount. */
export function targetOf({ places }: Column): Target | undefined {
  return places.flatMap(({ target }) => (target?.resolved && target.fs_type ? target : []))[0]
}

/** For each column, its mount options that some other column lacks. */
export function differingOptions(columns: Column[]): string[][] {
  const all = columns.map((column) => targetOf(column)?.options)
  const differs = (option: string): boolean =>
    !IRRELEVANT_OPTIONS.has(option.replace(/=.*/s, "")) && all.some((other) => other && !other.includes(option))
  return all.map((options) => [...new Set(options)].filter(differs))
}

/** Undefined for a mount of one sandbox: another sandbox may have another store with the same path and source. */
function hostFileSystem(column: Column): string | undefined {
  const target = targetOf(column)
  if (!target) return undefined
  const { fs_type, mount_point, mount_root, source } = target
  if (HOST_PROVIDERS.includes(column.places[0]?.provider ?? "")) return `${fs_type} at ${mount_point}`
  return source?.startsWith("/dev/") && BOUND_DIRECTORY.test(mount_root ?? "") ? `${fs_type} on ${source}` : undefined
}

export function oneFileSystemLines(columns: Column[]): string[] {
  const keyed = columns.flatMap((column) => {
    const name = hostFileSystem(column)
    return name ? [[JSON.stringify([column.places[0]?.provider, name, targetOf(column)?.source]), column] as const] : []
  })
  return groupPairs(keyed).flatMap(([, group]) => {
    if (group.length < 2) return []
    const names = allOf(group.map(({ label }) => label))
    return `${names} are on one file system (${hostFileSystem(group[0] as Column)}). If a store should be mounted there, it is not.`
  })
}

function earlyFsyncClient(column: Column): string | undefined {
  const target = targetOf(column)
  const name = target?.fs_type === "fuse" ? `fuse.${target.source}` : target?.fs_type
  return Object.entries(EARLY_FSYNC).find(([client]) => name === `fuse.${client}`)?.[1]
}

export function earlyFsyncLines(columns: Column[]): string[] {
  const untested = columns.flatMap((column) => {
    const client = column.durability.length === 0 && earlyFsyncClient(column)
    return client ? `${column.label} (${client})` : []
  })
  if (untested.length === 0) return []
  return [
    `${shortList(untested)} may acknowledge fsync before the data is stored. This was not tested. To test it, pass a store file with a "cut" command in place of the directory (see docs/safety.md).`,
  ]
}
