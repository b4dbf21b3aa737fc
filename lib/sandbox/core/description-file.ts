/** Reads the JSON files in which users describe a store or a provider. */
import { readFileSync, statSync } from "node:fs"
import { distance } from "fastest-levenshtein"
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser"
import * as v from "valibot"
import { toFailure, UsageError } from "../../result/failure"
import { redact } from "../../result/redact"
import { decodeText } from "../../result/text-file"

export const Text = v.pipe(v.string("must be text"), v.regex(/^[^\0]*\S[^\0]*$/, "must not be empty"))

type Schema = v.ObjectSchema<v.ObjectEntries, string>

const LARGEST_BYTES = 1 << 20

export function checkDescription<S extends Schema>(schema: S, value: unknown, source: string): v.InferOutput<S> {
  const keys = Object.keys(schema.entries)
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    const required = keys.filter((key) => schema.entries[key]?.type !== "optional").map((key) => `"${key}"`)
    throw new UsageError(
      `${source} must hold one JSON object, with ${required.slice(0, -1).join(", ")} and ${required.at(-1)}`,
    )
  }
  const unknownKey = Object.keys(value).find((key) => !keys.includes(key) && key !== "$schema")
  if (unknownKey !== undefined) {
    const typed = unknownKey.toLowerCase().slice(0, 64)
    // "umount" is one letter from "mount" too, and means the longer word.
    const [nearest] = keys.sort((a, b) => distance(typed, a) - distance(typed, b) || b.length - a.length)
    throw new UsageError(`${source} has the unknown key ${JSON.stringify(unknownKey)}. Did you mean "${nearest}"?`)
  }
  const { issues, output } = v.safeParse(schema, value)
  if (issues) throw new UsageError(`in ${source}, "${v.getDotPath(issues[0])}" ${issues[0].message}`)
  return output
}

/** Comments and trailing commas are allowed. */
export function parseDescription(text: string, source: string): unknown {
  const errors: ParseError[] = []
  const value: unknown = parse(text, errors, { allowTrailingComma: true })
  const [error] = errors
  if (!error) return value
  const line = text.slice(0, error.offset).split("\n").length
  const problem = printParseErrorCode(error.error)
    .replace(/(?<=.)[A-Z]/g, " $&")
    .toLowerCase()
  throw new UsageError(`${source} is not JSON: ${problem} on line ${line}`)
}

export function readDescription(kind: "store" | "provider" | "overrides", path: string): string {
  try {
    if (statSync(path).size > LARGEST_BYTES) throw new Error("it is over 1 MiB")
    return decodeText(readFileSync(path))
  } catch (error) {
    throw new UsageError(`the ${kind} file ${path} cannot be read: ${toFailure(error).message}`)
  }
}

/** A ledger keeps a file's commands, as the file may be gone by `teardown`, unless one seems to hold a credential. */
export function mayBeSaved(content: object): boolean {
  const isSafe = (value: unknown): boolean =>
    typeof value === "string" ? redact(value) === value : typeof value !== "object" || mayBeSaved(value ?? {})
  return Object.values(content).every(isSafe)
}
