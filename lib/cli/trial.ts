import { parseScope, parseTrialSettings } from "../options/settings"
import { formatValue } from "../options/values"
import { toLines } from "../report/formats/terminal"
import { EIGHTY_COLUMNS } from "../report/formats/wrap"
import { summariseSandboxes } from "../report/sandbox-summary"
import { UsageError } from "../result/failure"
import { isProviderFile } from "../sandbox/providers/file/provider"
import { createProvider } from "../sandbox/providers/table"
import { planVolumeCheck } from "../sandbox/trials/optional-volume"
import { runTrial, setUp } from "../sandbox/trials/run-trial"
import { TRIALS } from "../sandbox/trials/table"
import { sumPlans, type TrialKind } from "../sandbox/trials/trial"
import type { Action } from "./command"
import { showPlan } from "./dry-run"
import { measureAndPrint, parseOutput } from "./measuring"

/** The command line of any trial. */
export const action: Action = async ([name = "local", ...rest], options, command) => {
  const kind = TRIALS[command as TrialKind["command"]]
  const hint = "A directory is --store PATH."
  if (rest.length > 0) throw new UsageError(`${command} takes one provider; got ${formatValue(rest[0])} too. ${hint}`)
  if (name.includes("/") && !isProviderFile(name))
    throw new UsageError(`${command} takes a provider; got ${formatValue(name)}. ${hint}`)
  const cli = parseOutput(options)
  const provider = createProvider(name, parseScope("provider", options))
  const setup = await setUp(kind, provider, cli.stores, parseTrialSettings(command, options))
  if (cli.dryRun)
    return showPlan(
      { command, setups: [setup], plan: () => sumPlans([planVolumeCheck(setup), kind.plan(setup)]), planOf: kind.plan },
      cli,
    )
  return measureAndPrint(
    cli,
    (controls) => runTrial(kind, setup, controls),
    (result) => toLines(summariseSandboxes(result), EIGHTY_COLUMNS),
  )
}
