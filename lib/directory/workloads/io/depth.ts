/** How `--depth` keeps reads in flight, and whether a run did. */
import { sumBy } from "es-toolkit"
import { errnoName } from "../../../result/errno"
import type { OkMeasurement, Warning } from "../../../result/measurement-schema"
import { warnings } from "../../../result/warnings"
import { pollTask } from "../sampling/poll-task"
import type { Session } from "../sampling/session"
import type { BlockFiles } from "./block-files"

/** FUSE's default `max_background`. A further submission blocks, so its wait would be in no read's latency. */
const FUSE_ASYNC_READS = 12

async function whyThreads(session: Session): Promise<string | null> {
  const { depth, jobs } = session.settings
  const errno = await pollTask(session, session.engine.start({ kind: "ring_check", depth }))
  if (errno !== 0) return `io_uring gave ${errnoName(errno)}`
  const isLimited = /^(fuse|virtiofs)/.test(session.target.fs_type ?? "") && depth * jobs > FUSE_ASYNC_READS
  return isLimited ? `FUSE limits io_uring to ${FUSE_ASYNC_READS} reads` : null
}

/** The engine's parameters for `--depth`, and the measurement's words for them. */
export async function inFlight(
  session: Session,
  { workers }: BlockFiles,
): Promise<{ workers: BlockFiles["workers"]; depth: number; sharers: number; how?: string }> {
  const { depth } = session.settings
  if (depth === 1) return { workers, depth, sharers: 1 }
  const reason = await whyThreads(session)
  if (reason === null) return { workers, depth, sharers: 1, how: "by io_uring" }
  const how = `by threads, as ${reason}`
  return { workers: workers.flatMap((worker) => Array(depth).fill(worker)), depth: 1, sharers: depth, how }
}

/** By Little's law, the mean number of reads in flight is the sum of their latencies over the run's time. */
export function depthWarnings({ settings }: Session, { histogram = [], seconds = [] }: OkMeasurement): Warning[] {
  const { depth, jobs } = settings
  const reached = sumBy(histogram, ([ms, count]) => ms * count) / sumBy(seconds, (one) => one * 1000) / jobs
  return depth > 1 && reached <= depth / 2 ? [warnings.depthNotReached(depth, reached)] : []
}
