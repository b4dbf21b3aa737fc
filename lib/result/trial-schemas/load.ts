import * as v from "valibot"
import { ErrorSchema, FailedMeasurementSchema } from "../measurement-schema"

const OkRowSchema = v.object({
  status: v.literal("ok"),
  unit: v.picklist(["files/s", "MB/s"]),
  /** All the work, over the time from the first start to the last end. */
  aggregate: v.number(),
  per_sandbox: v.array(v.number()),
  start_spread_ms: v.number(),
  /** The aggregate over that many times one sandbox's. Null without a good step of one sandbox. */
  efficiency: v.nullable(v.number()),
})

const RowSchema = v.variant("status", [
  OkRowSchema,
  v.object({ status: FailedMeasurementSchema.entries.status, error: ErrorSchema }),
])

function byMetric<Schema extends v.GenericSchema>(schema: Schema) {
  return v.partial(v.object({ create: schema, write: schema, read: schema }))
}

const StepSchema = v.object({ sandboxes: v.number(), rows: byMetric(RowSchema) })

export const LoadSchema = v.object({
  /** False for a store with one writer, where each sandbox had a store of its own. */
  shared_store: v.boolean(),
  steps: v.array(StepSchema),
  /** The count after which more sandboxes added little; null if the curve was still rising. */
  flattens_at: byMetric(v.nullable(v.number())),
})

export type LoadRow = v.InferOutput<typeof RowSchema>
export type LoadStep = v.InferOutput<typeof StepSchema>
export type Load = v.InferOutput<typeof LoadSchema>
