/** `npm ci` of the pinned project, then `rm -rf` of the tree that it installed. */
import { join } from "node:path"
import { Failure, failed, toFailure } from "../../result/failure"
import type { OkMeasurement } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import { succeeded } from "../../result/statistics"
import { warnings } from "../../result/warnings"
import type { Status } from "../engine/engine"
import { type Removed, startRemove } from "../engine/portable/remove"
import { ifExists } from "../target/files"
import { removeTree } from "../target/remove-tree"
import { runScratchPath } from "../target/temporary-folder"
import { prepareNpm, writeProject } from "./npm/cache"
import { checkTree } from "./npm/check-tree"
import { diagnose, readUnpackError } from "./npm/diagnose"
import { EXPECTED_FILES, timedProject } from "./npm/lockfile"
import { type Npm, offlineInstall, runNpm } from "./npm/process"
import { commit, pollTask } from "./sampling/poll-task"
import { Sampler } from "./sampling/sampler"
import type { Session, Workload } from "./sampling/session"
import { explainSpace } from "./sampling/space"
import { Watchdog } from "./sampling/watchdog"

/** The delete cannot be cancelled. It is itself the clean-up, and a second delete beside it would only slow it. */
const CANCEL_WAIT_MS = 1500

async function timeInstall(session: Session, npm: Npm, folder: string): Promise<number> {
  const { files, settings } = session
  const invocation = offlineInstall(npm, folder, settings.npm_timeout_s)
  const logs = join(npm.scratch, "logs")
  invocation.args.push(`--logs-dir=${logs}`, "--logs-max=10", ...(settings.no_bin_links ? ["--no-bin-links"] : []))
  const watchdog = new Watchdog(session, "npm")
  const exit = await watchdog.during(runNpm(session, npm, invocation))
  if (exit.timedOut) {
    // The limit holds on a hung mount too: a whole stall timeout does not follow it.
    files.calls.setDeadline(0, "NPM_TIMEOUT_S")
    await watchdog.stop()
    await files.lstat(join(folder, "watchdog")).catch(() => undefined)
    files.calls.clearDeadline()
  }
  // Straight after the install: a store that flushes in the background would use any gap, untimed.
  const commitSeconds = exit.ok ? await commit(session) : 0
  await session.mount.check()
  const unpackError = await readUnpackError(files, logs)
  if (!exit.ok || unpackError) throw await diagnose(session, exit, folder, unpackError)
  return exit.seconds + commitSeconds
}

async function timeRemoval(session: Session, tree: string): Promise<Removed> {
  const limitSeconds = Math.max(900, session.settings.npm_timeout_s)
  const message = `Deleting ${tree} did not end within ${limitSeconds} s. NPM_TIMEOUT_S raises the limit.`
  const timeout = new Failure({ code: "REMOVE_TIMEOUT", path: tree, message }, "timed-out")
  const startedAt = performance.now()
  const enforceLimit = ({ call }: Status<Removed>): void => {
    const runningMs = performance.now() - Math.max(startedAt, session.pauses.resumedAt() ?? 0)
    // The only call that shows is the commit command, which has a limit of its own.
    if (!call && runningMs > limitSeconds * 1000) session.abort(timeout)
  }
  const removing = pollTask(session, startRemove(tree, session.committing), enforceLimit, CANCEL_WAIT_MS)
  const removed = await new Watchdog(session, "the delete").during(removing)
  if (!(await ifExists(session.files.lstat(tree)))) return removed
  throw new Failure({ code: "NOT_REMOVED", path: tree, message: `${tree} is still there after it was deleted.` })
}

function measurementOf({ settings }: Session, metric: MetricId, samples: number[]): OkMeasurement {
  const measurement = succeeded(metric, samples)
  if (settings.no_bin_links) measurement.warnings.push(warnings.npmVariant())
  return { ...measurement, files: EXPECTED_FILES, variant: settings.no_bin_links ? "no-bin-links" : "standard" }
}

function removalMeasurement(session: Session, removals: Removed[]): OkMeasurement {
  const seconds = removals.map(({ ns }) => ns / 1e9)
  const measurement = measurementOf(session, "rm_rf", seconds)
  if (removals.some(({ resumed }) => resumed)) measurement.warnings.push(warnings.deleteResumed())
  return measurement
}

async function measure(session: Session): Promise<void> {
  const { files, mount, report, settings, signal, work } = session
  const { runs } = settings
  const npm = await prepareNpm(session)
  const [installer, remover] = [new Sampler(session, "npm_ci"), new Sampler(session, "rm_rf")]
  const installs: number[] = []
  const removals: Removed[] = []
  let removalFailed = false

  for (let run = 1; run <= runs; run++) {
    let folder = ""
    let hasTree = false
    const install = async (): Promise<number> => {
      const seconds = await installer.take(async () => {
        report.phase({ phase: "preparing the project", metric: "npm_ci" })
        if (folder) await work.remove(folder)
        folder = await work.scratch("app")
        await writeProject(files, folder, timedProject())
        report.phase({ phase: "npm ci", metric: "npm_ci", run, runs })
        return () => timeInstall(session, npm, folder)
      })
      report.phase({ phase: "checking the files", metric: "npm_ci" })
      await checkTree(session, join(folder, "node_modules"), seconds)
      hasTree = true
      return seconds
    }
    installs.push(await install())
    if (run === runs) installer.report(measurementOf(session, "npm_ci", installs))

    try {
      const removed = await remover.take(async () => {
        // A delete that was paused has used up the tree.
        if (!hasTree) await install()
        hasTree = false
        report.phase({ phase: "rm -rf", metric: "rm_rf", run, runs })
        return () => timeRemoval(session, join(folder, "node_modules"))
      })
      if (removals.push(removed) === runs) remover.report(removalMeasurement(session, removals))
    } catch (error) {
      await mount.check()
      signal.throwIfAborted()
      if (!removalFailed) report.measured("rm_rf", failed("rm_rf", await explainSpace(session, toFailure(error))))
      removalFailed = true
    }
    report.phase({ phase: "cleaning up" })
    await work.remove(folder)
  }
}

export const workload: Workload = (session) =>
  measure(session).finally(() => removeTree(session.files, runScratchPath(session.runId)).catch(() => undefined))
