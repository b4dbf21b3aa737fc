/** Describes the work that a measurement timed. Two figures are pooled or ranked only if their work is equal. */
import type { Settings } from "../../result/directory-schema"
import { type CommandKey, hiddenValuesOf } from "../../result/hidden-command"
import type { Measurement, Warning } from "../../result/measurement-schema"
import { counted, formatBytes, formatCount } from "../../result/units"
import type { RowMetric } from "./row-metric"
import type { Place, Work } from "./types"

/** The conditions under which a store was measured. */
export interface Context {
  method: number
  /** The command's own settings. */
  settings: Partial<Settings>
  /** The settings that took effect inside a sandbox. */
  storeSettings?: Partial<Settings>
  engine: Place["engine"]
  warnings: Warning[]
  distanceMs?: number
  /** The store's `details`. */
  details?: Record<string, string>
  inSandboxes: boolean
  runId?: string
}

/** The work of a run with no flags. */
export const DEFAULT_WORK = {
  jobs: "1 job",
  depth: "1 in flight",
  io: "buffered",
  cache: "cache not kept",
  npm: "standard npm ci",
  mount: "warm (one mount for all runs)",
} as const

export const REFERENCE_METHOD = "reference script"

/** The start of the aspects that hold an unknown row's settings. */
const SETTING = "settings."

/** The start of the aspects that stand for the hidden values of a command. */
export const HIDDEN_IN = "hidden in "

/** Whether a reader can assume this aspect, so that a report needs to state it only where columns differ. */
export function isAssumed(aspect: string, text: string): boolean {
  if (aspect === "method") return text !== REFERENCE_METHOD
  return aspect.startsWith(SETTING) || aspect.startsWith(HIDDEN_IN) || (DEFAULT_WORK as Work)[aspect] === text
}

/** Exact, because a rounded "64 MiB" would hide the difference between two sizes. */
export function sizeText(bytes: number): string {
  const power = Math.floor(Math.log2(Math.max(1, bytes)) / 10)
  return bytes % 1024 ** power === 0 ? formatBytes(bytes) : `${formatCount(bytes)} bytes`
}

export function hasWarning({ warnings }: { warnings: Warning[] }, code: string): boolean {
  return warnings.some((warning) => warning.code === code)
}

/** A row of several rounds may have `direct` from one round, and a warning that another round ran buffered. */
function ioMode(measurement: Measurement, settings: Partial<Settings>): string {
  const direct = (measurement.status === "ok" ? measurement.direct : undefined) ?? settings.direct
  if (!direct) return DEFAULT_WORK.io
  return hasWarning(measurement, "direct-unsupported") ? "O_DIRECT, some or all buffered" : "O_DIRECT"
}

/** This release cannot know which settings change an unknown row, so each setting is an aspect of its work. */
function allSettings({ settings, storeSettings = {} }: Context): Work {
  const work: Work = {}
  for (const [key, value] of Object.entries(settings)) work[SETTING + key] = `${key} ${JSON.stringify(value)}`
  for (const [key, value] of Object.entries(storeSettings)) {
    const text = `${key} ${JSON.stringify(value)}`
    if (text !== work[SETTING + key]) work[`${SETTING}store.${key}`] = `${text} in the sandbox`
  }
  return work
}

function commandWork(key: CommandKey, settings: Partial<Settings>, { runId }: Context): Work {
  const hidden = hiddenValuesOf(key, settings, runId)
  return { [key]: `--${key} ${JSON.stringify(settings[key])}`, ...(hidden && { [`${HIDDEN_IN}--${key}`]: hidden }) }
}

export function workOf(metric: RowMetric, measurement: Measurement, context: Context): Work {
  const work: Work = { method: `method ${context.method}` }
  if (metric.unknown) return { ...work, ...allSettings(context) }

  const settings = { ...context.settings, ...context.storeSettings }
  const ok = measurement.status === "ok" ? measurement : undefined
  const aspects = new Set(metric.comparableBy)
  const size = ok?.size_bytes ?? (aspects.has("size") ? settings.size_bytes : null)
  const jobs = settings.jobs ?? 1
  if (typeof size === "number") work.size = sizeText(size)
  if (aspects.has("jobs")) work.jobs = jobs === 1 ? DEFAULT_WORK.jobs : `${jobs} jobs`
  if (aspects.has("io") && (metric.engineLoop || settings.direct)) work.io = ioMode(measurement, settings)
  if (aspects.has("cache")) {
    work.cache = settings.keep_cache || ok?.cache === "resident" ? "cache kept" : DEFAULT_WORK.cache
    if (hasWarning(measurement, "same-sandbox")) work.reader = "read in the writer's sandbox"
  }
  if (aspects.has("npm")) {
    work.npm = `${measurement.variant ?? (settings.no_bin_links ? "no-bin-links" : "standard")} npm ci`
  }
  if (aspects.has("mount")) {
    const isCold = ok?.cache ? ok.cache === "cold" : settings.cold || !aspects.has("exec")
    const warm = aspects.has("exec") ? DEFAULT_WORK.mount : "warm (the directory stayed mounted)"
    work.mount = isCold ? "cold (a new sandbox and mount for each run)" : warm
    if (settings.workspace) {
      // `attach` then runs the user's command, and not git in the generated repository.
      aspects.add("exec").delete("files")
      const held = ok?.workspace
      work.workspace = held ? `a workspace of ${counted(held.files, "file")} (digest ${held.digest})` : "a workspace"
    }
  }
  if (aspects.has("files")) work.files = `${formatCount(ok?.files ?? settings.files ?? 0)} files`
  const [block, duration] = [ok?.block_bytes ?? settings.block_bytes, ok?.duration_s ?? settings.duration_s]
  if (aspects.has("block") && block) work.block = `blocks of ${sizeText(block)}`
  const depth = ok?.depth ?? settings.depth ?? 1
  if (aspects.has("depth")) work.depth = depth === 1 ? DEFAULT_WORK.depth : `up to ${depth} in flight`
  if (aspects.has("duration")) work.duration = `${duration ?? metric.duration} s`
  if (aspects.has("exec")) {
    Object.assign(work, commandWork("exec", settings, context))
    if (settings.prepare) Object.assign(work, commandWork("prepare", settings, context))
  }
  if (aspects.has("streams") && ok?.how) work.streams = ok.how
  return work
}

/** The part of the work that is known even if the measurement failed. A failed read may never have seen its file. */
export function requestedWork(metric: RowMetric, work: Work): unknown {
  if (metric.unknown) return Object.entries(work).sort()
  const sizeIsRequested = metric.comparableBy.includes("size") && !metric.readOnly
  return [
    work.jobs,
    work.npm,
    work.files,
    work.exec,
    work.prepare,
    Object.entries(work).filter(([aspect]) => aspect.startsWith(HIDDEN_IN)),
    metric.comparableBy.includes("exec") ? work.mount : null,
    work.workspace !== undefined,
    work.block,
    work.depth,
    work.duration,
    sizeIsRequested ? work.size : null,
  ]
}
