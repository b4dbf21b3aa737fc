import { dirname, join } from "node:path"
import { Failure, hasCode, systemFailure, toFailure } from "../../result/failure"
import { type Files, ifExists } from "./files"
import type { MountGuard } from "./mount-guard"
import { scratchName, WORK_FOLDER } from "./names"
import { removeTree } from "./remove-tree"

/** `<dir>/archil-bench/`, and the paths in it that this run must remove before it ends. */
export class WorkFolder {
  readonly path: string
  private readonly owned = new Set<string>()
  private readonly foreignMounts = new Set<string>()
  private scratchCount = 0
  private made = false

  constructor(
    private readonly files: Files,
    private readonly guard: MountGuard,
    private readonly owner: { dir: string; runId: string; isTrial?: boolean },
    /** `mounts` are those that a removal found and left alone. */
    private readonly onOwned: (paths: string[], mounts: string[]) => void,
  ) {
    this.path = join(owner.dir, WORK_FOLDER)
  }

  /** Whether the folder is there. Fails if something else has its name. */
  async exists(): Promise<boolean> {
    const stats = await ifExists(this.files.lstat(this.path))
    if (stats?.isSymbolicLink()) {
      const message = `${this.path} is a symlink, which could lead writes and deletes elsewhere. Remove it, or name the directory it points into.`
      throw new Failure({ code: "ELOOP", syscall: "lstat", path: this.path, message })
    }
    if (stats && !stats.isDirectory()) throw systemFailure("ENOTDIR", "mkdir", this.path)
    return stats !== null
  }

  /** Call it after a delete too: on an object store a folder vanishes with its last file. */
  async ensure(): Promise<void> {
    await this.guard.check()
    if (await this.exists()) return
    await makeFolders(this.files, this.owner.dir)
    this.made = (await this.files.mkdir(this.path)) || this.made
    await this.exists()
  }

  /** Records that the run must remove a path. Call it before the path is created. */
  own(path: string): void {
    this.owned.add(path)
    this.report()
  }

  disown(path: string): void {
    this.owned.delete(path)
    this.report()
  }

  /** Makes a new folder, which is removed when the run ends. */
  scratch(kind: string): Promise<string> {
    return this.makeScratch(join(this.path, scratchName(kind, this.owner.runId, this.scratchCount++)))
  }

  /**
   * As `scratch`, for a command that may bind a socket, whose path has at most 107 bytes. A trial removes its whole
   * directory, so there the folder needs no name that `clean` would know.
   */
  shortScratch(kind: string): Promise<string> {
    if (!this.owner.isTrial) return this.scratch(kind)
    return this.makeScratch(join(this.owner.dir, `${this.owner.runId.slice(0, 6)}-${this.scratchCount++}`))
  }

  async remove(path: string): Promise<void> {
    await this.guard.check()
    await removeTree(this.files, path).catch((error: unknown) => {
      for (const mount of toFailure(error).detail.mounts ?? []) this.foreignMounts.add(mount)
      this.report()
      throw error
    })
    await this.guard.check()
    this.disown(path)
  }

  /** Removes the owned paths except `spared`, newest first. Returns the first error; a path that failed stays owned. */
  async removeOwned(spared: string[] = []): Promise<unknown> {
    let first: unknown
    for (const path of [...this.owned].reverse().filter((one) => !spared.includes(one))) {
      await this.remove(path).catch((error: unknown) => {
        first ??= error
      })
    }
    return first
  }

  ownedPaths(): string[] {
    return [...this.owned]
  }

  /** Safe in any case, as rmdir removes only an empty folder. */
  async removeIfEmpty(evenIfFound = false): Promise<void> {
    if (!this.made && !evenIfFound) return
    await this.guard
      .check()
      .then(() => this.files.rmdir(this.path))
      .catch(() => undefined)
  }

  private async makeScratch(path: string): Promise<string> {
    await this.ensure()
    this.own(path)
    try {
      if (!(await this.files.mkdir(path))) throw systemFailure("EEXIST", "mkdir", path)
    } catch (error) {
      this.disown(path)
      throw error
    }
    return path
  }

  private report(): void {
    this.onOwned([...this.owned], [...this.foreignMounts])
  }
}

/** `mkdir -p`, one call at a time. Returns whether `path` had to be made. */
export async function makeFolders(files: Files, path: string): Promise<boolean> {
  if (await ifExists(files.lstat(path))) return false
  try {
    return await files.mkdir(path)
  } catch (error) {
    if (!hasCode(error, "ENOENT") || !(await makeFolders(files, dirname(path)))) throw error
    return files.mkdir(path)
  }
}
