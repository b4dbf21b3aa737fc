/** The one interface of the native engine and the portable one. Every time is in nanoseconds of a monotonic clock. */
import type { Job, Outputs } from "./loops"
import type { StartTrace } from "./tracer"

export { SMALL_FILE_BYTES } from "../../result/metrics"
export { CHUNK_BYTES, SEED_BYTES } from "./arguments"
export type * from "./loops"
export { CREATE_COLUMNS } from "./loops"

/**
 * `code` is an errno name or one of these:
 * - `CANCELLED`
 * - `COMMIT_FAILED`: `detail` has the exit code or the signal.
 * - `DIRECT_REFUSED`: O_DIRECT was refused at open or at the first transfer. `detail` has the errno name.
 * - `DATA_MISMATCH`: a block is not what was written. `detail` has its offset.
 * - `UNSUPPORTED`: this engine lacks the loop. `detail` has the reason.
 * - `ENGINE_FAILED`: the engine failed, not the store.
 */
export interface Fault {
  code: string
  syscall: string
  path: string
  detail: string
}

export interface Status<Output> {
  /** Progress in the loop's own unit, such as files or bytes, summed over all workers. */
  done: number
  /** The current call that has run longest, over all workers. The commit command is the call `commit`. */
  call: { syscall: string; path: string; ns: number } | null
  /** The samples added since the last poll, row after row. The loop defines the columns. None follow `end`. */
  samples: Float64Array
  /** Set once every worker has stopped. A fault in one worker cancels the others. */
  end: { output: Output } | { fault: Fault } | null
}

/** A running job. Its workers start together, each on its own thread. No method blocks, whatever the store does. */
export interface Task<Output> {
  poll(): Status<Output>
  /** Resolves after `ms`. The native engine resolves it sooner if the job ends meanwhile. */
  wait(ms: number): Promise<void>
  cancel(): void
}

export interface Engine {
  name: "native" | "js"
  /** The data generator: `avx2`, `neon`, `portable` or `aes-ctr`. */
  generator: string
  start<J extends Job>(job: J): Task<Outputs[J["kind"]]>
  /**
   * Fills `target` (at most one chunk) with the start of chunk `index` of a seed's stream. Chunk 0 begins with the
   * seed itself. The two engines have different streams.
   */
  fill(seed: Uint8Array, index: number, target: Uint8Array): void
  /** Returns the cost of one reading of the clock. */
  clockCostNs(): number
  /** How often this process has used fsync because a file system on macOS refused F_FULLFSYNC. */
  plainFsyncs?(): number
  /** While it is on, this process becomes the parent of its descendants' orphans, and must `reap` those that end. */
  adoptOrphans?(on: boolean): void
  reap?(pid: number): void
  /** Only on Linux. It needs a process of its own, which lib/directory/trace/ starts. */
  trace?: StartTrace
}
