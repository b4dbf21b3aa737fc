import { parseScope, type RawOptions } from "../../../options/settings"
import { flagOf, OPTION_ROWS } from "../../../options/table"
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

/** The options, besides those of the command line's output, that mean something in the user's own folder. */
const IN_PLACE_OPTIONS = ["budget", "expectFs"]

function givenOptions(options: RawOptions): typeof OPTION_ROWS {
  return OPTION_ROWS.filter(([name, { scope }]) => options[name] && (scope !== "cli" || name === "dryRun"))
}

/** A command in the user's own folder is never stopped by a budget that the user did not give. */
export function parseInPlace(options: RawOptions): { budgetS?: number; expectFs?: string } {
  const unusable = givenOptions(options).find(([name]) => !IN_PLACE_OPTIONS.includes(name))
  if (unusable) {
    throw new UsageError(
      `${flagOf(unusable[0])} needs a candidate, as a command after -- runs only once, in your own folder. To work in a copy: archil-bench explain STORE --workspace . --exec COMMAND`,
    )
  }
  const budgetS = options.budget === undefined ? undefined : parseScope("choose", options).budget_s
  return { budgetS, expectFs: parseScope("directory", options).expect_fs }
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
