/** The ways to reach an agent. */
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { SAVE_NODE_OPTIONS } from "../../process/node-options"
import { bundleCode } from "../agent/bundle"
import { AGENT_ARGUMENT, REQUESTS_VARIABLE } from "../agent/protocol"
import { Agent, type InputOf, type Link, type OpenLink, type OperationName, type OutputOf } from "./agent"
import type { Channel, Connection } from "./connection"
import { exportsOf, quote, type Shell } from "./shell"

const END_OF_BUNDLE = "ARCHIL_BENCH_END_OF_BUNDLE"

/** One line, as a login shell may have to read it. */
function startScript(argv: string[]): string {
  return `${SAVE_NODE_OPTIONS}; exec ${argv.map(quote).join(" ")}`
}

function overStream(channel: Channel, onOutput: (text: string) => void): Link {
  const output = channel.output.setEncoding("utf8").on("data", onOutput)
  return {
    send: (text) => void (channel.input.writable && channel.input.write(text)),
    ended: once(output, "close").then(channel.said),
    close: () => {
      channel.close()
      output.destroy()
    },
  }
}

async function runAgent(
  shell: Shell,
  script: string,
  signal: AbortSignal,
  onOutput: (text: string) => void,
): Promise<string> {
  const exit = await shell.exec(script, { signal, onOutput: (text, stream) => stream === "stdout" && onOutput(text) })
  return exit.stderr
}

/** For a provider that does not connect stdin. Requests are uploaded as files, so their secrets are in no script. */
function overInbox(connection: Connection, argv: string[], onOutput: (text: string) => void): Link {
  const inbox = `${connection.home}/private/inbox-${randomBytes(8).toString("hex")}`
  const closed = new AbortController()
  let [unsent, files, sent] = ["", 0, Promise.resolve()]
  // One upload at a time, which carries every request that has waited for it.
  const upload = async (): Promise<void> => {
    if (unsent === "" || closed.signal.aborted) return
    const data = Buffer.from(`${unsent}\n`)
    unsent = ""
    await connection.put(`${inbox}-${files++}`, data)
  }
  return {
    send: (text) => {
      unsent += text
      sent = sent.then(upload).catch((error: unknown) => closed.abort(error))
    },
    ended: runAgent(connection, startScript([...argv, inbox]), closed.signal, onOutput).catch((error: unknown) =>
      Promise.reject(closed.signal.reason ?? error),
    ),
    close: () => closed.abort(),
  }
}

/** Starts the bundle that is deployed in a sandbox. */
export function linkToSandbox(connection: Connection, node: string, bundle: string): OpenLink {
  const argv = [node, bundle, AGENT_ARGUMENT]
  return (onOutput) =>
    connection.open
      ? overStream(connection.open(["sh", "-c", startScript(argv)]), onOutput)
      : overInbox(connection, argv, onOutput)
}

/**
 * Runs one operation on a machine where no bundle is deployed, such as a provider's host. Node reads the bundle from
 * the script, so nothing is written there.
 */
export function askHost<Name extends OperationName>(
  shell: Shell,
  node: string,
  operation: Name,
  input: InputOf<Name>,
  signal?: AbortSignal,
): Promise<OutputOf<Name>> {
  const open: OpenLink = (onOutput) => {
    const closed = new AbortController()
    let send: Link["send"] = () => undefined
    const request = new Promise<string>((resolve) => {
      send = resolve
    })
    const start = `${startScript([node, "--input-type=module", "-", AGENT_ARGUMENT])} <<'${END_OF_BUNDLE}'`
    const script = (text: string): string =>
      `${exportsOf({ [REQUESTS_VARIABLE]: text })}${start}\n${bundleCode()}\n${END_OF_BUNDLE}`
    const ended = request.then((text) => runAgent(shell, script(text), closed.signal, onOutput))
    return { send, ended, close: () => closed.abort() }
  }
  return new Agent(open).call(operation, input, { signal })
}
