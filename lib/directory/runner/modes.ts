import { parseRows } from "../../options/rows"
import { commandDigests, type DirectorySettings, parseDirectorySettings, type RawOptions } from "../../options/settings"
import { formatValue } from "../../options/values"
import type { Mode } from "../../result/directory-schema"
import { UsageError } from "../../result/failure"
import { type MetricId, metricsIn } from "../../result/metrics"
import { isReserved } from "../target/names"

interface ModeDefinition {
  /** The rows that it measures, in place of `--only`. */
  metrics?: MetricId[]
  /** Its file in workloads/, in place of the files of its rows. */
  workload?: string
  /** Whether it creates files, where its rows do not say. */
  writes?: boolean
  /** Whether it takes a marker's name. Such a mode may run beside another run. */
  marker?: boolean
  /** Whether only a trial uses it. */
  internal?: boolean
  /** The mode that leaves the files which this one reads, if that is not `write`. */
  after?: Mode
}

export const MODES: Record<Mode, ModeDefinition> = {
  write: {},
  read: { metrics: ["read"] },
  mark: { metrics: [], workload: "mark", writes: true, marker: true },
  watch: { metrics: ["visibility"], marker: true },
  probe: { metrics: [], workload: "probe", writes: true },
  clean: { metrics: [], workload: "clean" },
  checkout: { metrics: [], workload: "checkout", writes: true, internal: true },
  resume: { metrics: ["agent_resume"], after: "checkout", internal: true },
  attach: { metrics: ["attach"], workload: "attach", internal: true },
  workspace: { metrics: [], workload: "workspace", writes: true, internal: true },
  prepare: { metrics: [], workload: "prepare", writes: true, internal: true },
}

/** The mode that measures a row. */
export function modeOf(row: MetricId): Mode {
  const modes = Object.keys(MODES) as Mode[]
  return modes.find((mode) => !MODES[mode].workload && MODES[mode].metrics?.includes(row)) ?? "write"
}

export function parseSettings(mode: Mode, options: RawOptions): DirectorySettings {
  // The other modes ignore --only, and accept the row of any mode in it.
  const choices = [...metricsIn("directory"), ...(mode === "write" ? [] : (MODES.watch.metrics ?? []))]
  const settings = parseDirectorySettings(options, parseRows("directory", options, choices))
  if (settings.cold) {
    throw new UsageError(
      "--cold needs a new mount for each run, which a plain directory cannot have. Describe the mount in a store file, and use: archil-bench run --store FILE.json --cold",
    )
  }
  return { ...settings, ...commandDigests(settings) }
}

function markerName(name: unknown): string {
  if (typeof name !== "string" || /^\.{0,2}$|[/\0]/.test(name) || Buffer.byteLength(name) > 255) {
    throw new UsageError(`a marker name is one file name, with no "/" and at most 255 bytes; got ${formatValue(name)}`)
  }
  if (isReserved(name.toLowerCase())) {
    throw new UsageError(`the marker name ${formatValue(name)} is one of the tool's own files`)
  }
  return name
}

/** Adds what the mode decides: its rows, and the marker's name. */
export function settingsInMode(mode: Mode, settings: DirectorySettings, name: unknown): DirectorySettings {
  const { metrics = settings.only, marker } = MODES[mode]
  return { ...settings, only: metrics, marker: marker ? markerName(name ?? "visible.txt") : undefined }
}
