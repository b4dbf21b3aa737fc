/** A connection through a command that only runs `sh`, so that each script and its input must share stdin. */
import { randomBytes } from "node:crypto"
import { PassThrough, pipeline, Transform } from "node:stream"
import { type RunOptions, runProgram } from "../../../process/spawn"
import { openChannel } from "../../core/channel"
import type { Channel, Connection } from "../../core/connection"
import { MarkedStream } from "../../core/login-shell"
import { type Exit, quote, sh, succeed } from "../../core/shell"

/**
 * Prints a marker before the script's output, and again with its exit code. That leaves out what the vendor's program
 * prints, and does not depend on its exit code. sh may read ahead, so the script's input is sent after the first marker.
 */
function marked(script: string): { text: string; stdout: MarkedStream } {
  const marker = `@@archil-bench-${randomBytes(8).toString("hex")}`
  const text = `{ printf %s ${marker}; ( ${script}\n); set -- $?; printf %s%03d ${marker} $1; exit $1; }\n`
  return { text, stdout: new MarkedStream(Buffer.from(marker)) }
}

interface Call extends Pick<RunOptions, "signal" | "onOutput"> {
  data?: Uint8Array
  onBytes?(chunk: Buffer): void
}

export function connectionThroughSh(argv: string[], env: NodeJS.ProcessEnv, home: string): Connection {
  const run = async (script: string, { data, onBytes, ...options }: Call): Promise<Exit> => {
    const { text, stdout } = marked(script)
    const input = new PassThrough()
    input.write(text)
    if (!data) input.end()
    const filter: RunOptions["filter"] = (chunk, stream) => {
      if (stream === "stderr") return chunk
      const bytes = stdout.write(chunk)
      if (stdout.started && !input.writableEnded) input.end(data)
      onBytes?.(bytes)
      return onBytes ? Buffer.alloc(0) : bytes
    }
    const exit = await runProgram(argv, { ...options, env, input, filter })
    const advice =
      exit.code === 0 ? "\nThe exec command must run sh in the sandbox, with stdin and stdout connected." : ""
    const stderr = stdout.started ? exit.stderr : `${stdout.preamble()}${exit.stderr}${advice}`
    return { code: stdout.code ?? (exit.code || 255), stdout: exit.stdout, stderr }
  }

  const open = (command: string[]): Channel => {
    const { text, stdout } = marked(command.map(quote).join(" "))
    const channel = openChannel(argv, env)
    channel.input.write(text)
    const input = new PassThrough()
    const transform: Transform["_transform"] = (chunk: Buffer, _, done) => {
      const wasStarted = stdout.started
      const bytes = stdout.started ? chunk : stdout.write(chunk)
      if (stdout.started && !wasStarted) input.pipe(channel.input)
      done(null, bytes)
    }
    return { ...channel, input, output: pipeline(channel.output, new Transform({ transform }), () => undefined) }
  }

  return {
    home,
    open,
    exec: (script, options = {}) => run(`{ ${script}\n} </dev/null`, options),
    put: async (path, data) => void succeed(`write ${path}`, await run(sh`cat > ${path}`, { data })),
    get: async (path) => {
      const chunks: Buffer[] = []
      succeed(`read ${path}`, await run(sh`cat ${path}`, { onBytes: (chunk) => chunks.push(chunk) }))
      return Buffer.concat(chunks)
    },
  }
}
