import * as v from "valibot"
import { UsageError } from "../../result/failure"
import { checkDescription, parseDescription, readDescription, Text } from "../core/description-file"

const Command = v.optional(Text)

const StoreFileSchema = v.object(
  {
    name: Text,
    mount: Text,
    create: Command,
    delete: Command,
    unmount: Command,
    commit: Command,
    checkpoint: Command,
    branch: Command,
    cut: Command,
    variants: v.optional(
      v.record(
        v.pipe(v.string(), v.regex(/^[\w.-]+$/, "must be a name of letters, digits, _, . and -")),
        v.pipe(v.string("must be text"), v.regex(/^[^\0]*$/, "must be text")),
        "must be an object of names and options",
      ),
    ),
    shared: v.optional(v.boolean("must be true or false")),
    settle: v.optional(
      v.pipe(v.number("must be seconds"), v.minValue(0, "must be seconds"), v.maxValue(3600, "must be at most 3600")),
    ),
    env: v.optional(
      v.array(v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, "must name a variable")), "must be a list of names"),
    ),
  },
  "is missing",
)

export type StoreFile = v.InferOutput<typeof StoreFileSchema>

export function checkStoreFile(value: unknown, source: string): StoreFile {
  return checkDescription(StoreFileSchema, value, source)
}

function parseStoreFile(text: string, source: string): StoreFile {
  return checkStoreFile(parseDescription(text, source), source)
}

export function readStoreFile(path: string): StoreFile {
  return parseStoreFile(readDescription("store", path), path)
}

/** The value of `BENCH_OPTIONS` for a variant. */
export function optionsOf({ variants = {}, ...commands }: StoreFile, variant: string, source: string): string {
  if (!Object.hasOwn(variants, variant)) {
    const known = Object.keys(variants).join(", ") || "none"
    throw new UsageError(`${source} has no variant ${JSON.stringify(variant)}; it has ${known}`)
  }
  if (!Object.values(commands).some((value) => String(value).includes("BENCH_OPTIONS"))) {
    throw new UsageError(`no command in ${source} uses $BENCH_OPTIONS, so the variant ${variant} would change nothing`)
  }
  return variants[variant] as string
}
