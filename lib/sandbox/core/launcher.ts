import { type RunOptions, runProgram } from "../../process/spawn"
import { openChannel } from "./channel"
import type { Connection } from "./connection"
import { MarkedCommand } from "./login-shell"
import { type Exit, type Shell, succeed } from "./shell"

/** Turns a command for the sandbox into one for the user's machine, such as `ssh host ...`. It must pass on stdin. */
export type Launcher = ((argv: string[]) => string[]) & {
  /** Set it if a login shell runs the command. The text that its start-up files print is then left out. */
  loginShell?: boolean
}

interface CommandOptions extends RunOptions {
  /** Receives stdout as bytes, in place of the text in the result. */
  onBytes?(chunk: Buffer): void
}

export async function runOver(
  launch: Launcher,
  argv: string[],
  { onBytes, ...options }: CommandOptions,
): Promise<Exit> {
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
