import * as v from "valibot"
import { type DirectoryResult, DirectoryResultSchema } from "./directory-schema"
import { UsageError } from "./failure"
import { checkDensity, extentOf } from "./json-extent"
import { SCHEMA } from "./metrics"
import { type SandboxResult, SandboxResultSchema } from "./sandbox-schema"
import { decodeText } from "./text-file"

export const ResultSchema: v.GenericSchema<Result> = v.union([DirectoryResultSchema, SandboxResultSchema])

/** A sandbox result has `command`; a directory result has `mode`. */
export type Result = DirectoryResult | SandboxResult

function fromJson(text: string): unknown {
  const json = decodeText(Buffer.from(text))
  if (/^\s*\[/.test(json)) throw new UsageError('not an archil-bench result: it is an array, and has no "schema" key')
  checkDensity(extentOf(json, 0))
  try {
    return JSON.parse(json)
  } catch (error) {
    throw new UsageError(`not an archil-bench result: ${(error as Error).message}`)
  }
}

/** Checks a saved result, given as JSON text or as a parsed value. Keys that this release does not know are kept. */
export function parseResult(input: unknown): Result {
  const value = typeof input === "string" ? fromJson(input) : input
  if (typeof value !== "object" || value === null || !("schema" in value)) {
    throw new UsageError('not an archil-bench result: it has no "schema" key')
  }
  if (typeof value.schema === "number" && value.schema > SCHEMA) {
    throw new UsageError(`the result has schema ${value.schema} and this release reads ${SCHEMA}; upgrade archil-bench`)
  }
  const schema = "command" in value ? SandboxResultSchema : DirectoryResultSchema
  const issue = v.safeParse(schema, value, { abortEarly: true }).issues?.[0]
  if (issue) throw new UsageError(`not a valid result: at ${v.getDotPath(issue) ?? "the top"}: ${issue.message}`)
  return value as Result
}
