/** The files of the random rows, and the measurement of one run on them. */
import { join } from "node:path"
import { chunk, sumBy } from "es-toolkit"
import { latencyOf } from "../../../result/latency"
import type { OkMeasurement } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import { succeeded } from "../../../result/statistics"
import { warnings } from "../../../result/warnings"
import type { RandomRun, WorkerInput } from "../../engine/engine"
import { commit, pollTask } from "../sampling/poll-task"
import { checkSize, eventually } from "../sampling/read-back"
import { newSeed } from "../sampling/seed"
import type { Session } from "../sampling/session"
import { isOutlier, wallSeconds } from "../sequential/throughput"

const LONGEST_RAMP_NS = 5e8

/** One file for each job. */
export interface BlockFiles {
  workers: WorkerInput[]
  blockBytes: number
  blocks: number
}

export function rampOf(durationNs: number): number {
  return Math.min(LONGEST_RAMP_NS, Math.floor(durationNs / 10))
}

export async function writeBlockFiles(session: Session, metric: MetricId): Promise<BlockFiles> {
  const { engine, report, runId, settings, work } = session
  const { block_bytes: blockBytes, jobs, size_bytes } = settings
  const folder = await work.scratch(metric)
  const workers = Array.from({ length: jobs }, (_, job) => ({ path: join(folder, `f${job}`), seed: newSeed(runId) }))
  const files = { workers, blockBytes, blocks: Math.floor(size_bytes / blockBytes) }
  const size = files.blocks * blockBytes
  report.phase({ phase: "writing the file, untimed", metric, total: size * jobs, unit: "bytes" })
  await pollTask(session, engine.start({ kind: "blocks", ...files }))
  await commit(session)
  for (const { path } of workers) await eventually(session, () => checkSize(session, path, size))
  return files
}

/** Returns the share of the files that is in the page cache, or null if that is unknown. */
export async function cachedShare(session: Session, { workers }: BlockFiles, evict: boolean): Promise<number | null> {
  const files = workers.map(({ path }) => path)
  return (await pollTask(session, session.engine.start({ kind: "cache", files, evict }))).resident
}

/** Each job may have had several threads, which follow one another in `workers`. */
export function measureRandomRun(
  metric: MetricId,
  { blockBytes, workers: jobs }: BlockFiles,
  workers: RandomRun[],
): OkMeasurement {
  const operations = sumBy(workers, (worker) => worker.operations)
  const seconds = wallSeconds(workers)
  const rates = chunk(workers, workers.length / jobs.length).map(
    (own) => sumBy(own, (one) => one.operations) / wallSeconds(own),
  )
  const latencies = latencyOf(
    workers.map(({ histogram, slowestNs }) => ({
      histogram: histogram.map(([ns, count]) => [ns / 1e6, count]),
      latency_ms: { max: slowestNs / 1e6 },
    })),
  )
  const { max, p50 } = latencies.latency_ms
  return {
    ...succeeded(metric, [operations / seconds]),
    ...latencies,
    block_bytes: blockBytes,
    operations: [operations],
    seconds: [seconds],
    ...(jobs.length > 1 && { workers: { slowest: Math.min(...rates), fastest: Math.max(...rates), unit: "IOPS" } }),
    warnings: isOutlier(max, p50) ? [warnings.callStalled(metric, "operation", max)] : [],
  }
}
