import { mountChanged, requireFileSystem } from "../../directory/target/mount-identity"
import { findUnmounted, looksUnmounted, parseFstab } from "../../directory/target/mount-point"
import {
  BIRTH_COMMAND,
  isSameMount,
  type MountRecord,
  NAMESPACE_COMMAND,
  recordMount,
} from "../../directory/target/mount-record"
import { contains, parseMountInfo, parseMountListing } from "../../directory/target/mount-table"
import { withTimeout } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { quote, type Shell, sh, succeed } from "./shell"

const LIMIT_S = 60

/** The mount under a path on a provider's host, which has a shell and no agent. */
export class HostMount {
  private recorded: MountRecord | undefined
  private listed: string[] | undefined

  constructor(
    private readonly host: Shell,
    private readonly path: string,
  ) {}

  /** A path that does not exist yet is on the mount of its nearest existing parent. */
  async record(): Promise<MountRecord> {
    this.recorded = await this.read(await this.resolve(this.path))
    return this.recorded
  }

  /** Throws unless the path is still on the recorded mount. */
  async verify(): Promise<MountRecord> {
    const recorded = this.recorded ?? (await this.record())
    if (!isSameMount(recorded, await this.read(recorded.path))) throw mountChanged(this.path)
    return recorded
  }

  /** As `verify`. The mount must also be of the type `expectFs`, or without that, not lie beneath a missing mount. */
  async requireStore(expectFs?: string): Promise<void> {
    const { path, point, type } = await this.verify()
    if (expectFs) return requireFileSystem(this.path, expectFs, type)
    this.listed ??= await this.readFstab()
    const missing = findUnmounted(this.listed, path, point)
    if (!missing && !looksUnmounted(path, point)) return
    const cause = missing
      ? `/etc/fstab has a mount at ${missing} that is missing`
      : `No store is mounted at ${this.path}`
    const message = `${cause}. Mount it, or name another folder to measure this ${type} disk.`
    throw new Failure({ code: "MOUNT_MISSING", path: this.path, message })
  }

  /** The real path of a folder, or of its nearest existing parent. */
  private async resolve(folder: string): Promise<string> {
    const output = await this.run(sh`at=${folder}; until [ -d "$at" ]; do at=$(dirname "$at"); done
cd "$at" 2>/dev/null && at=$(pwd -P); printf '\nreal=%s\n' "$at"`)
    return output.slice(output.lastIndexOf("\nreal=") + "\nreal=".length, -1)
  }

  /** Symlinks are resolved only on the way to our path, as another mount may hang. */
  private async readFstab(): Promise<string[]> {
    const points = parseFstab(await this.run("echo; cat /etc/fstab 2>/dev/null; true"))
    return Promise.all(
      points.map((point) => (point !== "/" && contains(point, this.path) ? this.resolve(point) : point)),
    )
  }

  private async read(realPath: string): Promise<MountRecord> {
    const table = await this.run(`echo; ${NAMESPACE_COMMAND}
cat /proc/self/mountinfo 2>/dev/null || /sbin/mount 2>/dev/null; true`)
    const mounts = /^\d+ \d+ \d+:\d+ /m.test(table) ? parseMountInfo(table) : parseMountListing(table)
    return recordMount(realPath, mounts, table, (point) => this.run(`echo; ${BIRTH_COMMAND} ${quote(point)}; true`))
  }

  private async run(script: string): Promise<string> {
    const what = `find the mount of ${this.path}`
    return succeed(what, await withTimeout(LIMIT_S, what, (signal) => this.host.exec(script, { signal })))
  }
}
