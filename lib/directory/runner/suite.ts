import { Failure, failed, toFailure } from "../../result/failure"
import { byWorkload, METRICS, type MetricId } from "../../result/metrics"
import { warnings } from "../../result/warnings"
import { MountGuard } from "../target/mount-guard"
import { WorkFolder } from "../target/work-folder"
import type { Reporter, Session, Workload } from "../workloads/sampling/session"
import { checkSpace, explainSpace } from "../workloads/sampling/space"
import { Claims } from "./claims"
import { stopCommitProcesses } from "./commit-processes"
import { MODES } from "./modes"
import type { Event, Request } from "./protocol"
import { findDirectory, findLocalFolders, loadEngine, measureHarness, openTarget } from "./set-up"

export interface Services extends Pick<Session, "files" | "report" | "signal" | "abort" | "pauses" | "committing"> {
  send(event: Event): void
}

/** The build puts every file of workloads/ into the child, and only those that are asked for are run. */
async function loadWorkload(name: string): Promise<Workload> {
  return (await import(`../workloads/${name}.ts`)).workload
}

/** If a workload fails, the failure is recorded, its files are removed, and the next workload still runs. */
async function runWorkload(session: Session, name: string, metrics: MetricId[]): Promise<void> {
  const missing = new Set(metrics)
  const plainFsyncsBefore = session.engine.plainFsyncs?.()
  const report: Reporter = {
    ...session.report,
    measured: (metric, measurement) => {
      missing.delete(metric)
      const fellBack = METRICS[metric].fsync && session.engine.plainFsyncs?.() !== plainFsyncsBefore
      const notes = [...measurement.warnings, ...(fellBack ? [warnings.plainFsync()] : [])]
      session.report.measured(metric, { ...measurement, warnings: notes })
    },
  }
  const workload = await loadWorkload(name)
  const earlier = session.work.ownedPaths()
  try {
    await workload({ ...session, report }, metrics)
  } catch (error) {
    // A lost mount is the cause of whatever else went wrong.
    await session.mount.check()
    session.signal.throwIfAborted()
    const [metric, ...dependent] = missing
    if (!metric) throw error
    const failure = await explainSpace(session, toFailure(error))
    report.measured(metric, failed(metric, failure))
    for (const other of dependent) {
      const { skipped } = METRICS[other]
      report.measured(other, failed(other, skipped ? new Failure(skipped) : failure))
    }
    report.phase({ phase: "cleaning up" })
    await session.work.removeOwned(earlier)
  }
}

async function work(
  request: Request,
  services: Services & Pick<Session, "mount">,
  folder: WorkFolder,
  claims: Claims,
): Promise<void> {
  const { mode, settings } = request
  const engine = await loadEngine(request, services)
  const writes = MODES[mode].writes ?? settings.only.some((id) => !METRICS[id].readOnly)
  const target = await openTarget(request, services, writes)
  const session: Session = { ...request, ...services, engine, target, work: folder }

  const { marker, workload } = MODES[mode]
  if (!marker) await claims.onThisMachine(target.real_path)
  const exists = writes ? await folder.ensure().then(() => true) : await folder.exists()
  if (!marker && (writes || (mode === "clean" && exists))) await claims.onTheStore(mode !== "clean")
  await measureHarness(session)
  if (mode === "write") await checkSpace(session)

  for (const [name, metrics] of workload ? new Map([[workload, settings.only]]) : byWorkload(settings.only)) {
    services.signal.throwIfAborted()
    await runWorkload(session, name, metrics)
  }
  if (mode === "write" && writes) await claims.warnOfLaterRuns()
}

/** Everything the child does for one request. It throws an error that ends the whole run. */
export async function runSuite(request: Request, services: Services): Promise<void> {
  const { dir, mode, runId, settings } = request
  const { files, report, send } = services
  files.localFolders = findLocalFolders(request)
  if (mode === "watch") files.calls.setDeadline(settings.timeout_s * 1000, "--timeout")
  if (request.mustExist && !(await findDirectory(files, dir))) return send({ type: "no-such-directory" })

  const mount = new MountGuard(files, dir, services.abort)
  const folder = new WorkFolder(files, mount, request, (paths, mounts) => send({ type: "owned", paths, mounts }))
  const claims = new Claims(files, folder, runId, report)
  let failure: unknown
  try {
    await work(request, { ...services, mount }, folder, claims)
    await mount.check()
  } catch (error) {
    failure = services.signal.reason ?? (await explainSpace({ dir, files }, toFailure(error)))
  }
  await stopCommitProcesses(request, report).catch((error: unknown) => {
    failure ??= error
  })
  if (folder.ownedPaths().length > 0) report.phase({ phase: "cleaning up" })
  const cleanUpError = await folder.removeOwned()
  await folder.removeIfEmpty(mode === "clean" && !failure)
  await claims.release()
  await mount.stop()
  if (failure ?? cleanUpError) throw failure ?? cleanUpError
}
