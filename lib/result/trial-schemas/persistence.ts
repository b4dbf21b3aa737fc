import * as v from "valibot"

const Fate = v.picklist(["kept", "lost"])

const CellSchema = v.object({
  state: v.picklist(["tools", "files", "engine", "workspace", "volume"]),
  event: v.picklist(["restart", "recreate", "template"]),
  /** Null where the vendor does not say. */
  documented: v.nullable(Fate),
  observed: v.picklist([...Fate.options, "not measured"]),
  /** Null unless both are known. */
  differs: v.nullable(v.boolean()),
  note: v.optional(v.string()),
})

export const PersistenceSchema = v.object({
  matrix: v.array(CellSchema),
  export_before_removal: v.array(v.string()),
})

export type PersistenceCell = v.InferOutput<typeof CellSchema>
export type Persistence = v.InferOutput<typeof PersistenceSchema>
