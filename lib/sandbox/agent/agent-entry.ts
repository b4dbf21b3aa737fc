/** Serves requests side by side until its controller is gone. Its main thread never waits on a store. */
import { setMaxListeners } from "node:events"
import { existsSync, readFileSync, unlinkSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { onLines } from "../../process/output"
import { toFailure } from "../../result/failure"
import { rememberListedSecrets } from "../../result/redact"
import { OPERATIONS } from "./operations"
import {
  AGENT_HEARTBEAT_MS,
  type AgentContext,
  type AgentLine,
  type AgentRequest,
  CANCEL_MS,
  LINE_PREFIX,
  REQUESTS_VARIABLE,
} from "./protocol"

type Operation = (input: unknown, context: AgentContext<unknown>) => unknown

const INBOX_POLL_MS = 10

const running = new Map<number, { cancellation: AbortController; served: Promise<void> }>()

function send(line: AgentLine): void {
  process.stdout.write(`\n${LINE_PREFIX}${JSON.stringify(line)}\n`)
}

async function serve(
  { id, operation, input, env }: AgentRequest & { type: "call" },
  signal: AbortSignal,
): Promise<void> {
  try {
    rememberListedSecrets(env)
    const run = (OPERATIONS as Record<string, unknown>)[operation] as Operation
    const value = await run(input, { signal, env, emit: (event) => send({ type: "event", id, event }) })
    send({ type: "done", id, value: value ?? null })
  } catch (error) {
    send({ type: "failed", id, error: toFailure(error).detail })
  }
}

const allServed = (): Promise<unknown> => Promise.all([...running.values()].map(({ served }) => served))

/** Ends by a signal, as `process.exit` waits for threads that may be stuck in a mount. */
async function exit(): Promise<void> {
  for (const { cancellation } of running.values()) cancellation.abort()
  const flushed = allServed().then(() => new Promise((resolve) => process.stdout.write("", resolve)))
  await Promise.race([flushed, sleep(CANCEL_MS)])
  process.kill(process.pid, "SIGKILL")
}

function receive(line: string): void {
  const request = JSON.parse(line) as AgentRequest
  if (request.type === "exit") void exit()
  else if (request.type === "cancel") running.get(request.id)?.cancellation.abort()
  else {
    const cancellation = new AbortController()
    setMaxListeners(0, cancellation.signal)
    const served = serve(request, cancellation.signal).finally(() => running.delete(request.id))
    running.set(request.id, { cancellation, served })
  }
}

/** The files `<inbox>-0`, `<inbox>-1` and so on each hold some lines, and then an empty line that shows they are whole. */
async function readInbox(inbox: string): Promise<void> {
  for (let number = 0; ; ) {
    const file = `${inbox}-${number}`
    const text = existsSync(file) ? readFileSync(file, "utf8") : ""
    if (!text.endsWith("\n\n")) await sleep(INBOX_POLL_MS)
    else {
      unlinkSync(file)
      number++
      text.trimEnd().split("\n").forEach(receive)
    }
  }
}

function start(inbox: string | undefined, requests: string | undefined): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, exit)
  process.stdout.on("error", exit)
  const beat = (): void => send({ type: "alive", pid: process.pid })
  setInterval(beat, AGENT_HEARTBEAT_MS)
  beat()
  if (requests) {
    delete process.env[REQUESTS_VARIABLE]
    requests.trimEnd().split("\n").forEach(receive)
    void allServed().then(exit)
  } else if (inbox) void readInbox(inbox)
  else onLines(process.stdin.on("end", exit).on("error", exit), receive)
}

start(process.argv[3], process.env[REQUESTS_VARIABLE])
