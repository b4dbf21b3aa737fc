import { setMaxListeners } from "node:events"
import type { DirectoryResult } from "../../result/directory-schema"
import { Failure } from "../../result/failure"
import { within } from "../../sandbox/bounded"
import { sh } from "../../sandbox/shell"
import type { Column } from "../column"
import { withoutSameMachine } from "../storage/cold-read"
import type { Trial } from "../trial"
import { blame, type Member } from "./crew"
import type { LoadMetric, Share } from "./curve"

/** Time for the start time to reach every sandbox, beside two of the slowest one's round trips. */
const MARGIN_MS = 200

function shareOf(metric: LoadMetric, result: DirectoryResult, member: Member, column: Column): Share {
  const measurement = result.measurements[metric]
  if (measurement?.status !== "ok" || result.timed_until_ms === undefined) {
    const detail = measurement?.status === "ok" ? result.error : measurement?.error
    throw new Failure(detail ?? { code: "NOT_RUN", message: `It gave no ${metric} measurement.` })
  }
  column.warn(
    ...withoutSameMachine(measurement).warnings.filter(({ code }) => !["unstable", "call-stalled"].includes(code)),
  )
  const endedAtMs = result.timed_until_ms - member.offsetMs
  const [run] = measurement.runs ?? []
  if (run) return { amount: run.bytes / 1e6, seconds: run.seconds, endedAtMs }
  return { amount: measurement.n, seconds: measurement.n / (measurement.per_second as number), endedAtMs }
}

/**
 * Runs one workload in every sandbox at once. Each does its set-up and waits at the barrier; then all get one start
 * time. The first that fails or dies stops the others, as what is left would not be a load of this many.
 */
export async function together(
  trial: Trial,
  column: Column,
  crew: Member[],
  metric: LoadMetric,
  folderOf: (index: number) => string,
): Promise<Share[]> {
  const stop = new AbortController()
  setMaxListeners(0, stop.signal)
  const pass = (): void => stop.abort(trial.signal.reason)
  trial.signal.addEventListener("abort", pass)
  const barrierOf = ({ mount }: Member): string => `${mount.sandbox.home}/start-${metric}`
  const arrivals: Promise<unknown>[] = []

  const work = crew.map(async (member, index): Promise<Share | null> => {
    let arrive = (): void => undefined
    const arrival = new Promise<void>((resolve) => {
      arrive = resolve
    })
    const limit = 2 * member.mount.sandbox.stepLimitS
    const fail = (error: unknown): null => {
      stop.abort(blame(index, crew.length, error))
      return null
    }
    arrivals.push(within(limit, "reach the barrier", () => arrival, stop.signal).catch(fail))
    return trial
      .bench(column, member.mount, metric === "read" ? "read" : "write", {
        options: { only: [metric], runs: 1 },
        folder: folderOf(index),
        barrier: barrierOf(member),
        signal: stop.signal,
        onEvent: (event) => ("progress" in event && event.progress.phase === "ready" ? arrive() : undefined),
      })
      .then((result) => shareOf(metric, result, member, column))
      .catch(fail)
  })

  await Promise.all(arrivals)
  const startAt = Date.now() + MARGIN_MS + 2 * crew.reduce((slowest, { tripMs }) => Math.max(slowest, tripMs), 0)
  const release = (member: Member, index: number): Promise<unknown> =>
    member.mount.sandbox
      .must("open the barrier", sh`echo ${Math.round(startAt + member.offsetMs)} > ${barrierOf(member)}`, {
        signal: stop.signal,
      })
      .catch((error: unknown) => stop.abort(blame(index, crew.length, error)))
  await Promise.all(crew.map(release))
  const shares = await Promise.all(work)
  trial.signal.removeEventListener("abort", pass)
  trial.signal.throwIfAborted()
  stop.signal.throwIfAborted()
  return shares as Share[]
}
