import * as v from "valibot"
import { ErrorSchema } from "../measurement-schema"

const FormSchema = v.object({
  acknowledged: v.number(),
  /** Missing or torn. */
  lost: v.number(),
  torn: v.number(),
  /** How long before the cut the oldest lost record was acknowledged. */
  oldest_lost_ms: v.nullable(v.number()),
  /** Why this form could not be written. */
  error: v.optional(ErrorSchema),
})

export const DurabilitySchema = v.object({
  verdict: v.picklist(["lost", "kept", "inconclusive"]),
  reason: v.string(),
  /** Over the fsynced forms. */
  acknowledged: v.number(),
  lost: v.number(),
  forms: v.optional(v.object({ files: FormSchema, log: FormSchema, control: FormSchema })),
  /** Whether the store took an fsync of a directory. A success need not mean that it did anything. */
  directory_fsync: v.optional(v.object({ works: v.boolean(), error: v.optional(ErrorSchema) })),
  cut: v.optional(v.object({ what: v.string(), cannot_show: v.string() })),
  /** Set when the trial itself did not work. The verdict is then `inconclusive`. */
  error: v.optional(ErrorSchema),
})

export type DurabilityForm = v.InferOutput<typeof FormSchema>
export type Durability = v.InferOutput<typeof DurabilitySchema>
