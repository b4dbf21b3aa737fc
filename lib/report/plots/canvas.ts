import { type PlotOptions, plot } from "@observablehq/plot"
import { parseHTML } from "linkedom"
import { formatCount } from "../../result/units"
import { type Figure, MAX_PLOTTED } from "../figure"
import type { Column } from "../model/types"
import { plain } from "../text"

/** A phone's width, so that the text of a plot is never scaled down far. A wider page has several side by side. */
const WIDTH = 350
const COLOURS = 6
const DASHES = ["none", "7 3", "2 2", "9 3 2 3"]
const LONGEST_NAME = 20

/** A column as the plots draw it. The page defines the colours, for light and for dark. */
export interface Series {
  at: number
  column: Column
  colour: string
  dash: string
}

export function colour(index: number): string {
  return `var(--c${index % COLOURS})`
}

export function seriesOf(columns: Column[]): Series[] {
  return columns
    .slice(0, MAX_PLOTTED)
    .map((column, at) => ({ at, column, colour: colour(at), dash: DASHES[at % DASHES.length] as string }))
}

function shortName(label: string): string {
  const letters = [...plain(label)]
  if (letters.length <= LONGEST_NAME) return letters.join("")
  return `${letters.slice(0, 8).join("")}…${letters.slice(9 - LONGEST_NAME).join("")}`
}

export function tick(value: number): string {
  return value >= 1000 ? formatCount(value) : String(Number(value.toPrecision(3)))
}

/** Powers of ten, with 2 and 5 between them where the axis is short. */
export function logAxis(values: number[]): PlotOptions["x"] {
  const domain = [Math.min(...values) / 1.5, Math.max(...values) * 1.5] as const
  const [from, to] = domain.map(Math.log10) as [number, number]
  const steps = to - from > 2.2 ? [1] : [1, 2, 5]
  const ticks = Array.from({ length: Math.ceil(to - from) + 1 }, (_, decade) => 10 ** (Math.floor(from) + decade))
    .flatMap((power) => steps.map((step) => step * power))
    .filter((value) => value >= domain[0] && value <= domain[1])
  return { type: "log", domain, ticks, tickFormat: tick }
}

/** The options of a plot with a horizontal band for each name. The y values are indexes into `names`. */
export function bands(names: string[]): PlotOptions {
  const short = names.map(shortName)
  return {
    height: 46 + 26 * names.length,
    marginTop: 6,
    marginLeft: 14 + 6.4 * Math.max(...short.map(({ length }) => length)),
    y: { type: "band", domain: [...names.keys()], tickFormat: (at: number) => short[at], tickSize: 0, label: null },
  }
}

export function lineLegend(series: Series[]): Figure["legend"] {
  return series.map(({ column, colour, dash }) => [
    `<svg width="26" height="8" aria-hidden="true"><path d="M0 4H26" stroke="${colour}" stroke-width="2.5" stroke-dasharray="${dash}"/></svg>`,
    column.label,
  ])
}

export function swatch(fill: string): string {
  return `<svg width="10" height="10" aria-hidden="true"><rect width="10" height="10" fill="${fill}"/></svg>`
}

export function draw(options: PlotOptions): string {
  const svg = plot({
    document: parseHTML("<html></html>").document,
    width: WIDTH,
    height: 210,
    marginRight: 20,
    marginBottom: 40,
    color: { type: "identity" },
    ...options,
    x: { labelArrow: "none", labelAnchor: "center", ...options.x },
    y: { labelArrow: "none", ...options.y },
  })
  return svg.outerHTML
}
