/** The tracer is a process of its own. It and its caller exchange one JSON value a line. */
import type { ErrorDetail } from "../../result/measurement-schema"
import type { TraceParameters, TracerReport } from "../engine/tracer"

/** Makes the child's script the tracer. */
export const TRACER_ARGUMENT = "--archil-bench-tracer"
export const TRACER_FD = 4

export interface Trace extends TracerReport {
  /** The file system type of each mount point in `totals.mounts`. */
  types: Record<string, string>
  /** Whether the store is the file system of the temporary folder, so that there is no other local disk. */
  isOwnDisk: boolean
}

export type TracerRequest =
  { type: "start"; parameters: TraceParameters } | { type: "signal"; signal: NodeJS.Signals } | { type: "report" }

/** One follows each request for a report, and the end of the command. */
export type TracerReply = { trace: Trace } | { error: ErrorDetail }
