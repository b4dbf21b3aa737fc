import { resolve } from "node:path"
import { parseScope } from "../options/settings"
import { unlessAborted } from "../process/abort"
import { UsageError } from "../result/failure"
import type { Measurement } from "../result/measurement-schema"
import type { MetricId } from "../result/metrics"
import { checkOptions, measureRow } from "./calls"
import type { Options } from "./options"
import { parseSettings } from "./runner/modes"
import { checkDirectory, type Shared, supervise } from "./runner/supervisor"
import { readEnvironment } from "./target/environment"

/** Many calls on one directory, in one supervised child. */
export interface Session {
  /** As `measure`. The options are added to those of the session. Calls that overlap run one after the other. */
  measure(id: MetricId, options?: Options): Promise<Measurement>
  /** Waits for the calls that were made, and ends the child. */
  close(): Promise<void>
}

/** Starts the child and records the directory's mount. It writes nothing, and leaves a fault of the store to the calls. */
export async function openSession(dir: string, options?: Options): Promise<Session> {
  const path = resolve(checkDirectory(dir))
  const defaults = { ...checkOptions(options) }
  const { signal, onProgress, onOutput, ...flags } = defaults
  // This checks `depth`, which the settings below leave out.
  parseScope("directory", { depth: flags.depth })
  const settings = {
    ...parseSettings("write", { ...flags, prepare: undefined, workspace: undefined, depth: undefined }),
    only: [],
    commit: null,
  }
  const shared: Shared = { environment: readEnvironment() }
  await supervise({ dir: path, mode: "write", settings, signal, shared })
  signal?.throwIfAborted()

  let queue: Promise<unknown> = Promise.resolve()
  let isClosed = false
  return {
    async measure(id, own) {
      if (isClosed) throw new UsageError("the session is closed")
      const given = Object.entries(checkOptions(own)).filter(([, value]) => value !== undefined)
      // A session's `depth` is for its `rand_read` alone.
      const depth = id === "rand_read" ? defaults.depth : undefined
      const merged: Options = { ...defaults, depth, ...Object.fromEntries(given) }
      const earlier = queue
      const call = unlessAborted(merged.signal, earlier).then(() => measureRow(id, path, merged, shared))
      queue = Promise.allSettled([earlier, call]).then(() => undefined)
      return call
    },
    async close() {
      isClosed = true
      await queue
      shared.child?.release()
      shared.child = undefined
    },
  }
}
