import { Failure, hasCode } from "../../../result/failure"
import { endOfOutput, runOnStore, withRowTimeout } from "../sampling/programs"
import type { Session } from "../sampling/session"

/** Writes the page cache back to the store, so that no later run pays for these writes. Returns the seconds taken. */
export function flush(session: Session): Promise<number> {
  return withRowTimeout(session, "flushing the store", async (limited) => {
    const exit = await runOnStore(limited, "the flush", ["sync", "-f", session.work.path], {})
    await session.mount.check()
    if (exit.code === 0) return exit.seconds
    throw new Failure({ code: "FLUSH_FAILED", message: `The store could not be flushed. ${endOfOutput(exit)}` })
  })
}

/** `syncfs` reports a write error once, however old it is and whichever program had it. Only one that repeats counts. */
export async function flushEarlierWrites(session: Session): Promise<void> {
  await flush(session).catch((error: unknown) =>
    hasCode(error, "FLUSH_FAILED") ? flush(session) : Promise.reject(error),
  )
}
