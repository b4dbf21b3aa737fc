/** The controller's side of one agent process. */
import * as v from "valibot"
import { onAbort } from "../../process/abort"
import { byLines } from "../../process/output"
import { TimeLimit } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { ErrorSchema } from "../../result/measurement-schema"
import type { Operations } from "../agent/operations"
import { type AgentContext, type AgentLine, type AgentRequest, CANCEL_MS, LINE_PREFIX } from "../agent/protocol"
import { outputTail, TAIL_CHARACTERS } from "./shell"

/** The agent sends a heartbeat every second, so this much silence means that the sandbox or the connection is gone. */
const SILENCE_S = 120

/** An operation that has not ended this long after it was cancelled is stuck. */
const STUCK_S = CANCEL_MS / 1000 + 1

const AgentLineSchema = v.variant("type", [
  // The pid is passed to `kill`, for which 0 and negative numbers mean many processes.
  v.object({ type: v.literal("alive"), pid: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
  v.object({ type: v.literal("event"), id: v.number(), event: v.unknown() }),
  v.object({ type: v.literal("done"), id: v.number(), value: v.unknown() }),
  v.object({ type: v.literal("failed"), id: v.number(), error: ErrorSchema }),
])

/** Carries text to an agent that it has started. */
export interface Link {
  send(text: string): void
  /** Resolves with the end of the agent's stderr once it has ended. Rejects if the connection fails. */
  ended: Promise<string>
  close(): void
}

/** Starts an agent, and passes on its stdout. */
export type OpenLink = (onOutput: (text: string) => void) => Link

export type OperationName = keyof Operations
export type InputOf<Name extends OperationName> = Parameters<Operations[Name]>[0]
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<Operations[Name]>>
type EventOf<Name extends OperationName> =
  Parameters<Operations[Name]>[1] extends AgentContext<infer Event> ? Event : never

export interface CallOptions<Name extends OperationName> {
  env?: Record<string, string>
  /** Cancels the operation. The call then settles with its result, if it still gives one. */
  signal?: AbortSignal
  onEvent?(event: EventOf<Name>): void
}

interface Call {
  receive(line: AgentLine): void
  fail(error: unknown): void
}

/** Splits text that arrives in chunks into the agent's lines and other output. */
export function agentLines(onLine: (line: AgentLine) => void, onOther: (text: string) => void): (text: string) => void {
  return byLines((line) => {
    const start = line.indexOf(LINE_PREFIX)
    let parsed: AgentLine | undefined
    try {
      if (start >= 0) parsed = v.parse(AgentLineSchema, JSON.parse(line.slice(start + LINE_PREFIX.length)))
    } catch {
      // A dropped connection cut the line short. If the line was an answer, its call fails with SANDBOX_LOST.
    }
    if (parsed) onLine(parsed)
    else if (line.trim()) onOther(line)
  })
}

function lost(message: string): Failure {
  return new Failure({ code: "SANDBOX_LOST", message: message.trim() })
}

export class Agent {
  /** Known once the agent has answered. */
  pid: number | undefined
  /** False once it has ended, or has a call that is stuck and may hold one of its few threads. */
  isUsable = true
  private readonly link: Link
  private readonly calls = new Map<number, Call>()
  private nextId = 0
  private otherOutput = ""
  /** It runs while a call is open, and so also keeps this process alive. */
  private silence: TimeLimit | undefined

  constructor(open: OpenLink) {
    const keep = (text: string): void => {
      this.otherOutput = `${this.otherOutput}${text}\n`.slice(-TAIL_CHARACTERS)
    }
    this.link = open(agentLines((line) => this.receive(line), keep))
    const explain = (stderr: string): Failure => {
      const tail = outputTail({ stdout: this.otherOutput, stderr })
      return lost(
        `The agent in the sandbox ended with no answer. The usual causes are memory and the sandbox's time limit. ${tail}`,
      )
    }
    this.link.ended.then(explain, (error: unknown) => error).then((error) => this.close(error))
  }

  call<Name extends OperationName>(
    operation: Name,
    input: InputOf<Name>,
    { env = {}, signal, onEvent }: CallOptions<Name> = {},
  ): Promise<OutputOf<Name>> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const id = this.nextId++
      let stuck: TimeLimit | undefined
      const end = (): void => {
        stuck?.clear()
        removeAbortListener()
        this.forget(id)
      }
      const fail = (error: unknown): void => {
        end()
        reject(signal?.aborted ? signal.reason : error)
      }
      const receive = (line: AgentLine): void => {
        if (line.type === "event") onEvent?.(line.event as EventOf<Name>)
        else if (line.type === "failed") fail(new Failure(line.error))
        else if (line.type === "done") {
          end()
          resolve(line.value as OutputOf<Name>)
        }
      }
      this.calls.set(id, { receive, fail })
      this.silence ??= new TimeLimit(SILENCE_S, () =>
        this.close(lost(`The sandbox has not answered for ${SILENCE_S} s.`)),
      )
      const removeAbortListener = onAbort(signal, () => {
        this.send({ type: "cancel", id })
        stuck = new TimeLimit(STUCK_S, () => {
          this.isUsable = false
          fail(signal?.reason)
        })
      })
      this.send({ type: "call", id, operation, input, env })
    })
  }

  /** Asks the agent to end, and resolves once it has. */
  async stop(): Promise<void> {
    this.isUsable = false
    this.send({ type: "exit" })
    const limit = new TimeLimit(STUCK_S, () => this.close())
    await this.link.ended.catch(() => undefined).finally(() => limit.clear())
  }

  /** Lets go of the agent without contacting the sandbox, and fails the calls that are open. */
  close(reason: unknown = lost("The sandbox was closed.")): void {
    this.isUsable = false
    this.link.close()
    for (const call of this.calls.values()) call.fail(reason)
  }

  private send(request: AgentRequest): void {
    this.link.send(`${JSON.stringify(request)}\n`)
  }

  private receive(line: AgentLine): void {
    this.silence?.refresh()
    if (line.type === "alive") this.pid = line.pid
    else this.calls.get(line.id)?.receive(line)
  }

  private forget(id: number): void {
    this.calls.delete(id)
    if (this.calls.size > 0) return
    this.silence?.clear()
    this.silence = undefined
    if (!this.isUsable) void this.stop()
  }
}
