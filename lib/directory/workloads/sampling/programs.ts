/** Running other programs on the store: finding them, limiting their time, and explaining their failures. */
import { delimiter, join } from "node:path"
import { LinkedAbortController } from "../../../process/abort"
import { type ProgramExit, type RunOptions, runProgram } from "../../../process/spawn"
import { TimeLimit } from "../../../process/timeout"
import { Failure, hasCode } from "../../../result/failure"
import { installCommand } from "../../../result/packages"
import { redactExcerpt } from "../../../result/redact"
import { WATCHDOG_PREFIX } from "../../target/names"
import type { Session } from "./session"
import { Watchdog } from "./watchdog"

/**
 * Runs a program in a process group that ends with it, and with the run. Its `cwd` must not be on the target, as a
 * spawn into a hung mount blocks the event loop.
 */
export async function runInGroup(
  { report, signal }: Session,
  argv: string[],
  options: RunOptions,
): Promise<ProgramExit> {
  let group: number | undefined
  const onStart = (pid: number): void => {
    group = pid
    report.group(pid, true)
  }
  try {
    return await runProgram(argv, { cwd: "/", ...options, signal, killGroupOnExit: true, onStart })
  } finally {
    if (group !== undefined) report.group(group, false)
  }
}

/** As `runInGroup`, for a program that uses the target. A watchdog reports a hung mount meanwhile. */
export function runOnStore(session: Session, name: string, argv: string[], options: RunOptions): Promise<ProgramExit> {
  return new Watchdog(session, name).during(runInGroup(session, argv, options))
}

/** Returns a program's name and version, or throws `unsupported` with the command that installs it. */
export async function requireProgram(session: Session, program: string, options?: RunOptions): Promise<string> {
  const exit = await runInGroup(session, [program, "--version"], { ...options, limitSeconds: 60 }).catch(
    (error: unknown) => {
      if (!hasCode(error, "ENOENT", "EACCES")) throw error
    },
  )
  const version = exit?.code === 0 && /\d+(\.\d+)+/.exec(exit.stdout)?.[0]
  if (version) return `${program} ${version}`
  const folders = (process.env.PATH ?? "").split(delimiter)
  const isOnPath = async (name: string): Promise<boolean> =>
    (await Promise.allSettled(folders.map((folder) => session.files.lstat(join(folder, name))))).some(
      ({ status }) => status === "fulfilled",
    )
  const problem = exit ? `${program} --version failed: ${endOfOutput(exit)}` : `${program} is not installed.`
  const message = `${problem} To install it, run: ${await installCommand(program, isOnPath)}`
  throw new Failure({ code: "NO_PROGRAM", message }, "unsupported")
}

/** The end of a program's output, on one line and without credentials. */
export function endOfOutput({ stdout, stderr }: Pick<ProgramExit, "stdout" | "stderr">): string {
  return redactExcerpt((stderr.trim() || stdout).slice(-4000))
    .replace(/\s+/g, " ")
    .trim()
    .slice(-600)
}

/** Runs one part of a row under `--row-timeout`. `work` gets a session whose signal aborts at the limit. */
export async function withRowTimeout<T>(
  session: Session,
  what: string,
  work: (limited: Session) => Promise<T>,
): Promise<T> {
  const seconds = session.settings.row_timeout_s
  const message = `The step "${what}" did not end within ${seconds} s. --row-timeout sets the limit.`
  const timeout = new Failure({ code: "ROW_TIMEOUT", message, after_s: seconds }, "timed-out")
  const controller = new LinkedAbortController(session.signal)
  const limit = new TimeLimit(seconds, () => {
    controller.abort(timeout)
    // The limit holds on a hung mount too: a whole stall timeout does not follow it.
    session.files.calls.setDeadline(0, "--row-timeout")
  })
  try {
    return await work({ ...session, signal: controller.signal })
  } catch (error) {
    controller.signal.throwIfAborted()
    throw error
  } finally {
    limit.clear()
    controller.unlink()
    if (controller.signal.reason === timeout) {
      await session.files.lstat(join(session.work.path, WATCHDOG_PREFIX + session.runId)).catch(() => undefined)
      session.files.calls.clearDeadline()
    }
  }
}
