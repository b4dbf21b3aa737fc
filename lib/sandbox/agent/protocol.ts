/** The agent is the bundle, run inside a sandbox for one operation. It answers with one JSON value a line. */
export const AGENT_ARGUMENT = "--archil-bench-agent"

/** The input may hold a command with a password, so it is in no argument list. */
export const INPUT_VARIABLE = "ARCHIL_BENCH_INPUT"

/** Some providers merge stdout with stderr, and a login shell may print a greeting. */
export const LINE_PREFIX = "@archil-bench "

/** Some providers drop a command that is silent, and a failed write tells the agent that its controller is gone. */
export const AGENT_HEARTBEAT_MS = 1000

export type AgentLine =
  | { type: "alive"; pid: number }
  | { type: "event"; event: unknown }
  | { type: "done"; value: unknown }
  | { type: "failed"; code: string; message: string }

export interface AgentContext<Event = never> {
  /** Aborts on SIGTERM, and when the controller is gone. */
  signal: AbortSignal
  emit(event: Event): void
}
