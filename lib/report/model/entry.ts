import type { Capability, DirectoryResult } from "../../result/directory-schema"
import type { Finding } from "../../result/findings/finding"
import { directoryFindings, providerFindings, storeFindings } from "../../result/findings/saved"
import type { Measurement, Measurements, Warning } from "../../result/measurement-schema"
import { METRIC_IDS } from "../../result/metrics"
import type { SandboxResult, StoreResult } from "../../result/sandbox-schema"
import type { Consistency } from "../../result/trial-schemas/consistency"
import type { Durability } from "../../result/trial-schemas/durability"
import type { Load } from "../../result/trial-schemas/load"
import type { CallResult } from "../input/results"
import { caveatsOf } from "./caveats"
import { EXTRA, extraMetric, type RowMetric, rowMetric } from "./row-metric"
import type { Caveat, Place, Work } from "./types"
import { type Context, workOf } from "./work"

/** One result's measurement of one row. */
export interface Reading {
  metric: RowMetric
  measurement: Measurement
  work: Work
  caveats: Caveat[]
  /** Whether the result created its own sandboxes, so that no other result shares them. */
  ownSandboxes: boolean
  runId?: string
}

/** The part of one result that is about one store. */
export interface Entry {
  subject: string
  name: string
  place: Place
  /** By row id. */
  readings: Map<string, Reading>
  warnings: Warning[]
  capabilities?: Record<string, Capability>
  durability?: Durability
  consistency?: Consistency
  load?: Load
  findings?: Finding[]
  startedAt?: string
  /** Its name in a result of `choose`. */
  candidate?: string
  variantOptions?: string
  /** Of its claims. */
  accessModes?: string[]
}

/** The entries that make one column. */
export interface ColumnEntries {
  label: string
  group: number
  entries: Entry[]
}

function readingsOf(rows: Measurements, extras: Record<string, Measurement>, context: Context): Entry["readings"] {
  const readings: Entry["readings"] = new Map()
  const add = (id: string, metric: RowMetric, measurement: Measurement): void => {
    const [work, caveats] = [workOf(metric, measurement, context), caveatsOf(metric, measurement, context)]
    readings.set(id, { metric, measurement, work, caveats, ownSandboxes: context.inSandboxes, runId: context.runId })
  }
  for (const [id, row] of Object.entries(rows)) add(id, rowMetric(id, row, context.settings.runs), row)
  for (const [label, extra] of Object.entries(extras)) add(EXTRA + label, extraMetric(label, extra), extra)
  return readings
}

/** The programs that the rows ran, with their versions. */
function programsOf(rows: Measurements): Pick<Place, "programs"> {
  const programs = [...new Set(METRIC_IDS.flatMap((id) => rows[id]?.program ?? []))]
  return programs.length > 0 ? { programs } : {}
}

/** `/vol/` and `/vol` are one directory. `..` stays, because a symlink changes its meaning. */
export function normalisePath(path: string): string {
  return path.replace(/\/(\.?\/)+/g, "/").replace(/^\.\/(?=.)|(?<=.)\/\.?$/g, "")
}

export function directoryEntry(result: DirectoryResult): Entry {
  const { dir, node, method, engine, settings, target, environment, measurements, warnings, capabilities } = result
  const context = { method, settings, engine, warnings, inSandboxes: false, runId: result.run_id }
  return {
    subject: normalisePath(dir.startsWith("/") ? dir : target.real_path),
    name: normalisePath(dir),
    place: { provider: null, node, engine, environment, target, ...programsOf(measurements) },
    readings: readingsOf(measurements, {}, context),
    startedAt: result.started_at,
    warnings,
    capabilities,
    findings: directoryFindings(result),
  }
}

/** The Measurement of a library call. */
export function callEntry({ context: call, ...measurement }: CallResult): Entry {
  const { metric, method, run_id: runId, started_at: startedAt, dir, real_path, fs_type, mount_point, settings } = call
  const { engine = null, warnings } = measurement
  const rows = { [metric]: measurement }
  return {
    subject: normalisePath(dir.startsWith("/") ? dir : real_path),
    name: normalisePath(dir),
    place: {
      provider: null,
      node: null,
      engine,
      environment: null,
      target: null,
      mount: { fs_type, mount_point },
      ...programsOf(rows),
    },
    readings: readingsOf(rows, {}, { method, settings, engine, warnings, inSandboxes: false, runId }),
    warnings,
    startedAt,
  }
}

export function storeEntry(result: SandboxResult, store: StoreResult): Entry {
  const { method, settings, warnings, command } = result
  const provider = store.provider ?? result.provider
  const { name, measurements, extras = {}, engine = null, environment = null, target = null, durability, load } = store
  const context: Context = {
    method,
    settings,
    storeSettings: store.settings,
    engine,
    warnings: [...store.warnings, ...warnings],
    distanceMs: store.distance_ms,
    details: store.details,
    inSandboxes: true,
    runId: result.run_id,
  }
  return {
    subject: `${provider} ${name.endsWith(`@${provider}`) ? name.slice(0, name.lastIndexOf("@")) : name}`,
    name,
    place: { provider, node: environment?.node ?? null, engine, environment, target, ...programsOf(measurements) },
    readings: readingsOf(measurements, extras, context),
    warnings: store.warnings,
    durability,
    consistency: store.consistency,
    load,
    capabilities: store.capabilities,
    findings: storeFindings(result, store),
    startedAt: result.started_at,
    accessModes: [store.details?.access_mode, store.details?.shared_access_mode].flatMap((mode) => mode ?? []),
    variantOptions: store.details?.variant_options,
    ...(command === "choose" && { candidate: name }),
  }
}

/** `persistence` is about a provider, and not about one store. */
export function persistenceEntry(result: SandboxResult): Entry {
  const { provider, started_at: startedAt } = result
  return {
    subject: `${provider} persistence`,
    name: "persistence",
    place: { provider, node: null, engine: null, environment: null, target: null },
    readings: new Map(),
    warnings: [],
    findings: providerFindings(result),
    startedAt,
  }
}
