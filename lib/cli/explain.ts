import { formatValue } from "../options/values"
import { UsageError } from "../result/failure"
import { planExplanation, runExplanation } from "../sandbox/trials/explain/explain"
import { setUpExplanation } from "../sandbox/trials/explain/settings"
import type { Plan } from "../sandbox/trials/trial"
import { measureAndReport, parseReportOutput } from "./answering"
import type { Action } from "./command"
import { showPlan } from "./dry-run"
import { traceInPlace } from "./explain-in-place"

const USAGE =
  "explain takes a command after --, or one candidate, as in: archil-bench explain -- git status, or archil-bench explain /mnt/ws"

export const action: Action = async (words, options, name, afterDashes) => {
  const candidates = words.slice(0, words.length - afterDashes.length)
  if (afterDashes.length > 0 && candidates.length > 0) {
    throw new UsageError(
      `a command after -- runs in the current folder. On ${formatValue(candidates[0])}, give it as --exec`,
    )
  }
  if (afterDashes.length > 0) return traceInPlace(afterDashes, options)
  if (candidates.length !== 1) throw new UsageError(USAGE)
  const output = parseReportOutput(options)
  const setup = await setUpExplanation(candidates[0] as string, options)
  if (!output.cli.dryRun) return measureAndReport(output, (controls) => runExplanation(setup, controls))
  const setups = [{ ...setup, stores: [setup.store] }]
  const plan = (): Plan => planExplanation(setup)
  return showPlan({ command: name, setups, plan, planOf: plan }, output.cli)
}
