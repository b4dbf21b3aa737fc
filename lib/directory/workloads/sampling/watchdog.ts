import { promises as fs } from "node:fs"
import { join } from "node:path"
import { WATCHDOG_PREFIX } from "../../target/names"
import type { Session } from "./session"

const INTERVAL_MS = 1000

/**
 * The calls inside npm, a delete or a commit command cannot be seen. While one of them runs, this looks up a new name
 * on the target once a second, which no cache can answer, so that a hung mount shows as a stalled call.
 */
export class Watchdog {
  private timer: NodeJS.Timeout | undefined
  private pending: Promise<unknown> | null = null

  constructor(
    private readonly session: Session,
    private readonly subject: string,
  ) {}

  start(): void {
    this.timer ??= setInterval(() => this.ask(), INTERVAL_MS)
  }

  during<T>(work: Promise<T>): Promise<T> {
    this.start()
    return work.finally(() => void this.stop())
  }

  /** Settles once the target has answered the last call. */
  async stop(): Promise<void> {
    clearInterval(this.timer)
    this.timer = undefined
    await this.pending
  }

  private ask(): void {
    const { files, work, runId } = this.session
    const path = join(work.path, `${WATCHDOG_PREFIX}${runId}-${Date.now()}`)
    const purpose = `It is a watchdog call, made while ${this.subject} ran, whose own calls cannot be seen.`
    this.pending ??= files.calls
      .track("lstat", path, () => fs.lstat(path), purpose)
      .catch(() => undefined)
      .finally(() => {
        this.pending = null
      })
  }
}
