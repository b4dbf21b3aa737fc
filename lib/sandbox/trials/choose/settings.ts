import { parseRows } from "../../../options/rows"
import {
  type ParsedOf,
  parseScope,
  parseTrialSettings,
  type RawOptions,
  type TrialSettings,
} from "../../../options/settings"
import { UsageError } from "../../../result/failure"
import { byWorkload, METRICS, type MetricId } from "../../../result/metrics"
import { getsNewMount, requireNewMount } from "../cold-turn"
import { withTrialWorkspace } from "../workspace"
import type { Budget } from "./budget"
import type { Placed } from "./candidates"

export interface ChooseSettings extends TrialSettings, Required<ParsedOf<"choose">> {}

/** `agent_task` is timed step by step, so its turns also give the rows of its steps. */
export function decidingRows(by: MetricId): MetricId[] {
  return by === "agent_task" ? parseRows("choose", { only: "agent" }).filter(sharesWorkload(by)) : rowsWith(by)
}

function sharesWorkload(row: MetricId): (other: MetricId) => boolean {
  return (other) => METRICS[other].workload === METRICS[row].workload
}

function rowsWith(row: MetricId): MetricId[] {
  return METRICS[row].bringsWorkload ? parseRows("choose", { only: row }) : [row]
}

/** The rows that do not decide, grouped by the turn that measures them. */
export function otherRows({ by, only }: ChooseSettings): MetricId[][] {
  const deciding = decidingRows(by)
  const others = only.filter((row) => !deciding.includes(row))
  return [...byWorkload(others).values(), ...others.flatMap((row) => (METRICS[row].workload ? [] : [[row]]))]
}

export function parseChooseSettings(options: RawOptions): ChooseSettings {
  const { by = options.exec ? "exec" : "agent_task", ...own } = parseScope("choose", options)
  if (by === "exec" && options.exec === undefined) throw new UsageError("--by exec needs --exec, the command to time")
  if (options.engine === "js" && METRICS[by].nativeOnly) {
    throw new UsageError(`--engine js cannot measure ${by}. Leave it out, or decide by another row with --by or --exec`)
  }
  const shown = options.only === undefined ? [] : parseRows("choose", options)
  return { ...parseTrialSettings("choose", { ...options, only: [...decidingRows(by), ...shown] }), ...own, by }
}

/** Checks the input, without contacting anything. */
export async function setUpChoice(
  placed: Placed[],
  options: RawOptions,
  signal?: AbortSignal,
): Promise<ChooseSettings> {
  const settings = parseChooseSettings(options)
  const isAnyNew = placed.some(({ store, provider }) => getsNewMount(store, provider))
  for (const { store, provider } of placed) {
    if (settings.cold) requireNewMount(store, provider, "--cold")
    else if (settings.by === "attach" && (isAnyNew || store.sharing === "private"))
      requireNewMount(store, provider, "--by attach")
  }
  return withTrialWorkspace(settings, placed, signal)
}

/** Shortens the waits that the user did not set, so that they fit the budget. */
export function withinBudget<Settings extends ChooseSettings>(settings: Settings, { limits }: Budget): Settings {
  const { given, settle_s, look_again_s } = settings
  return {
    ...settings,
    settle_s: given.includes("settle") ? settle_s : Math.min(settle_s, limits.settle),
    look_again_s: given.includes("lookAgain") ? look_again_s : Math.min(look_again_s, limits.lookAgain),
  }
}
