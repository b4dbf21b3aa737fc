/** Copies the user's project onto the store, untimed, and compares the copy with it. */
import { createReadStream, promises as fs } from "node:fs"
import { buffer } from "node:stream/consumers"
import { chunk, groupBy, partition, sortBy, sumBy } from "es-toolkit"
import { type Entry, toBytes, toByteText, toText, type Workspace } from "../../../options/workspace"
import { Failure, hasCode, toFailure } from "../../../result/failure"
import { formatBytes, formatCount } from "../../../result/units"
import { warnings } from "../../../result/warnings"
import type { Jobs, Outputs } from "../../engine/loops"
import { measureSpace, workersFor } from "../../target/describe"
import { contains } from "../../target/mount-table"
import { isGenerated, namesIn, relocate } from "../../workspace/relocate"
import { flush } from "../exec/flush"
import { LocalFolders } from "../exec/local-folders"
import { requireTreeLoops } from "../repository/work-tree"
import { commit, pollTask } from "../sampling/poll-task"
import { runOnStore, withRowTimeout } from "../sampling/programs"
import { BLOCK_BYTES, eventually } from "../sampling/read-back"
import type { Session } from "../sampling/session"

/** The entries of one job, which bounds its memory. */
const BATCH = 5000

/** What a store answers to a name or a kind of entry that it cannot hold. */
const REFUSALS = ["EPERM", "ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EINVAL", "EILSEQ", "ENAMETOOLONG", "EEXIST"]

type Located = Entry & { offset: number }
type Step = Jobs["copy_tree"]["step"]

/** The kernel lets one call at a time create in a folder, so each folder's entries are spread over the whole list. */
function interleaved(entries: Located[]): Located[] {
  const folders = Object.values(groupBy(entries, ({ name }) => name.slice(0, name.lastIndexOf("/") + 1)))
  const placed = folders.flatMap((own) => own.map((entry, at) => ({ entry, share: (at + 0.5) / own.length })))
  return sortBy(placed, ["share"]).map(({ entry }) => entry)
}

class Copy {
  private readonly source: string
  private readonly packed: boolean
  private done = 0

  constructor(
    private readonly session: Session,
    private readonly project: Workspace,
    private readonly path: string,
    /** The path under which the commands will find the copy. */
    private readonly seenAs: string = path,
  ) {
    this.packed = project.isRemote === true
    this.source = (this.packed && project.sent?.data) || project.root
  }

  async make(entries: Located[]): Promise<void> {
    const { session } = this
    const folders = entries.filter(({ kind }) => kind === "folder")
    const depths = Object.values(groupBy(folders, ({ name }) => name.split("/").length))
    const others = interleaved(entries.filter(({ kind }) => kind !== "folder"))
    // A store without symlinks is found before the files are copied.
    const links = others.filter(({ kind }) => kind === "link")
    const files = others.filter(({ kind }) => kind === "file")
    this.begin("copying the workspace", entries.length)
    // The top folder stays private until every file has its mode.
    for (const depth of depths)
      await this.run(
        "make",
        interleaved(depth).map((one) => (one.name ? one : { ...one, mode: 0 })),
      )
    await this.run("make", links)
    await this.run("verify", links.slice(0, BATCH), false)
    await this.run("make", files)
    for (const depth of depths.reverse()) await this.run("finish", depth, false)
    await commit(session)
    await flush(session)

    this.begin("checking the copy", others.length)
    const found = await this.run("verify", others)
    if (found.some(({ repaired }) => repaired > 0)) await commit(session)
    const [modes, times] = [sumBy(found, (one) => one.otherModes), sumBy(found, (one) => one.otherTimes)]
    if (modes + times > 0) session.report.warn(warnings.workspaceMetadata(modes, times))
  }

  private begin(phase: string, total: number): void {
    this.done = 0
    this.session.report.phase({ phase, total, unit: "files" })
  }

  private async run(step: Step, entries: Located[], isCounted = true): Promise<Outputs["copy_tree"]> {
    const { session, source, packed, path } = this
    const outputs: Outputs["copy_tree"] = []
    const advance = (done: number): void => session.report.advance(this.done + (isCounted ? done : 0))
    const counting = { ...session, report: { ...session.report, advance } }
    for (const batch of chunk(entries, BATCH)) {
      const paths = Array<string>(Math.min(batch.length, workersFor(session.target))).fill(path)
      const job: Jobs["copy_tree"] = { kind: "copy_tree", paths, step, source, packed, entries: [] }
      const once = async (): Promise<void> =>
        void outputs.push(...(await pollTask(counting, session.engine.start(job))))
      try {
        for (const entry of batch)
          job.entries.push({ ...entry, name: toBytes(entry.name), content: await this.contentOf(entry) })
        await (step === "verify" ? eventually(session, once) : once())
      } catch (error) {
        session.signal.throwIfAborted()
        throw this.explain(toFailure(error), step)
      }
      if (isCounted) this.done += batch.length
    }
    return outputs
  }

  private async contentOf({ target, namesRoot, name, offset, size }: Located): Promise<Buffer | null> {
    if (target !== undefined) return toBytes(target)
    if (!namesRoot) return null
    const path = toBytes(toByteText(this.source) + (this.packed ? "" : name))
    const text = (await buffer(createReadStream(path, { start: offset, end: offset + size - 1 }))).toString("latin1")
    return toBytes(relocate(text, namesIn(name, this.project.names), toByteText(this.seenAs)))
  }

  private explain(failure: Failure, step: Step): Failure {
    const { path = this.path, syscall, code } = failure.detail
    if (!contains(this.path, path)) {
      const problem = hasCode(failure, "ESTALE", "ENOENT") ? "changed during the run" : `cannot be read (${code})`
      return new Failure({ code: "WORKSPACE_CHANGED", message: `The workspace's file ${path} ${problem}. Run again.` })
    }
    const name = path.slice(this.path.length + 1)
    const cannotHold = (why: string, more = {}): Failure =>
      new Failure(
        { code: "UNSUPPORTED", message: `The store cannot hold the workspace: ${why}.`, ...more },
        "unsupported",
      )
    // FUSE clients without symlinks answer EIO.
    if ((syscall === "symlink" || syscall === "readlink") && hasCode(failure, "EIO", ...REFUSALS)) {
      const hint = this.session.target.fs_type === "fuse.sshfs" ? ". sshfs needs -o no_contain_symlinks" : ""
      const why = `${syscall} gave ${code} for the symlink ${name}${hint}`
      return cannotHold(why, { missing_operations: ["symlink"] })
    }
    if (step !== "make" || !["open", "mkdir"].includes(syscall ?? "") || !name || !hasCode(failure, ...REFUSALS))
      return failure
    return cannotHold(
      code === "EEXIST" ? `it takes ${name} for another of its names` : `${syscall} gave ${code} for ${name}`,
    )
  }
}

async function entriesOf({ entries, sent, isRemote }: Workspace): Promise<Located[]> {
  const all = sent ? (JSON.parse(await fs.readFile(sent.entries, "utf8")) as Entry[]) : entries
  let end = 0
  return all.map((entry) => {
    const offset = isRemote ? end : 0
    end += entry.size
    return { ...entry, offset }
  })
}

async function requireSpace({ dir, files }: Session, entries: Entry[]): Promise<void> {
  const [bytes, count] = [sumBy(entries, ({ size }) => Math.ceil(size / BLOCK_BYTES) * BLOCK_BYTES), entries.length]
  const { free_bytes, free_inodes } = await measureSpace(files, dir)
  const refuse = (needed: string, free: string): Failure =>
    new Failure({ code: "NO_SPACE", message: `The workspace needs ${needed}, and the store has ${free} free.` })
  if (free_bytes !== null && free_bytes < bytes) throw refuse(formatBytes(bytes), formatBytes(free_bytes))
  if (free_inodes !== null && free_inodes < count)
    throw refuse(`${formatCount(count)} inodes`, formatCount(free_inodes))
}

/** The copy has new inode numbers, so git's first command would read every file again, which the project's own would not. */
async function refreshIndex(session: Session, path: string): Promise<void> {
  session.report.phase({ phase: "refreshing git's index" })
  const script = 'cd "$1" && GIT_DIR=.git GIT_WORK_TREE=. GIT_INDEX_FILE=.git/index git update-index -q --refresh'
  // If git fails here, it fails in the user's command too, which reports it.
  const prefix = (await LocalFolders.of(session)?.attach(path)) ?? []
  await runOnStore(session, "git", [...prefix, "/bin/sh", "-c", script, "sh", path], {})
  await commit(session)
}

/** `path` must not exist. */
export async function copyWorkspace(session: Session, path: string): Promise<void> {
  const { settings, report } = session
  const project = settings.project as Workspace
  requireTreeLoops(session)
  const entries = await entriesOf(project)
  await requireSpace(session, entries)
  if (project.skipped > 0) report.warn(warnings.workspaceSkipped(project.skipped))
  const changed = entries.flatMap(({ name, namesRoot }) =>
    namesRoot && !isGenerated(name) ? toText(name.slice(1)) : [],
  )
  if (changed.length > 0) report.warn(warnings.workspacePaths(changed))
  const local = LocalFolders.of(session)
  const names = local?.names.map((name) => `/${toByteText(name)}`) ?? []
  const [moved, kept] = partition(entries, ({ name }) => names.some((folder) => name.startsWith(`${folder}/`)))
  await withRowTimeout(session, "copying the workspace", async (limited) => {
    await new Copy(limited, project, path).make(kept)
    if (!local || moved.length === 0) return
    const above = kept.filter(({ name }) => names.some((folder) => contains(name, folder)))
    await local.clear()
    await new Copy(limited, project, local.path, path).make([...above, ...moved])
  })
  if (entries.some(({ name }) => name === "/.git/index")) {
    await withRowTimeout(session, "refreshing git's index", (limited) => refreshIndex(limited, path))
  }
  if (moved.length > 0) await local?.pack()
  // The first command fills them as any new sandbox does, so that the time of that is known.
  await local?.clear()
}
