/** The agent is the bundle, running inside a sandbox. It reads requests and writes replies, one JSON value a line. */
import type { ErrorDetail } from "../../result/measurement-schema"

/** The argument after it names an inbox. Without one, requests arrive on stdin. */
export const AGENT_ARGUMENT = "--archil-bench-agent"

/** If this variable is set, it holds all the requests, and the agent ends once it has served them. */
export const REQUESTS_VARIABLE = "ARCHIL_BENCH_REQUESTS"

/** Some providers merge stdout with stderr, and a login shell may print a greeting. */
export const LINE_PREFIX = "@archil-bench "

/** Some providers drop a command that is silent, and a failed write tells the agent that its controller is gone. */
export const AGENT_HEARTBEAT_MS = 1000

/** How long an operation has to clean up once it is cancelled. */
export const CANCEL_MS = 4000

export type AgentRequest =
  | { type: "call"; id: number; operation: string; input: unknown; env: Record<string, string> }
  | { type: "cancel"; id: number }
  | { type: "exit" }

export type AgentLine =
  | { type: "alive"; pid: number }
  | { type: "event"; id: number; event: unknown }
  | { type: "done"; id: number; value: unknown }
  | { type: "failed"; id: number; error: ErrorDetail }

export interface AgentContext<Event = never> {
  /** Aborts when the call is cancelled, on SIGTERM, and when the controller is gone. */
  signal: AbortSignal
  /** The variables to add for every command that the call runs. */
  env: Record<string, string>
  emit(event: Event): void
}
