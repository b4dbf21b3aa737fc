/** The plots of load and durability. */
import { barX, dot, line, text } from "@observablehq/plot"
import { loadRowIds } from "../../result/trial-schemas/load"
import { durabilityTrials, verdictText } from "../checks/durability"
import type { Figure } from "../figure"
import { findById, plain } from "../text"
import { bands, draw, lineLegend, type Series, swatch, tick } from "./canvas"

function loadFigure(series: Series[], id: string, unit: string): Figure {
  const curves = series
    .flatMap((one) => one.column.load.map(({ steps }) => ({ one, steps })))
    .map(({ one, steps }) => ({
      one,
      // A step that failed has no rate, which breaks the line there.
      points: steps.map(({ sandboxes, rows }) => {
        const row = findById(rows, id)
        return { sandboxes, rate: row?.status === "ok" && row.unit === unit ? row.aggregate : undefined }
      }),
    }))
    .filter(({ points }) => points.some(({ rate }) => rate !== undefined))
  const counts = new Set(curves.flatMap(({ points }) => points.map(({ sandboxes }) => sandboxes)))
  const svg = draw({
    marginLeft: 52,
    x: { ticks: [...counts], tickFormat: tick, inset: 8, label: "sandboxes" },
    y: { zero: true, nice: true, ticks: 5, tickFormat: tick, grid: true, label: `${plain(unit)}, all together` },
    marks: curves.flatMap(({ one: { colour, dash }, points }) => [
      line(points, { x: "sandboxes", y: "rate", stroke: colour, strokeDasharray: dash, strokeWidth: 2 }),
      dot(points, { x: "sandboxes", y: "rate", fill: colour }),
    ]),
  })
  const legend = lineLegend([...new Set(curves.map(({ one }) => one))])
  return { section: "load", title: id, caption: "", svg, legend }
}

/** One figure for each row and unit. */
export function loadFigures(series: Series[]): Figure[] {
  const steps = series.flatMap(({ column }) => column.load.flatMap((load) => load.steps))
  return loadRowIds(steps).flatMap((id) => {
    const rows = steps.map((step) => findById(step.rows, id))
    const units = new Set(rows.flatMap((row) => (row?.status === "ok" ? row.unit : [])))
    return [...units].map((unit) => loadFigure(series, id, unit))
  })
}

const FILLS = { kept: "var(--good-wash)", lost: "var(--bad-wash)", inconclusive: "var(--wash)" }

export function durabilityFigure(series: Series[]): Figure[] {
  const trials = durabilityTrials(series.map(({ column }) => column))
  if (trials.length === 0) return []
  const bars = trials.flatMap(({ verdict, acknowledged, lost }, at) => {
    if (verdict === "inconclusive" || acknowledged === 0) return [{ at, share: 100, fill: FILLS.inconclusive }]
    const share = (100 * lost) / acknowledged
    return [
      { at, share, fill: FILLS.lost },
      { at, share: 100 - share, fill: FILLS.kept },
    ]
  })
  const words = trials.map((trial, at) => ({ at, words: verdictText(trial) }))
  const svg = draw({
    ...bands(trials.map(({ label }) => label)),
    x: { domain: [0, 100], ticks: [0, 25, 50, 75, 100], label: "% of fsynced records" },
    marks: [
      barX(bars, { x: "share", y: "at", fill: "fill" }),
      text(words, { y: "at", text: "words", frameAnchor: "left", dx: 6, fontWeight: 600 }),
    ],
  })
  const legend = Object.entries(FILLS).map(([name, fill]): [string, string] => [swatch(fill), name])
  return [{ section: "durability", title: "After an abrupt stop", caption: "", svg, legend }]
}
