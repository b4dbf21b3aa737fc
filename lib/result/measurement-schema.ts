import * as v from "valibot"
import { METRIC_IDS, type MetricId, UNITS } from "./metrics"
import { outputTyped } from "./output-typed"

const Amount = v.pipe(v.number(), v.minValue(0))
const Count = v.pipe(v.number(), v.integer(), v.minValue(0))

export const WarningSchema = v.object({ code: v.string(), message: v.string() })

export const ErrorSchema = outputTyped(
  v.object({
    code: v.string(),
    message: v.string(),
    syscall: v.optional(v.string()),
    path: v.optional(v.string()),
    phase: v.optional(v.string()),
    signal: v.optional(v.string()),
    memory_limit_bytes: v.optional(Amount),
    /** How long the work had run when it failed. It does not measure the store's speed. */
    after_s: v.optional(Amount),
    expected_bytes: v.optional(v.nullable(Count)),
    found_bytes: v.optional(v.nullable(Count)),
    /** The mounts that a clean-up found and left alone. */
    mounts: v.optional(v.array(v.string())),
    /** Capability ids, as `probe` reports them. */
    missing_operations: v.optional(v.array(v.string())),
  }),
)

const figures = {
  n: Count,
  min: Amount,
  median: Amount,
  /** Null if that sample is a visibility round that timed out. */
  max: v.nullable(Amount),
  p90: v.optional(v.nullable(Amount)),
  p99: v.optional(v.nullable(Amount)),
}

const SummarySchema = outputTyped(v.object(figures))
const WorkersSchema = outputTyped(v.object({ slowest: Amount, fastest: Amount, unit: v.string() }))

const TransferRunSchema = outputTyped(
  v.object({
    bytes: Count,
    seconds: Amount,
    calls_ms: v.record(v.string(), Amount),
    slowest_call_ms: Amount,
    first_byte_ms: v.optional(Amount),
    /** `[seconds, bytes so far]` */
    timeline: v.array(v.tuple([Amount, Amount])),
    workers: v.optional(WorkersSchema),
  }),
)

const VisibilityRoundSchema = outputTyped(
  v.object({
    delay_ms: Amount,
    /** By the two sandboxes' own clocks, uncorrected. Null if the marker was not seen. */
    raw_lag_ms: v.nullable(v.number()),
  }),
)

/** The watcher's clock minus the writer's. */
const ClockSchema = outputTyped(v.object({ offset_ms: v.number(), uncertainty_ms: Amount, corrected: v.boolean() }))

/** What a library call measured, which a result holds outside its measurements. `compare` needs it. */
export const ContextSchema = outputTyped(
  v.object({
    metric: v.string(),
    method: v.number(),
    run_id: v.string(),
    started_at: v.string(),
    dir: v.string(),
    real_path: v.string(),
    fs_type: v.nullable(v.string()),
    mount_point: v.nullable(v.string()),
    settings: v.record(v.string(), v.unknown()),
  }),
)

/** How a measurement was made. These keys hold no figure of speed, so a failed measurement may have them too. */
const conditions = {
  unit: v.picklist(UNITS),
  warnings: v.array(WarningSchema),
  engine: v.optional(v.picklist(["native", "js"])),
  context: v.optional(ContextSchema),
  sha_ok: v.optional(v.boolean()),
  variant: v.optional(v.picklist(["standard", "no-bin-links"])),
  written_at_ms: v.optional(v.number()),
  seen_at_ms: v.optional(v.number()),
  poll_interval_ms: v.optional(Amount),
  limit_s: v.optional(Amount),
  rounds: v.optional(v.array(VisibilityRoundSchema)),
  clock: v.optional(ClockSchema),
  /** The procedure, where it differs between stores: for example, a fork by copy. */
  how: v.optional(v.string()),
  /** The program that was timed, with its version: "git 2.39.5". */
  program: v.optional(v.string()),
}

const FAILED_STATUSES = ["failed", "timed-out", "stalled", "unsupported", "interrupted"] as const

const SizeSchema = outputTyped(
  v.object({
    files: Count,
    status: v.picklist(["ok", "skipped", ...FAILED_STATUSES]),
    /** Null unless the status is `ok`. */
    median: v.nullable(Amount),
    samples: v.optional(v.array(v.nullable(Amount))),
    parts: v.optional(v.record(v.string(), v.array(Amount))),
    /** For a skipped size: how long its command or its checkout would take, from the smaller sizes. It is not a measurement. */
    estimate_s: v.optional(Amount),
    error: v.optional(ErrorSchema),
  }),
)

const OkMeasurementSchema = v.object({
  status: v.literal("ok"),
  ...conditions,
  ...figures,
  samples: v.array(v.nullable(Amount)),
  sampled: v.optional(v.literal(true)),
  /** With several batches of creates: the median of each. The batches are independent; one batch's files are not. */
  batches: v.optional(v.array(Amount)),
  calls: v.optional(v.record(v.string(), SummarySchema)),
  per_second: v.optional(Amount),
  workers: v.optional(WorkersSchema),
  runs: v.optional(v.array(TransferRunSchema)),
  direct: v.optional(v.boolean()),
  size_bytes: v.optional(Count),
  /** `cold` and `warm` are for `exec` and `attach`: whether each sample had a new mount. */
  cache: v.optional(v.picklist(["evicted", "resident", "memory-backed", "unknown", "cold", "warm"])),
  /** The project in whose copy the command ran. The digest covers the names and contents outside `.git`. */
  workspace: v.optional(v.object({ files: Count, bytes: Count, digest: v.string() })),
  /** For `attach`: each count of files. The other keys are those of the first. */
  sizes: v.optional(v.array(SizeSchema)),
  resident_share: v.optional(v.nullable(Amount)),
  same_machine: v.optional(v.nullable(v.boolean())),
  first_byte_ms: v.optional(Amount),
  files: v.optional(Count),
  /** For `exec` in `choose`: the first turn, which warms the caches and is not among the samples. */
  first_s: v.optional(v.number()),
  /** In how many sandboxes the samples were taken. Samples from one are not independent sandboxes. */
  sandboxes: v.optional(Count),
  /** Seconds of each part of a sample, in the order of `samples`. */
  parts: v.optional(v.record(v.string(), v.array(Amount))),
  /** User and system seconds of each sample of `exec`. */
  cpu_s: v.optional(v.array(Amount)),
  /** The seconds that flushing the store took after each sample of `exec`. They are not part of the sample. */
  flush_s: v.optional(v.array(Amount)),
  /** The `io` rows: the requested seconds of one run. */
  duration_s: v.optional(Amount),
  block_bytes: v.optional(Count),
  /** The most reads that each job kept in flight. */
  depth: v.optional(Count),
  /** The operations and the seconds of each sample of a random row. */
  operations: v.optional(v.array(Count)),
  seconds: v.optional(v.array(Amount)),
  /** Over the operations of all samples. `p999` needs 1,000 of them. */
  latency_ms: v.optional(v.object({ p50: Amount, p99: Amount, p999: v.optional(Amount), max: Amount })),
  /** Ascending `[ms, operations]`, from which runs are pooled. */
  histogram: v.optional(v.array(v.tuple([Amount, Count]))),
  /** `sustained_write`: whether every run settled, and the first burst before a fall. */
  steady: v.optional(v.boolean()),
  burst: v.optional(v.object({ mb_s: Amount, bytes: Count })),
  /** How many calls to the vendor were repeated within each sample. */
  retries: v.optional(v.array(Count)),
})

export const FailedMeasurementSchema = v.object({
  status: v.picklist(FAILED_STATUSES),
  ...conditions,
  error: ErrorSchema,
  /** Only a visibility that timed out has samples. */
  samples: v.optional(v.array(v.nullable(Amount))),
})

export const MeasurementSchema: v.GenericSchema<Measurement> = v.variant("status", [
  OkMeasurementSchema,
  FailedMeasurementSchema,
])
/** Rows of a later release pass unchecked. */
export const MeasurementsSchema: v.GenericSchema<Measurements> = v.partial(
  v.object(v.entriesFromList(METRIC_IDS, MeasurementSchema)),
)

export type Warning = v.InferOutput<typeof WarningSchema>
export type ErrorDetail = v.InferOutput<typeof ErrorSchema>
export type Summary = v.InferOutput<typeof SummarySchema>
export type AttachSize = v.InferOutput<typeof SizeSchema>
export type TransferRun = v.InferOutput<typeof TransferRunSchema>
export type OkMeasurement = v.InferOutput<typeof OkMeasurementSchema>
export type FailedMeasurement = v.InferOutput<typeof FailedMeasurementSchema>
export type Measurement = OkMeasurement | FailedMeasurement
export type Measurements = { [Id in MetricId]?: Measurement | undefined }
