/** The input of Bencher and of github-action-benchmark, which keep a history of figures. */
import { loadRowIds } from "../../result/trial-schemas/load"
import { convert } from "../model/row-metric"
import type { Column, Comparison, Explained, Row } from "../model/types"
import { plain } from "../text"

/** One figure, under a name that stays the same from run to run. */
interface Point extends Pick<Row, "unit" | "better"> {
  name: string
  value: number
  range: [number, number] | null
  facts: string[]
}

function rowPoints({ id, unit, better, cells }: Row, columns: Column[]): Point[] {
  return cells.flatMap(({ figures, unranked, work, caveats }, at): Point[] => {
    if (!figures || unranked) return []
    const { median, min, max } = figures
    const range: Point["range"] = min === null || max === null ? null : [min, max]
    const facts = [...Object.values(work), ...caveats.map(({ text }) => text)]
    return [{ name: `${columns[at]?.label}/${id}`, unit, better, value: median, range, facts }]
  })
}

function loadPoints({ label, load }: Column): Point[] {
  const steps = load.at(-1)?.steps ?? []
  return loadRowIds(steps).flatMap((id) =>
    steps.flatMap(({ sandboxes, rows: { [id]: row } }): Point[] => {
      if (row?.status !== "ok") return []
      const name = `${label}/load:${id}:${sandboxes}`
      return [{ name, unit: row.unit, better: "higher", value: row.aggregate, range: null, facts: [] }]
    }),
  )
}

function explanationPoints({ store, explanation }: Explained): Point[] {
  if (!explanation || explanation.stopped) return []
  const point = { unit: "s", better: "lower", range: null, facts: ["traced"] } satisfies Partial<Point>
  return [{ ...point, name: `${store}/explain:store`, value: explanation.store_s }]
}

function pointsOf({ rows, columns, explanations = [] }: Comparison): Point[] {
  const ofRows = rows.flatMap((row) => rowPoints(row, columns))
  return [...ofRows, ...columns.flatMap(loadPoints), ...explanations.flatMap(explanationPoints)]
}

/** Names the cells that neither format has, as they have no figure or one that cannot be ranked. */
export function omittedLines({ rows, columns }: Comparison): string[] {
  return rows.flatMap(({ label, cells }) =>
    cells.flatMap(({ error, unranked }, at) => {
      const reason = unranked ?? error?.message
      return reason ? `not exported: ${label} on ${columns[at]?.label}: ${reason}` : []
    }),
  )
}

function jsonText(value: unknown): string {
  return `${plain(JSON.stringify(value))}\n`
}

/** Bencher's own measures are `latency` in nanoseconds and `throughput` in operations a second. It creates any other. */
export function toBencher(comparison: Comparison): string {
  const benchmarks = pointsOf(comparison).map(({ name, unit, better, value, range }) => {
    const isBytes = convert(1, unit, "MB/s") !== undefined
    const [measure, inUnit] =
      better === "lower" ? ["latency", "ns"] : isBytes ? ["megabytes-per-second", "MB/s"] : ["throughput", unit]
    const scaled = (amount: number): number => convert(amount, unit, inUnit) as number
    const bounds = range && { lower_value: scaled(range[0]), upper_value: scaled(range[1]) }
    return [name, { [measure]: { value: scaled(value), ...bounds } }]
  })
  return jsonText(Object.fromEntries(benchmarks))
}

/** The tool `customSmallerIsBetter` has one direction, so a rate becomes the time for a unit of work. */
export function toGithubBenchmark(comparison: Comparison): string {
  const entries = pointsOf(comparison).flatMap(({ name, unit, better, value, range, facts }) => {
    const isRate = better === "higher"
    const asTime = (amount: number): number => (isRate ? 1000 / amount : amount)
    const perUnit = unit === "IOPS" ? "op" : unit.replace(/s?\/s$/, "")
    const ends = range?.map(asTime).sort((a, b) => a - b)
    if (!Number.isFinite(asTime(value))) return []
    return {
      name,
      unit: isRate ? `ms/${perUnit}` : unit,
      value: asTime(value),
      ...(ends?.every(Number.isFinite) && { range: ends.map((end) => Number(end.toPrecision(4))).join(" to ") }),
      ...(facts.length > 0 && { extra: facts.join("; ") }),
    }
  })
  return jsonText(entries)
}
