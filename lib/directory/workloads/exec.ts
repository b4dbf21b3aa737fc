/** The user's own command, in the copy of their workspace, or else in a new folder on the store for each run. */
import type { Process } from "../../process/descendants"
import { median, succeeded } from "../../result/statistics"
import { warnings } from "../../result/warnings"
import { flush, flushEarlierWrites } from "./exec/flush"
import { LocalFolders } from "./exec/local-folders"
import { CommandRun, type Times } from "./exec/run"
import { Sampler } from "./sampling/sampler"
import type { Session } from "./sampling/session"
import { copyWorkspace } from "./workspace/copy"

/** The command is CPU-bound from this share of its wall time. */
const CPU_BOUND_SHARE = 0.9

interface Sample extends Times {
  flush: number
  /** The processes of `--exec` that were still running when it ended. */
  stopped: Process[]
}

async function takeSample(session: Session, sampler: Sampler, number: number, kept?: string): Promise<Sample> {
  const { report, settings, work } = session
  const { exec, prepare, runs, inNewSandbox } = settings
  const local = LocalFolders.of(session)
  let run: CommandRun | undefined
  let prepared: Process[] = []
  try {
    const times = await sampler.take(
      async () => {
        // A sample that spanned a pause is taken again.
        await run?.stop()
        const folder = kept ?? (await work.shortScratch("exec"))
        await (kept ? local?.fill() : local?.clear())
        const current = new CommandRun(session, folder, await local?.attach(folder))
        run = current
        if (prepare && !inNewSandbox) {
          report.phase({ phase: "preparing", metric: "exec", run: number, runs })
          await current.time("--prepare", prepare)
          prepared = current.running()
        }
        await flush(session)
        report.phase({ phase: "running the command", metric: "exec", run: number, runs })
        return () => current.time("--exec", exec as string)
      },
      { once: inNewSandbox },
    )
    const stopped = run?.running(prepared) ?? []
    await run?.stop()
    run = undefined
    report.phase({ phase: "flushing the store", metric: "exec" })
    return { ...times, stopped, flush: await flush(session) }
  } finally {
    await run?.stop()
  }
}

/** The folder that all runs share, if there is one. A trial has made it already. */
async function keptFolder(session: Session): Promise<string | undefined> {
  const { files, settings, work } = session
  if (settings.workdir || !settings.project) return settings.workdir
  const path = await work.shortScratch("exec")
  await files.rmdir(path)
  await copyWorkspace(session, path)
  return path
}

export async function workload(session: Session): Promise<void> {
  const { report, settings, work } = session
  const sampler = new Sampler(session, "exec")
  const samples: Sample[] = []
  report.phase({ phase: "flushing the store", metric: "exec" })
  await flushEarlierWrites(session)
  const kept = await keptFolder(session)
  while (samples.length < settings.runs) {
    const earlier = work.ownedPaths()
    samples.push(await takeSample(session, sampler, samples.length + 1, kept))
    report.phase({ phase: "cleaning up", metric: "exec" })
    await work.removeOwned(earlier)
  }
  const all = (key: "seconds" | "cpu" | "flush"): number[] => samples.map((sample) => sample[key])
  const measurement = { ...succeeded("exec", all("seconds")), cpu_s: all("cpu"), flush_s: all("flush") }
  if (median(measurement.cpu_s) >= CPU_BOUND_SHARE * measurement.median) measurement.warnings.push(warnings.cpuBound())
  const names = new Set(samples.flatMap(({ stopped }) => stopped.map(({ name }) => name)))
  if (names.size > 0) measurement.warnings.push(warnings.stoppedProcesses([...names].sort()))
  const workspace = settings.project?.summary
  const how = LocalFolders.of(session)?.how
  const cache = settings.cold ? "cold" : "warm"
  sampler.report({ ...measurement, cache, ...(workspace && { workspace }), ...(how && { how }) })
}
