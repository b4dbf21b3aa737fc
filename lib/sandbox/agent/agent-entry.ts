import { toFailure } from "../../result/failure"
import { OPERATIONS } from "./operations"
import { AGENT_HEARTBEAT_MS, type AgentContext, type AgentLine, INPUT_VARIABLE, LINE_PREFIX } from "./protocol"

type Operation = (input: unknown, context: AgentContext<unknown>) => unknown

/** How long an operation has to clean up once it is told to stop. */
const STOP_MS = 4000

async function serve(name: string, input: string): Promise<void> {
  const stop = new AbortController()
  const killSelf = (): void => void process.kill(process.pid, "SIGKILL")
  const send = (line: AgentLine): void => void process.stdout.write(`\n${LINE_PREFIX}${JSON.stringify(line)}\n`)
  stop.signal.addEventListener("abort", () => setTimeout(killSelf, STOP_MS).unref())
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop.abort())
  process.stdout.on("error", () => stop.abort())

  const beat = (): void => send({ type: "alive", pid: process.pid })
  const heartbeat = setInterval(beat, AGENT_HEARTBEAT_MS)
  beat()
  try {
    const operation = (OPERATIONS as Record<string, unknown>)[name] as Operation
    const context = { signal: stop.signal, emit: (event: unknown): void => send({ type: "event", event }) }
    send({ type: "done", value: (await operation(JSON.parse(input), context)) ?? null })
  } catch (error) {
    const { code, message } = toFailure(error)
    send({ type: "failed", code, message })
    // A thread that is stuck in a mount would keep the process alive.
    if (code === "STALLED") process.stdout.write("", killSelf)
  }
  clearInterval(heartbeat)
}

const input = process.env[INPUT_VARIABLE] as string
delete process.env[INPUT_VARIABLE]
void serve(process.argv[3] as string, input)
