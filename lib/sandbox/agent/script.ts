/** Runs shell commands inside the sandbox. */
import { type ChildProcess, spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { closeSync, fstatSync, openSync, readSync, unlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { watchForPauses } from "../../process/pauses"
import { environmentWith, RUN_COMMAND } from "../../process/shell-command"
import type { AgentContext } from "./protocol"

const KEPT_BYTES = 65536

export interface ScriptExit {
  code: number
  /** The end of both streams. */
  output: string
}

/** The output goes to an unlinked file: a daemon cannot keep that open as it would a pipe, and reading it costs no time. */
export class Script {
  readonly child: ChildProcess
  private readonly log: number

  /** Unless it is `detached`, the command stays in the agent's process group, so that a cut reaches it. */
  constructor(command: string, env: AgentContext["env"], options: { signal?: AbortSignal; detached?: boolean }) {
    const path = join(tmpdir(), `archil-bench-output-${randomUUID()}`)
    this.log = openSync(path, "ax+", 0o600)
    unlinkSync(path)
    const stdio: ["ignore", number, number] = ["ignore", this.log, this.log]
    this.child = spawn("sh", ["-c", RUN_COMMAND], { ...options, env: { ...environmentWith(command), ...env }, stdio })
  }

  async exitCode(): Promise<number> {
    return ((await once(this.child, "exit"))[0] as number | null) ?? 137
  }

  /** Waits for `outcome`, and adds the output so far. */
  async finish<T>(outcome: Promise<T>): Promise<T & Pick<ScriptExit, "output">> {
    try {
      const value = await outcome
      const buffer = Buffer.alloc(KEPT_BYTES)
      const count = readSync(this.log, buffer, 0, KEPT_BYTES, Math.max(0, fstatSync(this.log).size - KEPT_BYTES))
      return { ...value, output: buffer.toString("utf8", 0, count) }
    } finally {
      closeSync(this.log)
    }
  }
}

/** Times a shell command inside the sandbox, so that the provider's round trip is not counted. */
export async function runScript(
  { script }: { script: string },
  { env, signal }: Pick<AgentContext, "env" | "signal">,
): Promise<ScriptExit & { seconds: number; paused: boolean }> {
  const watch = watchForPauses()
  const began = performance.now()
  const running = new Script(script, env, { signal })
  const timed = running.exitCode().then((code) => ({ code, seconds: (performance.now() - began) / 1000 }))
  let paused = false
  const exit = await running.finish(timed).finally(async () => {
    paused = await watch.stop()
  })
  return { ...exit, paused }
}
