import type { Measurement, OkMeasurement, Warning } from "../../result/measurement-schema"
import type { MetricId } from "../../result/metrics"

/** The warnings of `run`, some of which other trials use too. Each has a row in docs/reading-results.md. */
export const trialWarnings = {
  oneMachine: (metric: MetricId): Warning => ({
    code: "one-machine",
    message: `The sandboxes share one machine, so ${metric} is not ${metric === "visibility" ? "remote" : "as cold as on a new machine"}: they may share the kernel, a client or the drive. Use two ssh hosts, two nodes or a vendor.`,
  }),
  separateMachines: (): Warning => ({
    code: "separate-machines",
    message:
      "The stores could not be mounted in one sandbox, as when they are in different zones. They were measured on different machines, so the figures also compare those.",
  }),
  imagePulled: (metric: MetricId): Warning => ({
    code: "image-pulled",
    message: `A sample of ${metric} includes the pull of the sandbox's image. Run again, now that the machine has the image.`,
  }),
  oneMount: (): Warning => ({
    code: "one-mount",
    message:
      "Both sandboxes used one mount of one kernel, so the result shows nothing about two machines. Use a store file that mounts a client in each sandbox, or two ssh hosts.",
  }),
  sameSandbox: (how: string): Warning => ({
    code: "same-sandbox",
    message: `This store exists only in its sandbox, so the sandbox that wrote the data also read it, ${how}. Do not rank this against a read from a new sandbox.`,
  }),
  notSettled: (seconds: number): Warning => ({
    code: "not-settled",
    message: `The disks or the network were still busy ${seconds} s after a turn, so one store's background work may slow the next store. Raise --settle, or stop other work.`,
  }),
  notInstalled: (reason: string): Warning => ({
    code: "not-installed",
    message: `${reason} Choose an image that has the program, with --image.`,
  }),
  noDelete: (runId: string): Warning => ({
    code: "no-delete",
    message: `This store has a create step and no delete step, so the stores that it created (archil-bench-${runId}-store-N) remain. Remove them yourself, and add a delete step.`,
  }),
  noVolumes: (reason: string): Warning => ({
    code: "no-volumes",
    message: `The sandbox's own disk was measured, as no store was named and the account has no volumes. ${reason}`,
  }),
  paused: (what: string): Warning => ({
    code: "paused",
    message: `archil-bench was paused (stopped, suspended or short of CPU) during a sample of ${what}. That sample was discarded.`,
  }),
  clockCorrected: (offsetMs: number, uncertaintyMs: number): Warning => ({
    code: "clock-corrected",
    message: `The watcher's clock is ${Math.round(offsetMs)} ms from the writer's. The lags are corrected to within ${Math.ceil(uncertaintyMs)} ms; the raw lags are in rounds.`,
  }),
}

/** `retries` counts the repeats in each sample. Their delays are part of the figure, so the figure gets a warning. */
export function withRetries(
  measurement: OkMeasurement,
  retries: number[],
  repeated = "a call that was repeated or throttled",
): OkMeasurement {
  if (retries.every((count) => count === 0)) return measurement
  const message = `A sample includes ${repeated}; \`retries\` says which. Run again for a clean sample.`
  return { ...measurement, retries, warnings: [...measurement.warnings, { code: "retried", message }] }
}

/** That warning advises reading from a new sandbox, which a trial already does. */
export function withoutSameMachine(measurement: Measurement): Measurement {
  return { ...measurement, warnings: measurement.warnings.filter(({ code }) => code !== "same-machine") }
}
