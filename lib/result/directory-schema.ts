import * as v from "valibot"
import type { Settings } from "../options/settings"
import { OPTION_ROWS, type Option } from "../options/table"
import { ErrorSchema, MeasurementsSchema, WarningSchema } from "./measurement-schema"
import { METRIC_IDS, SCHEMA } from "./metrics"
import { outputTyped } from "./output-typed"

const MaybeNumber = v.nullable(v.number())
const MaybeText = v.nullable(v.string())

const JSON_TYPES = { number: v.number(), string: v.string(), boolean: v.boolean(), list: v.array(v.unknown()) }

/** Every key is optional, as a result lacks the options that were added after it was saved. */
function settingSchema(option: Option): v.GenericSchema {
  const type = JSON_TYPES[option.type.json]
  return v.optional(option.default === null ? v.nullable(type) : type)
}

const savedOptions = OPTION_ROWS.filter(([, { scope, saved }]) => scope === "directory" && saved !== false)

export const SettingsSchema = v.object({
  ...Object.fromEntries(savedOptions.map(([, option]) => [option.key, settingSchema(option)])),
  size_bytes: MaybeNumber,
  // Any text, as a later release has more rows.
  only: v.array(v.union([v.picklist(METRIC_IDS), v.string()])),
  marker: v.optional(v.string()),
  ...v.entriesFromList(["exec_digest", "prepare_digest", "commit_digest"], v.optional(v.string())),
}) as v.GenericSchema as v.GenericSchema<Settings>

export const TargetSchema = outputTyped(
  v.object({
    /** False when the directory could not be reached, and the mount was looked up by the path's text alone. */
    resolved: v.boolean(),
    real_path: v.string(),
    fs_type: MaybeText,
    mount_point: MaybeText,
    source: MaybeText,
    /** The folder of the file system that is mounted: other than `/` for a bind mount or a subvolume. */
    mount_root: MaybeText,
    options: v.array(v.string()),
    total_bytes: MaybeNumber,
    free_bytes: MaybeNumber,
    free_inodes: MaybeNumber,
  }),
)

export const EnvironmentSchema = outputTyped(
  v.object({
    platform: v.string(),
    arch: v.string(),
    kernel: v.string(),
    cpu: MaybeText,
    cpus: v.number(),
    usable_cpus: v.number(),
    memory_bytes: v.number(),
    usable_memory_bytes: v.number(),
    gvisor: v.boolean(),
    container: MaybeText,
    node: v.string(),
    npm: MaybeText,
    tool: v.string(),
  }),
)

export const HarnessSchema = outputTyped(
  v.object({
    clock_ns: v.number(),
    generator: v.string(),
    empty_commit_ms: v.optional(v.number()),
  }),
)

export const CapabilitySchema = outputTyped(
  v.object({
    /** Null when it could not be tried. */
    works: v.nullable(v.boolean()),
    detail: v.optional(v.string()),
    impact: v.optional(v.string()),
  }),
)

const Runs = v.object({ runs: v.array(v.number()), median: v.number() })

/** The keys that the reference script prints. */
export const ReferenceKeysSchema = v.object({
  dir: v.string(),
  mode: v.picklist([
    "write",
    "read",
    "mark",
    "watch",
    "probe",
    "clean",
    "checkout",
    "resume",
    "attach",
    "workspace",
    "prepare",
  ]),
  node: v.string(),
  create_4k_fsync_ms: v.optional(v.object({ n: v.number(), p50: v.number(), p90: v.number() })),
  write_1gib_fsync_mb_s: v.optional(Runs),
  npm_files: v.optional(v.number()),
  npm_ci_s: v.optional(
    v.union([
      Runs,
      v.object({ failed: v.literal(true), timed_out: v.boolean(), seconds: v.number(), error: v.string() }),
    ]),
  ),
  rm_rf_s: v.optional(Runs),
  read_1gib_mb_s: v.optional(v.number()),
  sha_ok: v.optional(v.boolean()),
  written_at_ms: v.optional(v.number()),
  visible_after_ms: v.optional(MaybeNumber),
  not_seen_within_s: v.optional(v.number()),
})

/** The keys that every result has. */
export const envelope = {
  schema: v.literal(SCHEMA),
  method: v.number(),
  run_id: v.string(),
  started_at: v.string(),
  ended_at: v.string(),
  outcome: v.picklist(["completed", "failed", "stalled", "interrupted"]),
  error: v.optional(ErrorSchema),
  environment: EnvironmentSchema,
  warnings: v.array(WarningSchema),
}

export const DirectoryResultSchema = outputTyped(
  v.object({
    ...ReferenceKeysSchema.entries,
    ...envelope,
    /** Null when the run ended before an engine was loaded. */
    engine: v.nullable(v.picklist(["native", "js"])),
    settings: SettingsSchema,
    target: TargetSchema,
    harness: v.nullable(HarnessSchema),
    measurements: MeasurementsSchema,
    /** Inside `load`: when the timed loop ended, by this machine's clock. */
    timed_until_ms: v.optional(v.number()),
    /** Inside `explain`: how long filling the local disk took. */
    fill_s: v.optional(v.number()),
    capabilities: v.optional(v.record(v.string(), CapabilitySchema)),
    removed: v.optional(v.array(v.string())),
    kept: v.optional(v.array(v.string())),
    left_behind: v.array(v.string()),
  }),
)

export type { Settings }
export type Target = v.InferOutput<typeof TargetSchema>
export type Environment = v.InferOutput<typeof EnvironmentSchema>
export type Harness = v.InferOutput<typeof HarnessSchema>
export type Capability = v.InferOutput<typeof CapabilitySchema>
export type ReferenceKeys = v.InferOutput<typeof ReferenceKeysSchema>
export type DirectoryResult = v.InferOutput<typeof DirectoryResultSchema>
export type Mode = DirectoryResult["mode"]
export type Outcome = DirectoryResult["outcome"]
