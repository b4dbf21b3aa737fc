import { timed } from "../../../process/pauses"
import { poll } from "../../../process/retry"
import { withTimeout } from "../../../process/timeout"
import { Failure } from "../../../result/failure"
import { safeFailure } from "../../../result/redact"
import type { Mount } from "../../core/mount"
import type { Provider } from "../../core/provider"
import { sh } from "../../core/shell"
import type { Store } from "../../core/store"
import { withStepLimit } from "../steps"
import type { Trial } from "../trial"
import { AckLog } from "./ack-log"

const POLL_MS = 10

/** How long acknowledgements that were in transit at the cut may take to arrive. */
const DRAIN_S = 2

export function cutOf(provider: Provider, store: Store): { what: string; cannotShow: string } | undefined {
  return store.cut ?? provider.cut
}

export function recordsFolder(mount: Mount): string {
  return `${mount.dir}/archil-bench/durability`
}

/** The writer in its sandbox, as the controller sees it. */
class RunningWriter {
  readonly acks = new AckLog()
  private failure: Failure | undefined
  private readonly ended: Promise<void>
  private readonly detach = new AbortController()

  constructor(
    private readonly trial: Trial,
    private readonly mount: Mount,
  ) {
    const input = {
      folder: recordsFolder(mount),
      mount: mount.record,
      // A borrowed store has two more levels of new folders.
      depth: mount.borrowed ? 4 : 2,
      token: trial.runId,
      commit: mount.commit(trial.settings.commit),
    }
    const writing = mount.sandbox.ask("writeRecords", input, {
      ...mount.variables,
      signal: this.detach.signal,
      onEvent: (event) => this.acks.receive(event),
    })
    const refusedAll = (): Failure => {
      const message = `The store refuses both fsynced forms. ${this.acks.refusals.files?.message}`
      return new Failure({ code: "NOTHING_WRITTEN", message })
    }
    this.ended = writing.then(refusedAll, safeFailure).then((failure) => {
      this.failure = failure
    })
  }

  /** Returns while the writer is still writing: at `--records`, or for a slow store at the time limit. */
  async awaitRecords(): Promise<void> {
    const { settings, signal, progress } = this.trial
    const { records } = settings
    const phase = `${this.mount.store.name}: writing records`
    const began = performance.now()
    const isReady = (): boolean => {
      if (this.failure) throw this.failure.with("The writer ended before the cut.")
      const seconds = (performance.now() - began) / 1000
      const done = this.acks.progress
      if (done >= records || (seconds >= settings.timeout_s && done > 0)) return true
      if (seconds >= settings.timeout_s + settings.stall_timeout_s) {
        const message = `The writer's first records were not acknowledged within ${Math.round(seconds)} s.`
        throw new Failure({ code: "NOTHING_WRITTEN", message })
      }
      progress({ phase, done, total: records, unit: "files" })
      return false
    }
    await poll(isReady, { intervalMs: POLL_MS, signal })
  }

  /** Kills the agent, and its process group if it has one, so that a running commit stops flushing. */
  async kill(): Promise<void> {
    const pid = this.mount.sandbox.agentPid
    if (pid === undefined || this.failure) return
    await this.mount.sandbox.must(
      "kill the writer",
      sh`kill -s KILL -- ${-pid} 2>/dev/null || kill -s KILL ${pid} 2>/dev/null; true`,
    )
  }

  awaitEnd(seconds: number): Promise<void> {
    return withTimeout(seconds, "see the writer exit", () => this.ended, this.trial.signal)
  }

  /** Asks a writer that is still alive to stop, and waits for that within a limit. */
  async stop(): Promise<void> {
    this.detach.abort()
    await this.ended
  }
}

async function cutWriter(trial: Trial, mount: Mount, writer: RunningWriter): Promise<void> {
  const { sandbox, store, use } = mount
  const { cut } = store
  const step = (work: () => Promise<void>): Promise<void> => withStepLimit(trial, "cut the writer", work)
  writer.acks.cutOrdered()
  if (cut?.writerFirst) {
    await writer.kill()
    await writer.awaitEnd(sandbox.stepLimitS)
    writer.acks.close()
    return step(() => cut.run(sandbox, use))
  }
  if (cut) {
    await step(() => cut.run(sandbox, use))
    await writer.kill()
  } else {
    const { connection } = sandbox
    if (!connection.cut) throw new Failure({ code: "NO_CUT", message: "This sandbox offers no way to cut it." })
    await step(async () => connection.cut?.())
  }
  // A vendor may never close the stream of a sandbox that is gone.
  await writer.awaitEnd(DRAIN_S).catch(() => undefined)
  writer.acks.close()
}

/** Writes records, cuts the writer while it writes, and deletes the sandbox, with no unmount. */
export async function writeAndCut(trial: Trial, mount: Mount): Promise<AckLog> {
  const writer = new RunningWriter(trial, mount)
  try {
    // A pause gives the store time to flush before the cut, and shifts the times at which acknowledgements arrive.
    await timed(async () => {
      await mount.guard(() => writer.awaitRecords(), trial.signal)
      trial.progress({ phase: `${mount.store.name}: cutting` })
      await cutWriter(trial, mount, writer)
    })
  } catch (error) {
    await writer.stop()
    await trial.manager.close(mount.sandbox)
    throw error
  }
  trial.manager.abandonMount(mount)
  const gone = await trial.manager.close(mount.sandbox)
  // The writer is stopped only after the deletion, as a command can start a stopped sandbox again.
  void writer.stop()
  if (gone) return writer.acks
  const message = "The writer's sandbox could not be deleted, so a second one could still be served from its cache."
  throw new Failure({ code: "WRITER_REMAINS", message })
}
