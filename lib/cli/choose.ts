import { parseScope } from "../options/settings"
import { placeCandidates } from "../sandbox/trials/choose/candidates"
import { runChoice } from "../sandbox/trials/choose/choose"
import { planChoice, planOf } from "../sandbox/trials/choose/plan"
import { setUpChoice } from "../sandbox/trials/choose/settings"
import { measureAndReport, parseReportOutput } from "./answering"
import type { Action } from "./command"
import { showPlan } from "./dry-run"

export const action: Action = async (candidates, options, command) => {
  const output = parseReportOutput(options)
  const placed = placeCandidates(candidates, parseScope("provider", options))
  const settings = await setUpChoice(placed, options)
  if (!output.cli.dryRun) return measureAndReport(output, (controls) => runChoice(placed, settings, controls))
  const setups = placed.map(({ provider, store }) => ({ provider, stores: [store], settings }))
  return showPlan({ command, setups, plan: () => planChoice(placed, settings), planOf: planOf(settings) }, output.cli)
}
