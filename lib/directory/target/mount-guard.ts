import { constants } from "node:fs"
import { join } from "node:path"
import type { Failure } from "../../result/failure"
import { type Files, O_PATH } from "./files"
import { mountChanged, mountIdentity } from "./mount-identity"
import { WORK_FOLDER } from "./names"

/** How often the mount table is read while other programs, such as npm, write to the target. */
const INTERVAL_MS = 200

/** Notices when the work folder is no longer on the mount that the result names. */
export class MountGuard {
  private baseline: { realDir: string; identity: string } | null = null
  private pinned: { folder: string; fd: number } | null = null
  private timer: NodeJS.Timeout | undefined
  private failure: Failure | null = null
  /** The table is read once for all the checks between two waits. */
  private comparedInThisTurn: string | null = null

  constructor(
    private readonly files: Files,
    private readonly dir: string,
    private readonly onChange: (failure: Failure) => void,
  ) {}

  /** Starts to watch, and returns the mount's identity. With `expected`, the mount must have that identity. */
  async start(realDir: string, expected?: string): Promise<string> {
    this.baseline = { realDir, identity: expected ?? mountIdentity(join(realDir, WORK_FOLDER)) }
    this.timer = setInterval(() => this.compare(realDir), INTERVAL_MS).unref()
    await this.check()
    return this.baseline.identity
  }

  /** Keeps a folder of the mount open, so that a replacement cannot get the same mount id. */
  async pin(folder: string): Promise<void> {
    if (process.platform !== "linux") return
    this.pinned = { folder, fd: await this.files.open(folder, O_PATH | constants.O_DIRECTORY) }
  }

  /** Throws MOUNT_CHANGED. Call it before writing or deleting, and before a sample is accepted. */
  async check(): Promise<void> {
    if (!this.baseline) return
    const { realDir } = this.baseline
    this.compare(realDir)
    // A symlink may point elsewhere by now.
    if (realDir !== this.dir) this.compare(await this.files.realpath(this.dir).catch(() => realDir))
    if (this.failure) throw this.failure
  }

  async stop(): Promise<void> {
    clearInterval(this.timer)
    if (this.pinned) await this.files.close(this.pinned.folder, this.pinned.fd)
    this.pinned = null
  }

  private compare(realDir: string): void {
    if (this.comparedInThisTurn === realDir) return
    this.comparedInThisTurn = realDir
    process.nextTick(() => {
      this.comparedInThisTurn = null
    })
    if (this.failure || mountIdentity(join(realDir, WORK_FOLDER)) === this.baseline?.identity) return
    this.failure = mountChanged(this.dir)
    this.onChange(this.failure)
  }
}
