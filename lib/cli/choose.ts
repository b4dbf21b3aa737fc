import { parseScope } from "../options/settings"
import { sentences } from "../report/document"
import { type Line, toLines } from "../report/formats/terminal"
import { render } from "../report/render"
import { leftBehindLines } from "../report/sandbox-summary"
import { UsageError } from "../result/failure"
import type { SandboxResult } from "../result/sandbox-schema"
import { placeCandidates } from "../sandbox/trials/choose/candidates"
import { runChoice } from "../sandbox/trials/choose/choose"
import { planChoice } from "../sandbox/trials/choose/plan"
import { setUpChoice } from "../sandbox/trials/choose/settings"
import type { Action } from "./command"
import { parseFormat } from "./compare"
import { showPlan } from "./dry-run"
import { jsonLine, measureAndPrint, parseOutput } from "./measuring"

/** The warnings about storage that outlasts the run. */
const REMAINS = ["no-delete", "volume-retained"]

function errorLines(result: SandboxResult): Line[] {
  const { error, outcome } = result
  const remaining = result.stores.flatMap(({ warnings }) => warnings.filter(({ code }) => REMAINS.includes(code)))
  const lines = [
    ...remaining.map(({ message }) => `warning: ${message}`),
    ...leftBehindLines(result),
    ...(error && outcome === "failed" ? [`error: ${error.message}`] : []),
  ]
  return toLines(sentences(lines, "error"))
}

export const action: Action = async (candidates, options, command) => {
  const cli = parseOutput(options)
  const format = parseFormat(cli.format)
  if (cli.json && cli.format) throw new UsageError("give --json for the result or --format for a report, not both")
  const placed = placeCandidates(candidates, parseScope("provider", options))
  const settings = await setUpChoice(placed, options)
  if (cli.dryRun) {
    const setups = placed.map(({ provider, store }) => ({ provider, stores: [store], settings }))
    return showPlan({ command, setups, plan: planChoice(placed, settings) }, cli)
  }
  const report = (result: SandboxResult): string => (result.decision ? render(result, format) : "")
  const output = cli.json ? jsonLine : report
  return measureAndPrint(
    { ...cli, noJson: cli.noJson && format === "json" },
    (controls) => runChoice(placed, settings, controls),
    errorLines,
    output,
  )
}
