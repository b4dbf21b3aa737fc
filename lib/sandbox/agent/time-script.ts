import { spawn } from "node:child_process"
import { once } from "node:events"
import { watchForPauses } from "../../process/pauses"
import { environmentWith, RUN_COMMAND } from "../../process/shell-command"
import type { AgentContext } from "./protocol"

/**
 * Runs a shell command, and returns its exit code. Unlike with `runProgram`, the command stays in the agent's process
 * group and writes straight to the agent's stderr, so a cut reaches it and the agent does no work while it is timed.
 */
export async function runScript(script: string, signal: AbortSignal): Promise<number> {
  const child = spawn("sh", ["-c", RUN_COMMAND], { env: environmentWith(script), stdio: ["ignore", 2, 2], signal })
  const [code] = (await once(child, "exit")) as [number | null]
  return code ?? 137
}

/** Times a shell command inside the sandbox, so that the provider's round trip is not counted. */
export async function timeScript(
  { script }: { script: string },
  { signal }: AgentContext,
): Promise<{ seconds: number; code: number; paused: boolean }> {
  const watch = watchForPauses()
  const began = performance.now()
  const code = await runScript(script, signal)
  return { seconds: (performance.now() - began) / 1000, code, paused: await watch.stop() }
}
