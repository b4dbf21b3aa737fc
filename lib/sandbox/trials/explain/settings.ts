import { parseScope, type RawOptions } from "../../../options/settings"
import { flagOf, givenOptions } from "../../../options/table"
import { UsageError } from "../../../result/failure"
import { type CandidateSpec, type Placed, placeCandidate } from "../choose/candidates"
import { type ChooseSettings, setUpChoice } from "../choose/settings"

/** The size of the agent's task. On a store that is milliseconds away, the usual size leaves no time for `--try`. */
const TASK_FILES = 200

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
  const own = { ...options, files: options.files ?? TASK_FILES, engine: "native" }
  return { ...placed, settings: { ...(await setUpChoice([placed], own, signal)), ...parseScope("explain", options) } }
}
