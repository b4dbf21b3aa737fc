import { join } from "node:path"
import { Failure, failed, toFailure } from "../../result/failure"
import { succeeded } from "../../result/statistics"
import { formatCount } from "../../result/units"
import { warnings } from "../../result/warnings"
import { openTemporaryFolder, runScratchPath } from "../../target/temporary-folder"
import { countFiles, removeTree } from "../../target/tree"
import { commit } from "../follow"
import type { Session, Workload } from "../session"
import { explainSpace } from "../space"
import { Watchdog } from "../watchdog"
import { prepareCache, writeProject } from "./cache"
import { diagnose } from "./diagnose"
import { EXPECTED_FILES, timedProject } from "./lockfile"
import { logArguments, takeUnpackError } from "./log"
import { type Npm, offlineInstall, runNpm } from "./process"
import { findNpm } from "./program"
import { timeRemoval } from "./remove"

async function setUp(session: Session): Promise<Npm> {
  const { files, report, runId } = session
  const program = await findNpm(files)
  if (!program) {
    const message = "npm was not found beside node or on PATH. Install it, or leave npm_ci out with --only."
    throw new Failure({ code: "NPM_SETUP", message })
  }
  const npm = { ...program, cache: join(await openTemporaryFolder(files), "npm-cache"), scratch: runScratchPath(runId) }
  await files.mkdir(npm.scratch)
  if (npm.version === null) {
    const { ok, stdout } = await runNpm(session, npm, { args: ["--version"], env: process.env, limitSeconds: 60 })
    npm.version = ok ? stdout.trim().slice(0, 40) : null
  }
  report.facts({ npm: npm.version })
  await prepareCache(session, npm)
  return npm
}

async function timeInstall(session: Session, npm: Npm, folder: string): Promise<number> {
  const { files, report, settings, signal } = session
  const invocation = offlineInstall(npm, folder, settings.npm_timeout_s)
  const logs = join(npm.scratch, "logs")
  invocation.args.push(...logArguments(logs))
  if (settings.no_bin_links) invocation.args.push("--no-bin-links")
  const watchdog = new Watchdog(session, "npm")
  watchdog.start()
  const exit = await runNpm(session, npm, invocation).finally(() => void watchdog.stop())
  if (exit.timedOut) {
    // The limit holds on a hung mount too: it is not followed by a whole stall timeout.
    files.calls.hurry(0, "NPM_TIMEOUT_S")
    await watchdog.stop()
    await files.lstat(join(folder, "watchdog")).catch(() => undefined)
    files.calls.relax()
  }
  const unpackError = await takeUnpackError(files, logs)
  if (!exit.ok || unpackError) throw await diagnose(session, exit, folder, unpackError)
  const seconds = exit.seconds + (await commit(session))

  report.phase({ phase: "counting the files", metric: "npm_ci" })
  const found = await countFiles(files, join(folder, "node_modules"), signal)
  if (found === EXPECTED_FILES) return seconds
  const message = `npm ci reported success, but ${formatCount(found)} of its ${formatCount(EXPECTED_FILES)} files are there.`
  throw new Failure({ code: "NPM_INCOMPLETE", path: folder, message, after_s: exit.seconds })
}

async function measure(session: Session): Promise<void> {
  const { files, report, settings, signal, work } = session
  const { runs } = settings
  const variant = settings.no_bin_links ? "no-bin-links" : "standard"
  const installs: number[] = []
  const removals: number[] = []
  const conclude = (metric: "npm_ci" | "rm_rf", samples: number[]): void => {
    const measurement = succeeded(metric, samples)
    if (settings.no_bin_links) measurement.warnings.push(warnings.npmVariant())
    report.measured(metric, { ...measurement, files: EXPECTED_FILES, variant })
  }

  const npm = await setUp(session)
  let removalFailed = false
  for (let run = 1; run <= runs; run++) {
    report.phase({ phase: "preparing the project", metric: "npm_ci" })
    const folder = await work.scratch("app")
    await writeProject(files, folder, timedProject())
    report.phase({ phase: "npm ci", metric: "npm_ci", run, runs })
    installs.push(await timeInstall(session, npm, folder))
    if (run === runs) conclude("npm_ci", installs)

    report.phase({ phase: "rm -rf", metric: "rm_rf", run, runs })
    try {
      removals.push(await timeRemoval(session, join(folder, "node_modules")))
    } catch (error) {
      signal.throwIfAborted()
      if (!removalFailed) report.measured("rm_rf", failed("rm_rf", await explainSpace(session, toFailure(error))))
      removalFailed = true
    }
    if (run === runs && !removalFailed) conclude("rm_rf", removals)
    report.phase({ phase: "cleaning up" })
    await work.remove(folder)
  }
}

export const install: Workload = {
  metrics: ["npm_ci", "rm_rf"],
  run: (session) =>
    measure(session).finally(() => removeTree(session.files, runScratchPath(session.runId)).catch(() => undefined)),
}
