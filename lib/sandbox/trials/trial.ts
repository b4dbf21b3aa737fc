import { sumBy } from "es-toolkit"
import type { Progress } from "../../directory/options"
import type { TrialSettings } from "../../options/settings"
import type { Settings } from "../../result/directory-schema"
import type { Warning } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"
import type { SandboxResult } from "../../result/sandbox-schema"
import type { Provider } from "../core/provider"
import type { SandboxManager } from "../core/sandbox-manager"
import type { Store } from "../core/store"
import type { StoreRecorder } from "./store-recorder"

/** A trial's input, before anything is created. */
export interface Setup {
  provider: Provider
  stores: Store[]
  settings: TrialSettings
  /** The user named no store. */
  storesAreDefault?: boolean
}

/** What `--dry-run` shows. `bytes_written` is an estimate. */
export interface Plan {
  sandboxes: number
  stores: number
  bytes_written: number
  steps: string[]
}

export function sumPlans(parts: Partial<Plan>[]): Plan {
  return {
    sandboxes: sumBy(parts, (part) => part.sandboxes ?? 0),
    stores: sumBy(parts, (part) => part.stores ?? 0),
    bytes_written: sumBy(parts, (part) => part.bytes_written ?? 0),
    steps: parts.flatMap((part) => part.steps ?? []),
  }
}

/** A running trial. Every resource created through `manager` is removed, however the trial ends. */
export interface Trial extends Setup {
  runId: string
  /** The settings that a turn changes, as the user asked for them. */
  asked: Pick<Settings, "runs" | "batches" | "only" | "stall_timeout_s">
  manager: SandboxManager
  recorders: StoreRecorder[]
  /** Its reason is a Failure. */
  signal: AbortSignal
  /** The parts of the result that belong to no store. */
  parts: Pick<SandboxResult, "persistence" | "explanation">
  progress(progress: Progress): void
  /** Reports a phase that also gets a line when stderr is not a terminal. */
  announce(phase: string): void
  /** Passes on what a commit command or a traced command printed. */
  output(text: string): void
  warn(warning: Warning): void
  /** Records a failure that no row shows, so that the command exits 1. The trial continues. */
  fault(error: unknown): void
  /** Passes the result so far to `--out`. Recording a row does this too. */
  save(): void
}

/** Without its counts, a step gets no line of its own in a log. The candidates' steps would flood it. */
export function withQuietSteps(trial: Trial): Trial {
  return { ...trial, progress: ({ phase, metric, timing }) => trial.progress({ phase, metric, timing }) }
}

/** One sandbox command. */
export interface TrialKind {
  command: Exclude<SandboxResult["command"], "teardown" | "choose" | "explain">
  /** The rows that the trial fills in each store's `measurements`. */
  metrics: readonly MetricId[]
  /** Replaces the provider's default when the user names no store. */
  defaultStores?(provider: Provider): string[]
  /** The trial's own settings, for the result. */
  describe(settings: TrialSettings): Record<string, unknown>
  /** Throws a UsageError if the trial cannot be done. */
  plan(setup: Setup): Plan
  run(trial: Trial): Promise<void>
}
