/** Which rows a command measures, from `--only` and `--exec`. */
import { UsageError } from "../result/failure"
import { findMetric, GROUPS, METRICS, type MetricId, metricsIn } from "../result/metrics"
import type { CommandName } from "./commands"
import { formatValue, listOf, oneOf, type ValueType } from "./values"

/** A directory's `read` needs a run of its own to be cold, so no group has it. */
function rowsOfGroup(command: CommandName, group: string): MetricId[] {
  const rows = metricsIn(command).filter((id) => METRICS[id].group === group)
  return command === "directory" ? rows.filter((id) => !METRICS[id].readOnly) : rows
}

/** Each name that the command's `--only` takes, and the rows that it stands for. */
export function rowsByName(command: CommandName, choices: MetricId[] = metricsIn(command)): Map<string, MetricId[]> {
  const withWorkload = (id: MetricId): MetricId[] =>
    METRICS[id].bringsWorkload ? choices.filter((other) => METRICS[other].workload === METRICS[id].workload) : [id]
  const groups = GROUPS.map((group) => [group, rowsOfGroup(command, group)] as const)
  const all = groups.flatMap(([, rows]) => rows)
  const names = [...choices.map((id) => [id, withWorkload(id)] as const), ...groups, ["all", all] as const]
  return new Map(names.filter(([, rows]) => rows.length > 0))
}

/** As `oneOf`, and the error for a row of another command names that command. */
export function rowName<Name extends string>(command: CommandName, names: Name[]): ValueType<Name, Name> {
  const type = oneOf(names)
  const parse = (flag: string, value: unknown): Name => {
    const others = typeof value === "string" && !names.includes(value as Name) ? findMetric(value)?.commands : undefined
    const other = others?.find((name) => name !== "directory")
    if (!other) return type.parse(flag, value)
    const store = command === "directory" ? " --store DIR" : ""
    throw new UsageError(
      `${flag} takes ${names.join(", ")}; got ${formatValue(value)}. That row is measured by: archil-bench ${other}${store} --only ${value}`,
    )
  }
  return { ...type, parse }
}

/** The rows to measure, in the table's order. `--exec` adds its row to `--only`, and replaces the default. */
export function parseRows(
  command: CommandName,
  { only, exec, prepare }: Readonly<Record<string, unknown>>,
  choices: MetricId[] = metricsIn(command),
): MetricId[] {
  const names = rowsByName(command, choices)
  const hasExec = Boolean(exec) && choices.includes("exec")
  const byDefault = hasExec ? [] : ["method"]
  const asked = only === undefined ? byDefault : listOf(rowName(command, [...names.keys()])).parse("--only", only)
  const rows = new Set(asked.flatMap((name) => names.get(name) ?? []))
  if (exec === "") throw new UsageError("--exec is empty: give the command to time")
  if (hasExec) rows.add("exec")
  else if (rows.has("exec")) throw new UsageError("the row exec needs --exec, the command to time")
  else if (prepare && !exec) throw new UsageError("--prepare needs --exec, the command to time")
  return choices.filter((id) => rows.has(id))
}
