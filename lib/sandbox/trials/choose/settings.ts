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
