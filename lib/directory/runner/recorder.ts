import { savedSettings } from "../../options/settings"
import type { DirectoryResult, Outcome } from "../../result/directory-schema"
import { Failure, failed, isFinding } from "../../result/failure"
import type { Measurements, Warning } from "../../result/measurement-schema"
import { METHOD, SCHEMA } from "../../result/metrics"
import { referenceKeys } from "../../result/reference-keys"
import { distinct, warnings } from "../../result/warnings"
import type { Progress } from "../options"
import { locate } from "../target/describe"
import type { Facts } from "../workloads/sampling/session"
import type { Event, Request } from "./protocol"

const OUTCOMES: Partial<Record<Failure["status"], Outcome>> = { stalled: "stalled", interrupted: "interrupted" }

/** Builds the result from the child's events, so that there is a result however the child ends. */
export class Recorder {
  progress: Progress = { phase: "setting up" }
  owned: string[] = []
  /** The identity of the mount that `owned` is on. */
  mount = ""
  private foreignMounts: string[] = []
  private facts: Facts = {}
  private readonly warnings: Warning[] = []
  private readonly measurements: Measurements = {}
  private readonly startedAt = new Date()
  private begun = false

  constructor(
    private readonly request: Request,
    private readonly dirAsGiven: string,
  ) {}

  record(event: Event): void {
    if (event.type === "progress") {
      this.progress = event.progress
      this.begun ||= event.progress.metric !== undefined
    } else if (event.type === "facts") {
      this.facts = { ...this.facts, ...event.facts, settings: { ...this.facts.settings, ...event.facts.settings } }
    } else if (event.type === "warning") this.warnings.push(event.warning)
    else if (event.type === "measurement") this.measurements[event.metric] = event.measurement
    else if (event.type === "owned") [this.owned, this.foreignMounts] = [event.paths, event.mounts]
    else if (event.type === "mount") this.mount = event.identity
  }

  /** The warnings about the run as a whole, which hold for each of its measurements too. */
  generalWarnings(): Warning[] {
    return distinct([
      ...this.warnings,
      ...(this.owned.length > 0 ? [warnings.leftovers(this.owned, this.foreignMounts)] : []),
    ])
  }

  result(runFailure: Failure | null): DirectoryResult {
    const { mode, dir, runId, environment } = this.request
    const { npm = null, settings: effective, engine = null, harness = null, target, ...rest } = this.facts
    const settings = {
      ...savedSettings(this.request.settings),
      ...(mode === "read" && { size_bytes: null }),
      ...effective,
    }
    const measurements = this.allMeasurements(runFailure)
    const all = Object.values(measurements)
    const fault = all.flatMap((one) => (one.status === "ok" || isFinding(one) ? [] : [one.error]))[0]
    const error = runFailure?.detail ?? fault
    return {
      dir: this.dirAsGiven,
      mode,
      node: process.version,
      ...referenceKeys(measurements, settings),
      ...rest,
      schema: SCHEMA,
      method: METHOD,
      run_id: runId,
      started_at: this.startedAt.toISOString(),
      ended_at: new Date().toISOString(),
      outcome: (runFailure && OUTCOMES[runFailure.status]) ?? (error ? "failed" : "completed"),
      ...(error && { error }),
      engine,
      settings,
      target: target ?? locate(dir, false),
      environment: { ...environment, npm },
      harness,
      measurements,
      left_behind: [...new Set([...this.owned, ...this.foreignMounts])],
      warnings: distinct([...this.generalWarnings(), ...all.flatMap((one) => one.warnings)]),
    }
  }

  /** Every requested metric gets an entry. The one that was running gets the error that ended the run, and later ones NOT_RUN. */
  private allMeasurements(runFailure: Failure | null): Measurements {
    const missing = this.request.settings.only.filter((metric) => !this.measurements[metric])
    const running = missing.find((metric) => metric === this.progress.metric) ?? missing[0]
    const notRun = new Failure({ code: "NOT_RUN", message: "The run ended before this was measured." }, "interrupted")
    return Object.fromEntries(
      this.request.settings.only.map((metric) => {
        const cause = runFailure && (metric === running || !this.begun) ? runFailure : notRun
        return [metric, this.measurements[metric] ?? failed(metric, cause)]
      }),
    )
  }
}
