/** Small reads at random offsets, which the page cache must not answer. */
import { errnoName } from "../../result/errno"
import { Failure } from "../../result/failure"
import { type BlockFiles, cachedShare, measureRandomRun, rampOf, writeBlockFiles } from "./io/block-files"
import { measureIo, requireIoLoops } from "./io/runs"
import { COLD_SHARE, cacheState } from "./sampling/cache-state"
import { Direct } from "./sampling/direct"
import { pollTask } from "./sampling/poll-task"
import { newSeed } from "./sampling/seed"
import type { Session } from "./sampling/session"

/** The engine's parameters for `--depth`, and the measurement's words for them. */
async function inFlight(
  session: Session,
  { workers }: BlockFiles,
): Promise<{ workers: BlockFiles["workers"]; depth: number; sharers: number; how?: string }> {
  const { depth } = session.settings
  if (depth === 1) return { workers, depth, sharers: 1 }
  const errno = await pollTask(session, session.engine.start({ kind: "ring_check", depth }))
  if (errno === 0) return { workers, depth, sharers: 1, how: "by io_uring" }
  const how = `by threads, as io_uring gave ${errnoName(errno)}`
  return { workers: workers.flatMap((worker) => Array(depth).fill(worker)), depth: 1, sharers: depth, how }
}

export async function workload(session: Session): Promise<void> {
  const { engine, runId, settings, work } = session
  requireIoLoops(session)
  const earlier = work.ownedPaths()
  const files = await writeBlockFiles(session, "rand_read")
  const io = new Direct(session, "rand_read", !settings.buffered)
  const { how, ...readers } = await inFlight(session, files)
  await measureIo(session, "rand_read", { io, earlier }, async ({ direct, durationNs, sampler, time }) => {
    const job = { kind: "random_read", ...files, ...readers, direct, durationNs, rampNs: rampOf(durationNs) } as const
    const [share, workers] = await sampler.take(async () => {
      const before = await cachedShare(session, files, !settings.keep_cache)
      return async () => [before, await time(() => engine.start({ ...job, order: newSeed(runId) }))] as const
    })
    if (direct && share !== null && ((await cachedShare(session, files, false)) ?? 0) > share + COLD_SHARE) {
      throw new Failure({
        code: "DIRECT_REFUSED",
        message: "the store accepts the flag and still fills the page cache",
      })
    }
    const measurement = { ...measureRandomRun("rand_read", files, workers), depth: settings.depth, ...(how && { how }) }
    const cache = cacheState(session, [share])
    return { ...measurement, ...cache, warnings: [...measurement.warnings, ...cache.warnings] }
  })
}
