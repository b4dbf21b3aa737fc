import { Failure, systemFailure } from "../../../result/failure"
import type { Fault, Status, Task } from "../../engine/engine"
import { dataMismatch } from "./read-back"
import type { Session } from "./session"
import { Watchdog } from "./watchdog"

const LONGEST_POLL_MS = 50

/** Under `load`, the time at which the end is noticed is compared between sandboxes. */
const LOAD_POLL_MS = 2

/** A commit command that runs longer than this gets a watchdog. */
const WATCHDOG_AFTER_NS = 2e8

/** How long a cancelled job may take to leave its system call before clean-up starts without it. */
const CANCEL_WAIT_MS = 300

function faultToFailure({ code, syscall, path, detail }: Fault): Failure {
  if (code === "COMMIT_FAILED") {
    return new Failure({ code, syscall: "commit", message: `The commit command failed: ${detail}. Check --commit.` })
  }
  if (code === "DATA_MISMATCH") return dataMismatch(path, Number(detail))
  if (code === "UNSUPPORTED") return new Failure({ code, message: detail }, "unsupported")
  if (code === "DIRECT_REFUSED") return new Failure({ code, syscall, path, message: `${syscall} gave ${detail}` })
  return systemFailure(code, syscall, path).with(detail)
}

function commitTimeout(seconds: number): Failure {
  const message = `The commit command did not end within ${seconds} s, though the store answers. Check --commit, or raise --commit-timeout.`
  return new Failure({ code: "COMMIT_TIMEOUT", syscall: "commit", message }, "timed-out")
}

/** Polls an engine's task until it ends. It reports progress and the call under way, and passes on a cancellation. */
export async function pollTask<Output>(
  session: Session,
  task: Task<Output>,
  onStatus?: (status: Status<Output>) => void,
  cancelWaitMs: number = CANCEL_WAIT_MS,
): Promise<Output> {
  const { files, report, settings, signal } = session
  const watchdog = new Watchdog(session, "the commit command")
  let giveUpAt = Number.POSITIVE_INFINITY
  try {
    for (let wait = 1; ; wait = Math.min(wait * 2, session.barrier ? LOAD_POLL_MS : LONGEST_POLL_MS)) {
      await task.wait(wait)
      const status = task.poll()
      const { call, end } = status
      report.advance(status.done)
      onStatus?.(status)
      if (signal.aborted) {
        task.cancel()
        // A row's time limit aborts only this signal, and only the end of the run stops a commit command.
        if (call?.syscall === "commit") session.abort(signal.reason)
        giveUpAt = Math.min(giveUpAt, performance.now() + cancelWaitMs)
        if (end || performance.now() > giveUpAt) throw signal.reason
      } else if (end) {
        await session.mount.check()
        if ("fault" in end) throw faultToFailure(end.fault)
        return end.output
      }
      if (call?.syscall === "commit") {
        files.calls.observe(null)
        if (call.ns > WATCHDOG_AFTER_NS) watchdog.start()
        const sinceResumedMs = performance.now() - (session.pauses.resumedAt() ?? Number.NEGATIVE_INFINITY)
        if (Math.min(call.ns / 1e6, sinceResumedMs) > settings.commit_timeout_s * 1000)
          session.abort(commitTimeout(settings.commit_timeout_s))
      } else {
        files.calls.observe(call && { ...call, since: performance.now() - call.ns / 1e6 })
        void watchdog.stop()
      }
    }
  } finally {
    files.calls.observe(null)
    void watchdog.stop()
  }
}

/** Runs the commit command, if there is one, and returns the seconds it took. */
export async function commit(session: Session, command = session.committing.commit): Promise<number> {
  if (command === null) return 0
  session.signal.throwIfAborted()
  const task = session.engine.start({ kind: "commit", command, outputFd: session.committing.outputFd })
  return (await pollTask(session, task)).ns / 1e9
}
