import type { DirectorySettings } from "../../options/settings"
import type { Environment, Mode } from "../../result/directory-schema"
import type { ErrorDetail, FailedMeasurement, Measurement, Warning } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import type { Progress } from "../options"
import type { Facts } from "../workloads/sampling/session"

/** The supervisor and the child exchange one JSON value a line, over a socket of their own. */
export const CHANNEL_FD = 3

/** The child sends something at least this often while its event loop turns. */
export const HEARTBEAT_MS = 100

export interface Request {
  mode: Mode
  /** Absolute. */
  dir: string
  /** The user typed a bare word, which is a typo unless that directory exists. */
  mustExist: boolean
  /** As `Session.barrier`. */
  barrier?: string
  /** The `mountIdentity` that the target must have, where the caller has recorded it earlier. */
  mount?: string
  /** The birth time that the mount's root must have, as for `mount`. With null it is only reported. */
  born?: string | null
  /** The directory is a trial's own, and the trial removes it. */
  isTrial?: boolean
  /** Variables to add for the commands of this run. */
  env?: Record<string, string>
  /** After a good run the child waits for another request. */
  keepAlive?: boolean
  runId: string
  settings: DirectorySettings
  environment: Environment
}

export type Instruction =
  | { type: "start"; request: Request }
  | { type: "sweep"; dir: string; mount: string; paths: string[] }
  | { type: "cancel" }

export interface RunFailure {
  status: FailedMeasurement["status"]
  error: ErrorDetail
}

export type Event =
  | { type: "progress"; progress: Progress }
  | { type: "facts"; facts: Facts }
  | { type: "warning"; warning: Warning }
  | { type: "measurement"; metric: MetricId; measurement: Measurement }
  | { type: "mount"; identity: string; born?: string }
  | { type: "output"; text: string }
  | { type: "owned"; paths: string[]; mounts: string[] }
  | { type: "group"; pid: number; alive: boolean }
  | { type: "no-such-directory" }
  | { type: "end"; failure: RunFailure | null }
