/** The user's own command, in a new folder on the store for each run. */
import type { Process } from "../../process/descendants"
import { Failure, hasCode } from "../../result/failure"
import { median, succeeded } from "../../result/statistics"
import { warnings } from "../../result/warnings"
import { type CommandFlag, CommandRun, type Times } from "./exec/run"
import { commit } from "./sampling/poll-task"
import { endOfOutput, runOnStore, withRowTimeout } from "./sampling/programs"
import { Sampler } from "./sampling/sampler"
import type { Session } from "./sampling/session"

/** The command is CPU-bound from this share of its wall time. */
const CPU_BOUND_SHARE = 0.9

interface Sample extends Times {
  flush: number
  /** The processes of `--exec` that were still running when it ended. */
  stopped: Process[]
}

/** Writes the page cache back to the store, so that no later run pays for these writes. Returns the seconds taken. */
function flush(session: Session): Promise<number> {
  return withRowTimeout(session, "flushing the store", async (limited) => {
    const exit = await runOnStore(limited, "the flush", ["sync", "-f", session.work.path], {})
    await session.mount.check()
    if (exit.code === 0) return exit.seconds
    throw new Failure({ code: "FLUSH_FAILED", message: `The store could not be flushed. ${endOfOutput(exit)}` })
  })
}

/** `syncfs` reports a write error once, however old it is and whichever program had it. Only one that repeats counts. */
async function flushEarlierWrites(session: Session): Promise<void> {
  await flush(session).catch((error: unknown) =>
    hasCode(error, "FLUSH_FAILED") ? flush(session) : Promise.reject(error),
  )
}

function timeWithCommit(session: Session, run: CommandRun, flag: CommandFlag, command: string): Promise<Times> {
  return withRowTimeout(session, `The ${flag} command`, async (limited) => {
    const times = await run.time(limited, flag, command)
    return { ...times, seconds: times.seconds + (await commit(limited)) }
  })
}

async function takeSample(session: Session, sampler: Sampler, number: number): Promise<Sample> {
  const { report, settings, work } = session
  const { exec, prepare, runs } = settings
  let run: CommandRun | undefined
  let prepared: Process[] = []
  try {
    const times = await sampler.take(async () => {
      // A sample that spanned a pause is taken again.
      await run?.stop()
      const current = new CommandRun(session, await work.shortScratch("exec"))
      run = current
      if (prepare) {
        report.phase({ phase: "preparing", metric: "exec", run: number, runs })
        await timeWithCommit(session, current, "--prepare", prepare)
        prepared = current.running()
      }
      await flush(session)
      report.phase({ phase: "running the command", metric: "exec", run: number, runs })
      return () => timeWithCommit(session, current, "--exec", exec as string)
    })
    const stopped = run?.running(prepared) ?? []
    await run?.stop()
    run = undefined
    report.phase({ phase: "flushing the store", metric: "exec" })
    return { ...times, stopped, flush: await flush(session) }
  } finally {
    await run?.stop()
  }
}

export async function workload(session: Session): Promise<void> {
  const { report, settings, work } = session
  const sampler = new Sampler(session, "exec")
  const samples: Sample[] = []
  report.phase({ phase: "flushing the store", metric: "exec" })
  await flushEarlierWrites(session)
  while (samples.length < settings.runs) {
    const earlier = work.ownedPaths()
    samples.push(await takeSample(session, sampler, samples.length + 1))
    report.phase({ phase: "cleaning up", metric: "exec" })
    await work.removeOwned(earlier)
  }
  const all = (key: "seconds" | "cpu" | "flush"): number[] => samples.map((sample) => sample[key])
  const measurement = { ...succeeded("exec", all("seconds")), cpu_s: all("cpu"), flush_s: all("flush") }
  if (median(measurement.cpu_s) >= CPU_BOUND_SHARE * measurement.median) measurement.warnings.push(warnings.cpuBound())
  const names = new Set(samples.flatMap(({ stopped }) => stopped.map(({ name }) => name)))
  if (names.size > 0) measurement.warnings.push(warnings.stoppedProcesses([...names].sort()))
  sampler.report(measurement)
}
