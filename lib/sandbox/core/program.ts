import type { Socket } from "node:net"
import { PassThrough } from "node:stream"
import { killDescendants } from "../../process/descendants"
import { readKernelFile } from "../../process/kernel-file"
import { killGroup, type RunOptions, runProgram, startProgram } from "../../process/spawn"
import { timeoutSignal } from "../../process/timeout"
import { Failure, UsageError } from "../../result/failure"
import type { Channel, Connection } from "./connection"
import { MarkedCommand } from "./login-shell"
import { type Exit, outputTail, type Shell, succeed, TAIL_CHARACTERS } from "./shell"

/** For a `check`: returns the output of a program, or of a command run by `launch`, or throws a UsageError that ends in `remedy`. */
export async function requireProgram(
  argv: string[],
  remedy: string,
  launch: Launcher = (same) => same,
): Promise<string> {
  const [program] = launch(argv)
  const exit = await runOver(launch, argv, { signal: timeoutSignal(60) }).catch((error: Error) => {
    throw new UsageError(`${error instanceof Failure ? error.message : `${program} did not answer.`} ${remedy}`)
  })
  if (exit.code !== 0) throw new UsageError(`${program} is not usable: ${outputTail(exit)} ${remedy}`)
  return exit.stdout.trim()
}

/** Turns a command for the sandbox into one for the user's machine, such as `ssh host ...`. It must pass on stdin. */
export type Launcher = ((argv: string[]) => string[]) & {
  /** Set it if a login shell runs the command. The text that its start-up files print is then left out. */
  loginShell?: boolean
}

interface CommandOptions extends RunOptions {
  /** Receives stdout as bytes, in place of the text in the result. */
  onBytes?(chunk: Buffer): void
}

async function runOver(launch: Launcher, argv: string[], { onBytes, ...options }: CommandOptions): Promise<Exit> {
  const marked = launch.loginShell ? new MarkedCommand() : undefined
  const { code, stdout, stderr } = await runProgram(launch(marked?.wrap(argv) ?? argv), {
    ...options,
    filter: (chunk, stream) => {
      const bytes = marked?.[stream].write(chunk) ?? chunk
      if (stream === "stderr" || !onBytes) return bytes
      onBytes(bytes)
      return Buffer.alloc(0)
    },
    // A background job of a start-up file can keep the login open for ever.
    isComplete: () => marked?.ended ?? false,
  })
  if (!marked) return { code, stdout, stderr }
  return { code: marked.exitCode(code), stdout, stderr: marked.startError(code) + stderr }
}

export function shellOver(launch: Launcher, env?: NodeJS.ProcessEnv): Shell {
  // On stdin, the script is in no argument list and is read by sh alone, whatever the login shell is.
  return {
    exec: (script, options) => runOver(launch, ["sh"], { ...options, env, input: `{ ${script}\n} </dev/null\n` }),
  }
}

/** A connection for any provider that has a program like `ssh` or `docker exec -i`. */
export function connectionOver(launch: Launcher, home: string, env?: NodeJS.ProcessEnv): Connection {
  return {
    ...shellOver(launch, env),
    home,
    open: (argv) => openChannel(launch(argv), env),
    put: async (path, input) => {
      succeed(`write ${path}`, await runOver(launch, ["sh", "-c", 'cat > "$0"', path], { input, env }))
    },
    get: async (path) => {
      const chunks: Buffer[] = []
      succeed(`read ${path}`, await runOver(launch, ["cat", path], { env, onBytes: (chunk) => chunks.push(chunk) }))
      return Buffer.concat(chunks)
    },
  }
}

/** The user's own machine. */
export const localShell: Shell = shellOver((argv) => argv)

/** How long a program has to end by itself once its input is closed. */
const EXIT_MS = 2000

/** Starts a program on the user's machine, such as `ssh host ...`. */
export function openChannel(argv: string[], env?: NodeJS.ProcessEnv): Channel {
  const unstarted = new PassThrough().on("error", () => undefined)
  const child = startProgram(argv, { env }, (failure) => unstarted.destroy(failure))
  if (!child) return { input: new PassThrough().resume(), output: unstarted, said: () => "", close: () => undefined }
  let stderr = ""
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-TAIL_CHARACTERS)
  })
  // A broken pipe reaches the reader as the end of the output.
  child.stdin.on("error", () => undefined)
  child.stdout.on("error", () => undefined)
  for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) handle.unref()
  const kill = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) killGroup(child.pid)
  }
  return {
    input: child.stdin,
    output: child.stdout,
    said: () => stderr,
    close: () => {
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy()
      setTimeout(kill, EXIT_MS).unref()
    },
  }
}

/** Runs a script on the user's machine under a unique label, by which a later process can find it. */
export function runLabelled(label: string, script: string, signal: AbortSignal): Promise<Exit> {
  return runProgram(["sh", "-s", label], { signal, input: `{ ${script}\n} </dev/null\n` })
}

/** Kills the scripts with these labels that are still running, with their descendants. Only Linux shows the labels. */
export function stopLabelled(labels: string[]): void {
  const wanted = new Set(labels.map((label) => `sh\0-s\0${label}\0`))
  // The name comes first, as reading the arguments of a process that is stuck in a mount can block.
  killDescendants(({ name, pid }) => name === "sh" && wanted.has(readKernelFile(`/proc/${pid}/cmdline`)))
}
