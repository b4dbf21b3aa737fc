import { spawn } from "node:child_process"
import type { Socket } from "node:net"
import type { Readable, Writable } from "node:stream"
import { killGroup } from "../../target/process-group"

/** How long a program has to end by itself once its input is closed. */
const LEAVE_MS = 2000

/** A running program in a sandbox, with its stdin and stdout as bytes. It must not keep the process alive. */
export interface Channel {
  input: Writable
  output: Readable
  /** The end of its stderr so far. */
  said(): string
  close(): void
}

/** Starts a program on the user's machine, such as `ssh host ...`. */
export function openChannel([command = "", ...args]: string[], env?: NodeJS.ProcessEnv): Channel {
  const child = spawn(command, args, { env: { ...process.env, ...env }, detached: true })
  let said = ""
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    said = (said + text).slice(-4000)
  })
  // The reader learns of a broken pipe from the end of the output.
  child.stdin.on("error", () => undefined)
  child.on("error", (error) => child.stdout.destroy(error))
  child.stdout.on("error", () => undefined)
  for (const handle of [child, ...([child.stdin, child.stdout, child.stderr] as Socket[])]) handle.unref()
  const kill = (): void => {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) killGroup(child.pid)
  }
  return {
    input: child.stdin,
    output: child.stdout,
    said: () => said,
    close: () => {
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy()
      setTimeout(kill, LEAVE_MS).unref()
    },
  }
}
