import { timeoutSignal } from "../../process/timeout"
import { bundleCode } from "../agent/bundle"
import type { Operations } from "../agent/operations"
import { callAgent } from "./agent-call"
import { type Shell, sh } from "./shell"

const END = "ARCHIL_BENCH_END_OF_BUNDLE"

/**
 * Runs one of the agent's operations on a machine where no bundle is deployed, such as a provider's host. Node reads the
 * bundle from the script, so nothing is written there.
 */
export async function askHost<Name extends keyof Operations>(
  shell: Shell,
  node: string,
  operation: Name,
  input: Parameters<Operations[Name]>[0],
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<Operations[Name]>>> {
  const { value } = await callAgent({
    argv: [node, "--input-type=module", "-"],
    operation,
    input,
    signal,
    run: (script, options) => shell.exec(`${script} <<'${END}'\n${bundleCode()}\n${END}`, options),
    kill: (pid) => shell.exec(sh`kill -TERM ${pid}`, { signal: timeoutSignal(5) }),
  })
  return value as Awaited<ReturnType<Operations[Name]>>
}
