import type { Warning } from "./measurement-schema"
import { METRICS, type MetricId } from "./metrics"
import { formatBytes, formatNumber } from "./units"

/** Every warning of a directory result. Each says what it means and what to do, and is in docs/reading-results.md. */
export const warnings = {
  createdDir: (dir: string, mount: string): Warning => ({
    code: "created-dir",
    message: `${dir} did not exist and was created on ${mount}. If a store should be mounted there, mount it and run again.`,
  }),
  notAMount: (dir: string): Warning => ({
    code: "not-a-mount",
    message: `${dir} looks like a mount point, but nothing is mounted there. If a store should be mounted there, mount it and run again.`,
  }),
  memoryBacked: (type: string): Warning => ({
    code: "memory-backed",
    message: `The target is ${type}, which is memory: fsync does nothing and no read is cold. Name a directory on the store to measure storage.`,
  }),
  throwawayOverlay: (): Warning => ({
    code: "throwaway-overlay",
    message:
      "The target is an overlay, such as a container's own layer, which is deleted with the container. Name a directory on a volume to measure persistent storage.",
  }),
  fsyncIgnored: (option: string): Warning => ({
    code: "fsync-ignored",
    message: `The target is mounted with ${option}, so fsync does not make data durable and the create and write figures leave out that cost. Compare them only with such mounts, or mount without that option.`,
  }),
  plainFsync: (): Warning => ({
    code: "plain-fsync",
    message:
      "The file system refused F_FULLFSYNC, so fsync was used, which on macOS does not flush the drive's cache. Compare the figure only with others that have this warning.",
  }),
  paused: (metric: MetricId): Warning => ({
    code: "paused",
    message: `archil-bench was paused (stopped, suspended or short of CPU) during a sample of ${metric}. That sample was discarded.`,
  }),
  dataGeneration: (): Warning => ({
    code: "data-generation",
    message:
      "There was no spare CPU to generate the data, so the write's time includes that work (calls_ms.data) and the store may be faster. Use fewer --jobs, or two CPUs for each job.",
  }),
  deleteResumed: (): Warning => ({
    code: "delete-resumed",
    message:
      "This Node's fs.rmSync stopped at a folder that had vanished by itself, as on an object store. The rest was deleted file by file, inside the timing. Use Node 22 or earlier to time fs.rmSync alone.",
  }),
  lowSpace: (needed: number, free: number): Warning => ({
    code: "low-space",
    message: `The run needs about ${formatBytes(needed)} and the store reports ${formatBytes(free)} free. The run continues, because some stores report a false figure. Free space or lower --size.`,
  }),
  nonstandardSize: (bytes: number): Warning => ({
    code: "nonstandard-size",
    message: `The file is ${formatBytes(bytes)}, not the method's 1 GiB, whatever the keys are called. Compare it only with results of the same --size.`,
  }),
  jsEngine: (reason: string): Warning => ({
    code: "js-engine",
    message: `The portable engine ran, because ${reason}. It adds microseconds to each call, caps fast writes and cannot check the page cache. Use --engine native to make this an error.`,
  }),
  directUnsupported: (metric: MetricId, reason: string): Warning => ({
    code: "direct-unsupported",
    message: `O_DIRECT is not available here (${reason}), so the ${metric} ran buffered. Compare it with buffered results.`,
  }),
  cachedRead: (share: number, kept: boolean): Warning => ({
    code: "cached-read",
    message: `${Math.round(share * 100)}% of the data was in the page cache, so this is not a cold read. ${kept ? "Leave out --keep-cache" : "It could not be evicted: read from a new sandbox"} for a cold one.`,
  }),
  cacheUnknown: (reason: string): Warning => ({
    code: "cache-unknown",
    message: `Whether the data was cached is unknown: ${reason}. Read from a machine that has never opened it to be sure of a cold read.`,
  }),
  sameMachine: (): Warning => ({
    code: "same-machine",
    message:
      "This machine wrote the file, so a cache in the store's client, the host or the drive may have served it. Read from a new sandbox for the method's cold read.",
  }),
  unstable: (metric: MetricId, low: number, high: number, whole: boolean): Warning => ({
    code: "unstable",
    message: `${metric} varied from ${formatNumber(low)} to ${formatNumber(high)} ${METRICS[metric].unit}${whole ? "" : " (p10 to p90)"}. Stop other work on the machine and the store, or take more samples.`,
  }),
  callStalled: (metric: MetricId, call: string, ms: number): Warning => ({
    code: "call-stalled",
    message: `In ${metric}, one ${call} took ${formatNumber(ms)} ms, far longer than the rest, which a median hides. Run again to see whether the store pauses regularly.`,
  }),
  depthNotReached: (depth: number, reached: number): Warning => ({
    code: "depth-not-reached",
    message: `Of the ${depth} reads that --depth allows, a job had ${formatNumber(reached)} in flight on average, so the figures are those of that depth. The store answered as fast as reads could be submitted, or the run was too short. Raise --jobs, --size or --duration.`,
  }),
  burst: (metric: MetricId, before: number, after: number, bytes: number): Warning => ({
    code: "burst",
    message: `In ${metric}, the rate fell from ${formatNumber(before)} to ${formatNumber(after)} MB/s after ${formatBytes(bytes)} and stayed there, so the figure blends two rates. A cache or a burst allowance may have run out: --only sustained_write measures the rate that lasts.`,
  }),
  notSteady: (): Warning => ({
    code: "not-steady",
    message:
      "The rate of sustained_write did not settle, so its figure is the mean of the last part of the run. Raise --duration, or stop other work on the store.",
  }),
  markerPredatesWatch: (): Warning => ({
    code: "marker-predates-watch",
    message:
      "The marker was there before watch began, so the figure is its age and not a lag. Start watch first, with a name not used before.",
  }),
  concurrentRun: (runId: string): Warning => ({
    code: "concurrent-run",
    message: `Run ${runId}, on another machine, is using this directory or was killed in it. Give each run its own directory; if that one is over, run clean.`,
  }),
  noLock: (reason: string): Warning => ({
    code: "no-lock",
    message: `The temporary folder is unusable, so a second run on this directory might not be refused. ${reason} Set TMPDIR to a folder that you can write.`,
  }),
  npmVariant: (): Warning => ({
    code: "npm-variant",
    message: "npm ran with --no-bin-links, which differs from the method's work. Compare it only with that variant.",
  }),
  cpuBound: (): Warning => ({
    code: "cpu-bound",
    message:
      "The command's CPU time (cpu_s) is at least 90% of its wall time, so a faster store may not make it faster. Compare it only with results from the same kind of machine.",
  }),
  stoppedProcesses: (names: string[], command = "command"): Warning => ({
    code: "stopped-processes",
    message: `The ${command} ended while ${names.join(", ")} still ran in the background. Those processes were killed, and the figure leaves out the rest of their work. To include it, end the command with wait.`,
  }),
  workspaceMetadata: (modes: number, times: number): Warning => ({
    code: "workspace-metadata",
    message: `In the copy of the workspace, the store changed the mode of ${modes} files and the time of ${times}. A command that depends on those, as make does, may do other work here.`,
  }),
  workspacePaths: (names: string[]): Warning => ({
    code: "workspace-paths",
    message: `The workspace's own path is in ${names.slice(0, 3).join(", ")}${names.length > 3 ? ` and ${names.length - 3} more` : ""}. The copy has its own path there, so git may list them as changed.`,
  }),
  workspaceSkipped: (count: number): Warning => ({
    code: "workspace-skipped",
    message: `The copy of the workspace leaves out its sockets, FIFOs and devices, of which there are ${count}.`,
  }),
  leftovers: (paths: string[], foreignMounts: string[] = []): Warning => ({
    code: "leftovers",
    message: `Left behind: ${paths.join(", ")}. ${
      foreignMounts.length > 0
        ? `Unmount ${foreignMounts.join(", ")}, and then run clean on the directory.`
        : "Run clean on the directory once the store answers."
    }`,
  }),
}

/** Keeps one warning for each message. */
export function distinct(list: Warning[]): Warning[] {
  return [...new Map(list.map((warning) => [warning.message, warning])).values()]
}

/** Keeps the first warning of each code. */
export function oneOfEachCode(list: Warning[]): Warning[] {
  return list.filter(({ code }, index) => list.findIndex((other) => other.code === code) === index)
}
