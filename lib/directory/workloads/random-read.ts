/** Small reads at random offsets, which the page cache must not answer. */
import { Failure } from "../../result/failure"
import { cachedShare, measureRandomRun, rampOf, writeBlockFiles } from "./io/block-files"
import { depthWarnings, inFlight } from "./io/depth"
import { measureIo, requireIoLoops } from "./io/runs"
import { COLD_SHARE, cacheState } from "./sampling/cache-state"
import { Direct } from "./sampling/direct"
import { newSeed } from "./sampling/seed"
import type { Session } from "./sampling/session"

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
    return {
      ...measurement,
      ...cache,
      warnings: [...measurement.warnings, ...cache.warnings, ...depthWarnings(session, measurement)],
    }
  })
}
