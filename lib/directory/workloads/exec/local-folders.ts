/**
 * Keeps some folders of the command's working folder on the sandbox's own disk. Their files wait on the store as one
 * archive, from which each new sandbox fills its disk.
 */
import { dirname, join } from "node:path"
import { BY_BIND_MOUNT, BY_SYMLINK, type PlacedTuning } from "../../../options/tuning"
import { Failure } from "../../../result/failure"
import { ifExists } from "../../target/files"
import { removeTree } from "../../target/remove-tree"
import { makeFolders } from "../../target/work-folder"
import { commit } from "../sampling/poll-task"
import { endOfOutput, runInGroup, runOnStore, withRowTimeout } from "../sampling/programs"
import type { Session } from "../sampling/session"

/** Its arguments are pairs of a source and a mount point, then `--` and a command. */
const BIND = 'while [ "$1" != -- ]; do mount --bind "$1" "$2" || exit; shift 2; done; shift; exec "$@"'

/** The ways to get a mount namespace for one command, so that no mount outlives it: as root, and as any other user. */
const NAMESPACES = [
  { enter: ["unshare", "--mount"], leave: [] },
  {
    enter: ["unshare", "--user", "--map-current-user", "--keep-caps", "--mount"],
    leave: ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"],
  },
]

type Namespace = (typeof NAMESPACES)[number]

function withBinds({ enter, leave }: Namespace, pairs: string[]): string[] {
  return [...enter, "/bin/sh", "-c", BIND, "sh", ...pairs, "--", ...leave]
}

/** Null if this sandbox allows none. A child that serves many requests tries only once. */
let usable: Namespace | null | undefined

async function findNamespace(session: Session, folder: string): Promise<Namespace | null> {
  for (const namespace of NAMESPACES) {
    const argv = [...withBinds(namespace, [folder, folder]), "true"]
    const exit = await runInGroup(session, argv, {}).catch(() => session.signal.throwIfAborted())
    if (exit?.code === 0) return namespace
  }
  return null
}

export class LocalFolders {
  /** Holds each folder under the path that it has in the working folder. */
  readonly path: string
  private readonly archive: string

  /** Undefined unless the settings ask for any. */
  static of(session: Session): LocalFolders | undefined {
    const { tuning } = session.settings
    return tuning?.localFolders?.length ? new LocalFolders(session, tuning.localFolders, tuning) : undefined
  }

  private constructor(
    private readonly session: Session,
    readonly names: string[],
    { root }: PlacedTuning,
  ) {
    this.path = join(root, "folders")
    this.archive = join(session.dir, "local.tar")
  }

  get how(): string {
    return usable ? BY_BIND_MOUNT : BY_SYMLINK
  }

  /** Leaves `path` missing, in a folder that exists. */
  async clear(): Promise<void> {
    await removeTree(this.session.files, this.path)
    await makeFolders(this.session.files, dirname(this.path))
  }

  /** Unpacks the archive, unless this sandbox has the folders already. */
  async fill(): Promise<void> {
    const { files, report } = this.session
    if ((await ifExists(files.lstat(this.path))) || !(await ifExists(files.lstat(this.archive)))) return
    await makeFolders(files, dirname(this.path))
    const script = 'mkdir -p "$2.new" && tar -xf "$1" -C "$2.new" && mv "$2.new" "$2"'
    report.facts({ fill_s: await this.run("filling the local disk", script) })
  }

  /** Saves the folders for later sandboxes. */
  async pack(): Promise<void> {
    await this.run("packing the local folders", 'tar -cf "$1" -C "$2" .')
    await commit(this.session)
  }

  /** Makes the folders appear in `workdir`. Returns the words that must go before a command which is to see them. */
  async attach(workdir: string): Promise<string[]> {
    const { session } = this
    const { files, work } = session
    const pairs = this.names.map((name) => [join(this.path, name), join(workdir, name)] as const)
    for (const [source] of pairs) await makeFolders(files, source)
    if (usable === undefined) usable = await findNamespace(session, this.path)
    for (const [source, target] of pairs) {
      await makeFolders(files, usable ? target : dirname(target))
      if (usable) continue
      await work.remove(target)
      await files.symlink(source, target)
    }
    return usable ? withBinds(usable, pairs.flat()) : []
  }

  private run(what: string, script: string): Promise<number> {
    this.session.report.phase({ phase: what })
    return withRowTimeout(this.session, what, async (limited) => {
      const exit = await runOnStore(limited, "tar", ["/bin/sh", "-c", script, "sh", this.archive, this.path], {})
      if (exit.code === 0) return exit.seconds
      throw new Failure({ code: "LOCAL_DISK_FAILED", message: `The step "${what}" failed. ${endOfOutput(exit)}` })
    })
  }
}
