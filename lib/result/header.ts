import { randomBytes } from "node:crypto"
import { METHOD, SCHEMA } from "./metrics"
import type { SandboxResult } from "./sandbox-schema"

type Header = Pick<SandboxResult, "schema" | "method" | "command" | "provider" | "run_id" | "started_at">

/** The keys with which the result of every named command starts. */
export function resultHeader(command: Header["command"], provider: string | null): Header {
  const run_id = randomBytes(8).toString("hex")
  return { schema: SCHEMA, method: METHOD, command, provider, run_id, started_at: new Date().toISOString() }
}
