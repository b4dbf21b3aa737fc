/** The options of each client that bear on slow calls, from the client's own manual or help. */
import { sumBy } from "es-toolkit"
import type { Target } from "../../../result/directory-schema"
import type { CallKind, Explanation } from "../../../result/trial-schemas/explanation"

/** An option is listed if the calls that it bears on took this share of the store's time. */
const LEAST_SHARE = 0.1

const LOOKUPS: CallKind[] = ["stat", "open", "list"]
const MISSING: CallKind[] = ["missing"]
const READS: CallKind[] = ["read"]
const WRITES: CallKind[] = ["write", "close", "sync"]

const STALE = "Other clients' changes show later."
const STALE_NAMES = "Other clients' new files show later."
const CONNECTIONS = "It needs more connections, and helps only calls that overlap."
const SPACE = "It needs local space, and helps only a second read."

type Row = [options: string, calls: CallKind[], givesUp: string]

/** `client` matches the file system's type and source, with a space between them. */
const CLIENTS: [client: RegExp, rows: Row[]][] = [
  [
    /^nfs4? /,
    [
      ["actimeo", LOOKUPS, STALE],
      ["lookupcache=all", MISSING, STALE_NAMES],
      ["nocto", ["open"], "A file that another client has closed may still be read as it was."],
      ["nconnect", [...READS, ...WRITES], CONNECTIONS],
    ],
  ],
  [
    /^fuse\.sshfs /,
    [
      ["attr_timeout, entry_timeout", LOOKUPS, STALE],
      ["negative_timeout", MISSING, STALE_NAMES],
      ["kernel_cache", READS, "Other clients' changes to a file may never show."],
      ["max_conns", [...READS, ...WRITES], CONNECTIONS],
    ],
  ],
  [
    /^fuse\.rclone /,
    [
      ["--dir-cache-time, --attr-timeout", [...LOOKUPS, ...MISSING], STALE],
      ["--vfs-cache-mode", [...READS, ...WRITES], "Its cache loses fsynced data when the sandbox is lost."],
    ],
  ],
  [
    /^fuse\.s3fs /,
    [
      ["stat_cache_expire", LOOKUPS, STALE],
      ["enable_noobj_cache", MISSING, STALE_NAMES],
      ["use_cache", READS, SPACE],
    ],
  ],
  [
    /^fuse\.gcsfuse /,
    [
      ["--metadata-cache-ttl-secs", LOOKUPS, STALE],
      ["--metadata-cache-negative-ttl-secs", MISSING, STALE_NAMES],
    ],
  ],
  [
    /^fuse\S* mountpoint-s3$/,
    [
      ["--metadata-ttl", LOOKUPS, STALE],
      ["--negative-metadata-ttl", MISSING, STALE_NAMES],
      ["--cache", READS, SPACE],
    ],
  ],
  [
    /^fuse\.juicefs /,
    [
      ["--attr-cache, --entry-cache", LOOKUPS, STALE],
      ["--negative-entry-cache", MISSING, STALE_NAMES],
      ["--open-cache", ["open"], STALE],
      ["--writeback", WRITES, "Data that is not uploaded yet is lost with the sandbox."],
    ],
  ],
  [/^virtiofs /, [["virtiofsd --cache", [...LOOKUPS, ...READS], "The host's changes show later."]]],
  [
    /^9p /,
    [
      ["cache", [...LOOKUPS, ...READS], "The host's changes show later."],
      ["msize", [...READS, ...WRITES], "Each request takes more memory."],
    ],
  ],
]

/** gVisor calls its own client 9p, and has none of that one's options. */
export function mountOptionsFor(
  { verdict, by_call, store_s }: Explanation,
  target: Target | undefined,
  isGvisor: boolean,
): Pick<Explanation, "mount_options"> {
  const rows = CLIENTS.find(([client]) => client.test(`${target?.fs_type} ${target?.source}`))?.[1]
  if (verdict !== "store" || !rows || isGvisor) return {}
  const secondsIn = (calls: string[]): number => sumBy(by_call, (one) => (calls.includes(one.call) ? one.seconds : 0))
  const bearing = rows.filter(([, calls]) => secondsIn(calls) >= LEAST_SHARE * store_s)
  return { mount_options: bearing.map(([options, , gives_up]) => ({ options, gives_up })) }
}
