import { UsageError } from "../result/failure"
import { environmentNotes } from "./environment"
import { gather, type Input } from "./input/sources"
import { levelsFor } from "./judgement/contrast"
import { withDecision, withTableRatios } from "./judgement/decided"
import { gateOf } from "./judgement/gate"
import { judge } from "./judgement/judge"
import { checkRequirements } from "./judgement/requirements"
import { groupIntoColumns } from "./model/grouping"
import { tabulate } from "./model/tabulate"
import type { Comparison, Row } from "./model/types"

export interface CompareOptions {
  /** Fills `gate` with the figures that are worse than the first column by more than this percentage. */
  failOnRegression?: number
  /** Fills `requirements`. Each is a limit that every column must meet, such as `create<10ms`. */
  require?: readonly string[]
}

const NO_MEASUREMENTS = "it holds no measurements. The results of mark, clean, teardown and explain have none"

function checkArguments(inputs: readonly Input[], percent: number | undefined): void {
  if (!Array.isArray(inputs) || inputs.length === 0) throw new UsageError("name at least one saved result")
  for (const input of inputs) {
    if (typeof input?.name !== "string") throw new UsageError("each input needs a name and its content")
    if (input.label !== undefined && (typeof input.label !== "string" || input.label.trim() === "")) {
      throw new UsageError(`${input.name}: a label must be text that is not empty`)
    }
  }
  if (percent !== undefined && !(Number.isFinite(percent) && percent >= 0)) {
    throw new UsageError("failOnRegression must be a percentage of 0 or more")
  }
}

/** Commands that hide different values look the same, so every format says why they are not ranked. */
function hiddenValueNotes(rows: Row[]): string[] {
  const reasons = rows.flatMap(({ cells }) => cells.flatMap(({ against_first }) => against_first?.reason ?? []))
  return [...new Set(reasons)].filter((reason) => reason.includes("hidden values")).map((why) => `Not ranked: ${why}.`)
}

/** Compares saved results. Throws a `UsageError` that names any input that cannot be used. */
export function compare(
  inputs: readonly Input[],
  { failOnRegression, require: rules = [] }: CompareOptions = {},
): Comparison {
  checkArguments(inputs, failOnRegression)
  if (!Array.isArray(rules)) throw new UsageError("require must be a list of rules, as in ['create<10ms']")
  const isGate = failOnRegression !== undefined
  const {
    sources,
    persistence,
    notes,
    unmeasured,
    decision: saved,
    explanations,
  } = gather([...inputs], isGate, isGate || rules.length > 0)
  const { columns, rows } = tabulate(groupIntoColumns(sources, !isGate))
  // Without one of its files, the gate would use the wrong baseline, or pass with nothing checked.
  const emptySource = sources.find(
    ({ name, label }) =>
      unmeasured.includes(name) &&
      !sources.some((other) => label !== undefined && other.label === label && other.entries.length > 0),
  )
  if (emptySource && (isGate || rules.length > 0 || columns.length + persistence.length === 0))
    throw new UsageError(`${emptySource.name}: ${NO_MEASUREMENTS}`)
  if (isGate && columns.length < 2) throw new UsageError("a regression needs two columns, the baseline first")

  const decision = saved && withTableRatios(saved, { columns, rows })
  const judging = { columns, levels: levelsFor(rows) }
  const judged = rows.map((row) => judge(row, judging))
  return {
    columns,
    rows: judged.map((row) => (decision && row.id === decision.by ? withDecision(row, columns, decision) : row)),
    persistence,
    level: judging.levels.current,
    notes: [
      ...notes,
      ...unmeasured.map((name) => `${name} holds no measurements.`),
      ...hiddenValueNotes(judged),
      ...environmentNotes(columns),
    ],
    gate: isGate ? gateOf(rows, failOnRegression, judging) : null,
    ...(decision && { decision, task: sources[0]?.entries[0]?.readings.get(decision.by)?.work }),
    ...(explanations.length > 0 && { explanations }),
    ...(rules.length > 0 && { requirements: checkRequirements(rules, { columns, rows }) }),
  }
}
