/** The plots of one row. */
import { barX, dot, line, text, tickX } from "@observablehq/plot"
import { findMetric } from "../../result/metrics"
import type { Timeline } from "../../result/timeline"
import { megabytesPerSecond } from "../../result/units"
import type { Figure } from "../figure"
import { FSYNC_CAVEATS } from "../model/caveats"
import { statusText } from "../model/status"
import type { Cell, Row } from "../model/types"
import { plain } from "../text"
import { unitAndDirection } from "../wording"
import { bands, colour, draw, lineLegend, logAxis, type Series, swatch, tick } from "./canvas"

const MAX_DOTS = 200
/** Beyond this ratio, a linear axis would draw all the small values at zero. */
const LOG_SCALE_RATIO = 30

/** Returns at most `count` of these ascending values, evenly spaced, with both ends. */
function downsample(sorted: number[], count: number): number[] {
  if (sorted.length <= count) return sorted
  return Array.from(
    { length: count },
    (_, at) => sorted[Math.round((at * (sorted.length - 1)) / (count - 1))] as number,
  )
}

export function samplesFigure(row: Row, all: Series[]): Figure[] {
  const series = all.filter(({ column }) => column.timed)
  const cells = series.map(({ at, colour }, band) => ({ at: band, colour, ...(row.cells[at] as Cell) }))
  const dots = cells.flatMap(({ at, colour, figures }) => {
    const runs = (figures?.runs ?? []).filter((run) => run !== null).sort((a, b) => a - b)
    return downsample(runs, MAX_DOTS).map((value) => ({ at, colour, value }))
  })
  if (dots.length === 0) return []
  const values = dots.map(({ value }) => value)
  const [least, most] = [Math.min(...values), Math.max(...values)]
  const isLog = least > 0 && most > least * LOG_SCALE_RATIO
  const scale = isLog ? logAxis(values) : { domain: [0, most || 1], nice: true, ticks: 4, tickFormat: tick }
  const measured = cells.filter(({ figures }) => figures)
  const absent = cells.filter(({ figures }) => !figures)
  const svg = draw({
    ...bands(series.map(({ column }) => column.label)),
    x: { ...scale, grid: true, label: `${plain(unitAndDirection(row))}${isLog ? " (log scale)" : ""}` },
    marks: [
      dot(dots, { x: "value", y: "at", fill: "colour", r: 4, fillOpacity: 0.75 }),
      tickX(measured, { x: (cell: Cell) => cell.figures?.median, y: "at", strokeWidth: 2 }),
      text(absent, { y: "at", text: statusText, frameAnchor: "left", dx: 6, fontStyle: "italic" }),
    ],
  })
  const fsyncCaptions = FSYNC_CAVEATS.map(({ code, text }) => {
    const marked = series.filter(({ at }) => row.cells[at]?.caveats.some((caveat) => caveat.code === code))
    return marked.length > 0 && `${text}: ${marked.map(({ column }) => column.label).join(", ")}.`
  })
  const captions = [
    new Set(measured.map(({ work }) => JSON.stringify(Object.entries(work).sort()))).size > 1 && "Not the same work.",
    ...fsyncCaptions,
    measured.some(({ figures }) => figures?.max === null && figures.min !== null) &&
      "Rounds that timed out have no dot.",
    measured.some(({ unranked }) => unranked) && "Not every figure can be ranked: see the table.",
  ]
  return [{ section: "samples", title: row.label, caption: captions.filter(Boolean).join(" "), svg, legend: [] }]
}

export function sizesFigure({ label, cells }: Row, series: Series[]): Figure[] {
  const curves = series
    .map((one) => {
      const sizes = cells[one.at]?.detail?.attach?.sizes ?? []
      return {
        ...one,
        sizes,
        points: sizes.flatMap(({ files, median }): [number, number][] => (median ? [[files, median]] : [])),
      }
    })
    .filter(({ points }) => points.length > 0)
  if (!curves.some(({ sizes }) => sizes.length > 1)) return []
  const all = curves.flatMap(({ points }) => points)
  const svg = draw({
    marginLeft: 46,
    x: { ...logAxis(all.map(([files]) => files)), grid: true, label: "files (log scale)" },
    y: { ...logAxis(all.map(([, seconds]) => seconds)), grid: true, label: "s (log scale)" },
    marks: curves.flatMap(({ points, colour, dash }) => [
      line(points, { stroke: colour, strokeDasharray: dash, strokeWidth: 2 }),
      dot(points, { fill: colour, r: 4 }),
    ]),
  })
  const warm = curves.filter(({ at }) => cells[at]?.work.mount?.startsWith("warm")).map(({ column }) => column.label)
  const unlike =
    warm.length > 0 && warm.length < curves.length
      ? ` Warm, and not comparable with the others: ${warm.join(", ")}.`
      : ""
  const caption = `A dot is the median at one size. Lower is better. A size that was skipped or failed has no dot.${unlike}`
  return [{ section: "sizes", title: `${label}: time against size`, caption, svg, legend: lineLegend(curves) }]
}

const CURVE_POINTS = 300

export function latencyFigure(row: Row, series: Series[]): Figure[] {
  const curves = series
    .map((one) => ({
      ...one,
      values: downsample(row.cells[one.at]?.detail?.latencies.filter(Boolean) ?? [], CURVE_POINTS),
    }))
    .filter(({ values }) => values.length > 0)
  if (curves.length === 0) return []
  const svg = draw({
    x: { ...logAxis(curves.flatMap(({ values }) => values)), grid: true, label: `${row.unit} (log scale)` },
    y: { domain: [0, 100], ticks: [0, 25, 50, 75, 100], grid: true, label: "% of samples" },
    marks: curves.map(({ values, colour, dash }) =>
      line([[values[0], 0], ...values.map((value, at) => [value, (100 * (at + 1)) / values.length])], {
        stroke: colour,
        strokeDasharray: dash,
        strokeWidth: 2,
        curve: "step-after",
      }),
    ),
  })
  const caption = "Further left is faster. A long flat top means a few slow samples."
  return [{ section: "latency", title: `${row.label}: distribution`, caption, svg, legend: lineLegend(curves) }]
}

export function callsFigure(row: Row, series: Series[]): Figure[] {
  const stores = series
    .map(({ at, column }) => ({ label: column.label, calls: Object.entries(row.cells[at]?.detail?.calls ?? {}) }))
    .filter(({ calls }) => calls.some(([, ms]) => ms > 0))
  if (stores.length === 0) return []
  const names = [...new Set(stores.flatMap(({ calls }) => calls.map(([name]) => name)))]
  const parts = stores.flatMap(({ calls }, at) => {
    const total = calls.reduce((sum, [, ms]) => sum + ms, 0)
    return calls.map(([name, ms]) => ({ at, share: (100 * ms) / total, colour: colour(names.indexOf(name)) }))
  })
  const svg = draw({
    ...bands(stores.map(({ label }) => label)),
    x: { domain: [0, 100], ticks: [0, 25, 50, 75, 100], tickFormat: tick, label: "% of the calls' median times" },
    marks: [barX(parts, { x: "share", y: "at", fill: "colour", stroke: "var(--paper)" })],
  })
  const slowest = stores.map(({ label, calls }) => {
    const [name, ms] = calls.reduce((worst, call) => (call[1] > worst[1] ? call : worst))
    return `${label}, ${name} ${tick(ms)} ms`
  })
  const legend = names.map((name, at): [string, string] => [swatch(colour(at)), name])
  const caption = `The slowest call: ${slowest.join("; ")}.`
  return [{ section: "latency", title: `${row.label}: split by system call`, caption, svg, legend }]
}

const MAX_RUNS = 5

/** Each step is the rate between two syncs. */
function rateSteps(run: Timeline): number[][] {
  return run.flatMap(([seconds, bytes], at) => {
    const [from, before] = run[at - 1] ?? [0, 0]
    const rate = megabytesPerSecond(bytes - before, seconds - from)
    return bytes > before && seconds > from ? [from, seconds].map((time) => [time, rate]) : []
  })
}

/** The slope is the throughput, and a stall or a long fsync shows as a flat stretch. */
function megabytesSoFar(run: Timeline): number[][] {
  return [[0, 0], ...run.map(([seconds, bytes]) => [seconds, bytes / 1e6])]
}

export function throughputFigure({ id, label, cells }: Row, series: Series[]): Figure[] {
  const timed = series
    .map((one) => ({ ...one, runs: cells[one.at]?.detail?.timelines.slice(0, MAX_RUNS) ?? [] }))
    .filter(({ runs }) => runs.some((run) => run.length > 1))
  if (timed.length === 0) return []
  const { duration: isRate, fsync } = findMetric(id) ?? {}
  const pointsOf = isRate ? rateSteps : megabytesSoFar
  const axis = isRate ? { zero: true, nice: true, label: "MB/s" } : { label: "MB so far" }
  const svg = draw({
    marginLeft: 46,
    x: { ticks: 5, tickFormat: tick, label: "seconds" },
    y: { ticks: 5, tickFormat: tick, grid: true, ...axis },
    marks: timed.flatMap(({ runs, colour, dash }) =>
      runs.map((run) => line(pointsOf(run), { stroke: colour, strokeDasharray: dash })),
    ),
  })
  const lines = `A line is one run, up to ${MAX_RUNS} per store.`
  const caption = isRate
    ? `The rate of synced writes. ${lines}`
    : `${lines} Steeper is faster; flat is a wait${fsync ? ", at the top for fsync and close" : ""}.`
  return [
    {
      section: "throughput",
      title: isRate ? `${label}: rate over time` : label,
      caption,
      svg,
      legend: lineLegend(timed),
    },
  ]
}
