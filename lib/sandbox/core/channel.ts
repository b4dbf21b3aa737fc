import type { Socket } from "node:net"
import { PassThrough } from "node:stream"
import { killGroup, startProgram } from "../../process/spawn"
import type { Channel } from "./connection"
import { TAIL_CHARACTERS } from "./shell"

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
