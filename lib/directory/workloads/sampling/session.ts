import type { DirectorySettings } from "../../../options/settings"
import type { PauseWatch } from "../../../process/pauses"
import type { DirectoryResult, Environment, Settings, Target } from "../../../result/directory-schema"
import type { Failure } from "../../../result/failure"
import type { Measurement, Warning } from "../../../result/measurement-schema"
import type { MetricId } from "../../../result/metrics"
import type { Committing, Engine } from "../../engine/engine"
import type { Progress } from "../../options"
import type { Files } from "../../target/files"
import type { MountGuard } from "../../target/mount-guard"
import type { WorkFolder } from "../../target/work-folder"

/** The parts of a result that are not measurements. */
export type Facts = Partial<
  Pick<
    DirectoryResult,
    | "engine"
    | "target"
    | "harness"
    | "capabilities"
    | "removed"
    | "kept"
    | "written_at_ms"
    | "timed_until_ms"
    | "fill_s"
  >
> & { npm?: string | null; settings?: Partial<Settings> }

export interface Reporter {
  phase(progress: Progress): void
  advance(done: number): void
  timing(on: boolean): void
  /** Passes on what a command printed. */
  print(text: string): void
  facts(facts: Facts): void
  warn(warning: Warning): void
  measured(metric: MetricId, measurement: Measurement): void
  /** A process group outside the child's own, which must not outlive the run. */
  group(pid: number, alive: boolean): void
}

/** What a workload works with. */
export interface Session {
  /** Absolute. */
  dir: string
  runId: string
  /** As requested. `report.facts` records a setting that did not take effect. */
  settings: DirectorySettings
  environment: Environment
  target: Target
  engine: Engine
  files: Files
  work: WorkFolder
  mount: MountGuard
  report: Reporter
  committing: Committing
  /** Watches for pauses of this process during the whole run. */
  pauses: PauseWatch
  /** Under `load`: the start of the names of the files through which the controller synchronises the sandboxes. */
  barrier?: string
  /** Aborts with a Failure as its reason. */
  signal: AbortSignal
  /** Ends the whole run, after clean-up. */
  abort(reason: Failure): void
}

/**
 * What a file in workloads/ exports as `workload`. It reports a measurement for each of `rows`, or throws the
 * failure that holds for those still missing.
 */
export type Workload = (session: Session, rows: MetricId[]) => Promise<void>
