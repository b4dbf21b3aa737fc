import * as v from "valibot"
import { onAbort } from "../../process/abort"
import { SAVE_NODE_OPTIONS } from "../../process/node-options"
import { byLines } from "../../process/output"
import { TimeLimit } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { AGENT_ARGUMENT, type AgentLine, INPUT_VARIABLE, LINE_PREFIX } from "../agent/protocol"
import { type Exit, exportsOf, outputTail, quote, type ShellOptions, TAIL_CHARACTERS } from "./shell"

/** The agent sends a heartbeat every second, so this much silence means that the sandbox or the connection is gone. */
const SILENCE_S = 120

/** A little longer than the agent's own limit for stopping. */
const STOP_S = 5

const AgentLineSchema = v.variant("type", [
  // The pid is passed to `kill`, for which 0 and negative numbers mean many processes.
  v.object({ type: v.literal("alive"), pid: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
  v.object({ type: v.literal("event"), event: v.unknown() }),
  v.object({ type: v.literal("done"), value: v.unknown() }),
  v.object({ type: v.literal("failed"), code: v.string(), message: v.string() }),
])

export interface AgentCall {
  /** Node, and the arguments that make it run the bundle. */
  argv: string[]
  operation: string
  input: unknown
  /** Asks the agent to stop. The call then settles with the result of the operation. */
  signal?: AbortSignal
  onEvent?(event: never): void
  /** Receives the agent's process id. */
  onStart?(pid: number): void
  run(script: string, options: ShellOptions): Promise<Exit>
  kill(pid: number): Promise<unknown>
}

/** Splits text that arrives in chunks into the agent's lines and other output. */
export function agentLines(onLine: (line: AgentLine) => void, onOther: (text: string) => void): (text: string) => void {
  return byLines((line) => {
    const start = line.indexOf(LINE_PREFIX)
    let parsed: AgentLine | undefined
    try {
      if (start >= 0) parsed = v.parse(AgentLineSchema, JSON.parse(line.slice(start + LINE_PREFIX.length)))
    } catch {
      // A dropped connection cut the line short. If the line was the answer, the call fails with SANDBOX_LOST.
    }
    if (parsed) onLine(parsed)
    else if (line.trim()) onOther(line)
  })
}

/** Runs one operation of the agent, and returns its value and the end of any other output. */
export async function callAgent(call: AgentCall): Promise<{ value: unknown; tail: string }> {
  const { argv, operation, signal } = call
  signal?.throwIfAborted()
  const detach = new AbortController()
  const silent = new Failure({ code: "SANDBOX_LOST", message: `The sandbox has not answered for ${SILENCE_S} s.` })
  const silence = new TimeLimit(SILENCE_S, () => detach.abort(silent))
  let stopping: TimeLimit | undefined
  let pid: number | undefined
  let answer: AgentLine | undefined
  let other = ""

  const stop = (): void => {
    stopping ??= new TimeLimit(STOP_S, () => detach.abort(signal?.reason))
    if (pid !== undefined && !answer) call.kill(pid).catch(() => undefined)
  }
  const receive = agentLines(
    (line) => {
      silence.refresh()
      if (line.type === "event") call.onEvent?.(line.event as never)
      else if (line.type !== "alive") answer = line
      else if (pid === undefined) {
        pid = line.pid
        call.onStart?.(pid)
        if (signal?.aborted) stop()
      }
    },
    (text) => {
      other = `${other}${text}\n`.slice(-TAIL_CHARACTERS)
    },
  )
  const removeAbortListener = onAbort(signal, stop)
  try {
    const variables = exportsOf({ [INPUT_VARIABLE]: JSON.stringify(call.input) })
    const script = `exec ${[...argv, AGENT_ARGUMENT, operation].map(quote).join(" ")}`
    const exit = await call.run(`${SAVE_NODE_OPTIONS}\n${variables}${script}`, {
      signal: detach.signal,
      onOutput: (text, stream) => (stream === "stdout" ? receive(text) : undefined),
    })
    const tail = outputTail({ stdout: other, stderr: exit.stderr })
    if (answer?.type === "done") return { value: answer.value, tail }
    signal?.throwIfAborted()
    if (answer?.type === "failed") throw new Failure({ code: answer.code, message: answer.message })
    const memory = exit.code === 137 ? " It was killed: the usual causes are memory and the sandbox's time limit." : ""
    const message = `The command in the sandbox ended with ${exit.code} and no answer.${memory} ${tail}`.trim()
    throw new Failure({ code: "SANDBOX_LOST", message })
  } finally {
    silence.clear()
    stopping?.clear()
    removeAbortListener()
  }
}
