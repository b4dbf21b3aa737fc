import * as v from "valibot"
import { ErrorSchema } from "../measurement-schema"
import { outputTyped } from "../output-typed"

const FormSchema = outputTyped(
  v.object({
    acknowledged: v.number(),
    /** Missing or torn. */
    lost: v.number(),
    torn: v.number(),
    /** How long before the cut the oldest lost record was acknowledged. */
    oldest_lost_ms: v.nullable(v.number()),
    /** Why this form could not be written. */
    error: v.optional(ErrorSchema),
  }),
)

export const DurabilitySchema = outputTyped(
  v.object({
    verdict: v.picklist(["lost", "kept", "inconclusive"]),
    reason: v.string(),
    /** Totals of the forms that use fsync. */
    acknowledged: v.number(),
    lost: v.number(),
    forms: v.optional(v.object({ files: FormSchema, log: FormSchema, control: FormSchema })),
    /** Whether the store accepted an fsync of a directory. Success does not prove that the call had an effect. */
    directory_fsync: v.optional(v.object({ works: v.boolean(), error: v.optional(ErrorSchema) })),
    cut: v.optional(v.object({ what: v.string(), cannot_show: v.string() })),
    /** False if the store's own mount command failed after the cut. `error` then has its output. */
    remounted: v.optional(v.boolean()),
    /** Set when the trial itself did not work. The verdict is then `inconclusive`. */
    error: v.optional(ErrorSchema),
  }),
)

export type DurabilityForm = v.InferOutput<typeof FormSchema>
export type Durability = v.InferOutput<typeof DurabilitySchema>
