import * as v from "valibot"
import { CapabilitySchema, EnvironmentSchema, envelope, SettingsSchema, TargetSchema } from "./directory-schema"
import { FindingSchema } from "./findings/finding"
import { ErrorSchema, MeasurementSchema, MeasurementsSchema, WarningSchema } from "./measurement-schema"
import { outputTyped } from "./output-typed"
import { ConsistencySchema } from "./trial-schemas/consistency"
import { DecisionSchema } from "./trial-schemas/decision"
import { DurabilitySchema } from "./trial-schemas/durability"
import { ExplanationSchema } from "./trial-schemas/explanation"
import { LoadSchema } from "./trial-schemas/load"
import { PersistenceSchema } from "./trial-schemas/persistence"

const StoreResultSchema = outputTyped(
  v.object({
    name: v.string(),
    /** `choose` only: the provider that it was measured on. */
    provider: v.optional(v.string()),
    measurements: MeasurementsSchema,
    /** Labelled figures that are not rows of the metric table, such as a checkpoint where nothing can be branched. */
    extras: v.optional(v.record(v.string(), MeasurementSchema)),
    warnings: v.array(WarningSchema),
    /** These four keys come from the first sandbox. `durability`, `consistency` and `transfer` have only the last two. */
    engine: v.optional(v.nullable(v.picklist(["native", "js"]))),
    settings: v.optional(SettingsSchema),
    target: v.optional(TargetSchema),
    environment: v.optional(EnvironmentSchema),
    /** What the store tells about itself, such as a claim's class, access mode and capacity. */
    details: v.optional(v.record(v.string(), v.string())),
    /** The median time of a TCP connection from the sandbox to the store's service. */
    distance_ms: v.optional(v.number()),
    /** What `probe` found. */
    capabilities: v.optional(v.record(v.string(), CapabilitySchema)),
    /** Why `--probe` ended early. The operations that it did not reach are absent. */
    probe_error: v.optional(ErrorSchema),
    durability: v.optional(DurabilitySchema),
    consistency: v.optional(ConsistencySchema),
    load: v.optional(LoadSchema),
    /** What the checks found that have no key of their own. */
    findings: v.optional(v.array(FindingSchema)),
  }),
)

const ResourceSchema = v.object({ kind: v.string(), name: v.string(), provider: v.string() })
const LeftoverSchema = outputTyped(v.object({ ...ResourceSchema.entries, error: ErrorSchema }))

export const SandboxResultSchema = outputTyped(
  v.object({
    command: v.picklist([
      "run",
      "durability",
      "persistence",
      "transfer",
      "load",
      "teardown",
      "choose",
      "consistency",
      "explain",
    ]),
    /** Null for `teardown`, and for a `choose` across providers. */
    provider: v.nullable(v.string()),
    ...envelope,
    /** `running` appears only in a file that `--out` saved before the end. */
    outcome: v.picklist([...envelope.outcome.options, "running"]),
    settings: v.record(v.string(), v.unknown()),
    stores: v.array(StoreResultSchema),
    /** Seconds, by label: `sandbox_create`, `deploy`, `setup`, `mount` and `settle`. None is part of a row. */
    timings: v.record(v.string(), v.array(v.number())),
    /** The machine of each sandbox, where the provider tells, such as a Kubernetes node. */
    machines: v.optional(v.record(v.string(), v.string())),
    persistence: v.optional(PersistenceSchema),
    decision: v.optional(DecisionSchema),
    explanation: v.optional(ExplanationSchema),
    removed: v.optional(v.array(ResourceSchema)),
    left_behind: v.array(LeftoverSchema),
  }),
)

export type StoreResult = v.InferOutput<typeof StoreResultSchema>
export type Resource = v.InferOutput<typeof ResourceSchema>
export type Leftover = v.InferOutput<typeof LeftoverSchema>
export type SandboxResult = v.InferOutput<typeof SandboxResultSchema>
