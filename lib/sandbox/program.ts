import { spawn } from "node:child_process"
import { constants } from "node:os"
import { Failure, UsageError } from "../result/failure"
import { killGroup } from "../target/process-group"
import { openChannel } from "./files/channel"
import type { Connection } from "./provider"
import { appendOutput, type Exit, lastWords, type Shell, type ShellOptions, succeed } from "./shell"

/** After a program has ended, how long its pipes may stay silent and open before a daemon is taken to hold them. */
const DRAIN_MS = 500

export interface ProgramOptions extends ShellOptions {
  input?: string | Uint8Array
  env?: NodeJS.ProcessEnv
  cwd?: string
  /** Takes stdout as bytes, in place of the text in the result. */
  onBytes?(chunk: Buffer): void
}

/** Runs a program on the user's machine, in a session of its own: Ctrl-C must not cut a clean-up step short. */
export function runProgram([command = "", ...args]: string[], options: ProgramOptions = {}): Promise<Exit> {
  const { signal, onOutput, onBytes, input, env, cwd } = options
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const child = spawn(command, args, { env: { ...process.env, ...env }, cwd, detached: true })
    const output = { stdout: "", stderr: "" }
    let drain: NodeJS.Timeout | undefined
    let chunks = 0
    const finish = (error?: unknown): void => {
      clearInterval(drain)
      signal?.removeEventListener("abort", stop)
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy()
      child.unref()
      if (error) reject(error)
      else resolve({ code: child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"], ...output })
    }
    const stop = (): void => {
      if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) killGroup(child.pid)
      finish(signal?.reason)
    }
    for (const name of ["stdout", "stderr"] as const) {
      child[name].on("data", () => chunks++)
      if (name === "stdout" && onBytes) {
        child.stdout.on("data", onBytes)
        continue
      }
      child[name].setEncoding("utf8").on("data", (text: string) => {
        output[name] = appendOutput(output[name], text)
        onOutput?.(text, name)
      })
    }
    // A program that does not read its input says why in its exit code.
    child.stdin.on("error", () => undefined).end(input)
    child.on("exit", () => {
      let seen = -1
      drain = setInterval(() => {
        if (seen === chunks) finish()
        seen = chunks
      }, DRAIN_MS / 2)
    })
    child.on("close", () => finish())
    child.on("error", (error: NodeJS.ErrnoException) => {
      finish(new Failure({ code: error.code ?? "ERROR", message: `Could not start ${command}: ${error.code}.` }))
    })
    signal?.addEventListener("abort", stop)
  })
}

/** For a `check`: gives a program's output, or throws a UsageError that ends in `remedy`. */
export async function requireProgram(argv: string[], remedy: string): Promise<string> {
  const exit = await runProgram(argv, { signal: AbortSignal.timeout(60_000) }).catch((error: Error) => {
    throw new UsageError(`${error instanceof Failure ? error.message : `${argv[0]} did not answer.`} ${remedy}`)
  })
  if (exit.code !== 0) throw new UsageError(`${argv[0]} is not usable: ${lastWords(exit)} ${remedy}`)
  return exit.stdout.trim()
}

/** Turns a command for the sandbox into one for the user's machine, such as `ssh host ...`. It must pass on stdin. */
export type Launcher = (argv: string[]) => string[]

export function shellOver(launch: Launcher, env?: NodeJS.ProcessEnv): Shell {
  // On stdin, the script is in no argument list and is read by sh alone, whatever the login shell is.
  return {
    exec: (script, options) => runProgram(launch(["sh"]), { ...options, env, input: `{ ${script}\n} </dev/null\n` }),
  }
}

/** A connection for any provider that has a program like `ssh` or `docker exec -i`. */
export function connectionOver(launch: Launcher, home: string, env?: NodeJS.ProcessEnv): Connection {
  return {
    ...shellOver(launch, env),
    home,
    open: (argv) => openChannel(launch(argv), env),
    put: async (path, input) => {
      succeed(`write ${path}`, await runProgram(launch(["sh", "-c", 'cat > "$0"', path]), { input, env }))
    },
    get: async (path) => {
      const chunks: Buffer[] = []
      succeed(`read ${path}`, await runProgram(launch(["cat", path]), { env, onBytes: (chunk) => chunks.push(chunk) }))
      return Buffer.concat(chunks)
    },
  }
}

/** The user's own machine. */
export const localShell: Shell = shellOver((argv) => argv)
