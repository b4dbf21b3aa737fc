import { parseScope } from "../options/settings"
import { formatValue } from "../options/values"
import { toLines } from "../report/formats/terminal"
import { summariseSandboxes } from "../report/sandbox-summary"
import { UsageError } from "../result/failure"
import { createProvider } from "../sandbox/providers/table"
import { createStore } from "../sandbox/stores/table"
import { runTeardown } from "../sandbox/trials/teardown"
import type { Action } from "./command"
import { measureAndPrint, parseOutput } from "./measuring"

export const action: Action = async (words, options) => {
  if (words.length > 0) throw new UsageError(`teardown takes no argument; got ${formatValue(words[0])}`)
  const stepLimitS = parseScope("directory", options).stall_timeout_s
  const cli = parseOutput(options)
  const adapters = { provider: createProvider, store: createStore }
  return measureAndPrint(
    cli,
    ({ signal }) => runTeardown({ adapters, stepLimitS, dryRun: cli.dryRun, signal }),
    (result) => toLines(summariseSandboxes(result)),
  )
}
