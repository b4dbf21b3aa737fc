import { dot, line } from "@observablehq/plot"
import type { Figure } from "../figure"
import { LOAD_METRICS } from "../sections"
import { draw, lineLegend, type Series, tick } from "./canvas"

export function loadFigures(series: Series[]): Figure[] {
  return LOAD_METRICS.flatMap((metric): Figure[] => {
    const curves = series
      .flatMap((one) => one.column.load.map(({ steps }) => ({ one, steps })))
      .map(({ one, steps }) => ({
        one,
        // A step that failed has no y, which breaks the line there.
        points: steps.map(({ sandboxes, rows: { [metric]: row } }) => ({
          sandboxes,
          ...(row?.status === "ok" && { rate: row.aggregate, unit: row.unit }),
        })),
      }))
      .filter(({ points }) => points.some(({ unit }) => unit))
    const all = curves.flatMap(({ points }) => points)
    if (all.length === 0) return []
    const svg = draw({
      marginLeft: 52,
      x: { ticks: [...new Set(all.map(({ sandboxes }) => sandboxes))], tickFormat: tick, inset: 8, label: "sandboxes" },
      y: {
        zero: true,
        nice: true,
        ticks: 5,
        tickFormat: tick,
        grid: true,
        label: `${all.find(({ unit }) => unit)?.unit}, all together`,
      },
      marks: curves.flatMap(({ one: { colour, dash }, points }) => [
        line(points, { x: "sandboxes", y: "rate", stroke: colour, strokeDasharray: dash, strokeWidth: 2 }),
        dot(points, { x: "sandboxes", y: "rate", fill: colour }),
      ]),
    })
    const legend = lineLegend([...new Set(curves.map(({ one }) => one))])
    return [{ section: "load", title: metric, caption: "", svg, legend }]
  })
}
