import { parseScope, type RawOptions } from "../../../options/settings"
import { flagOf, givenOptions, OPTIONS } from "../../../options/table"
import { UsageError } from "../../../result/failure"
import { type CandidateSpec, type Placed, placeCandidate } from "../choose/candidates"
import { type ChooseSettings, setUpChoice } from "../choose/settings"

export interface ExplainSettings extends ChooseSettings {
  try: boolean
}

export interface ExplainSetup extends Placed {
  settings: ExplainSettings
}

/** Checks the input, without contacting anything. */
export async function setUpExplanation(
  spec: CandidateSpec,
  options: RawOptions,
  signal?: AbortSignal,
): Promise<ExplainSetup> {
  const unusable = givenOptions(options).find(([, { commands }]) => !commands.includes("explain"))
  if (unusable) throw new UsageError(`explain has no use for ${flagOf(unusable[0])}`)
  if (options.exec !== undefined && options.files !== undefined) {
    throw new UsageError("--files sizes the agent's task, and --exec replaces that task. Give one of them")
  }
  const placed = placeCandidate(spec, parseScope("provider", options))
  const own = { ...options, files: options.files ?? OPTIONS.files.defaultIn.explain, engine: "native" }
  return { ...placed, settings: { ...(await setUpChoice([placed], own, signal)), ...parseScope("explain", options) } }
}
