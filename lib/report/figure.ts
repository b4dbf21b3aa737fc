import type { Explanation } from "../result/trial-schemas/explanation"
import type { Comparison } from "./model/types"

/** Colours and dashes cannot distinguish more stores than this. The tables show every store. */
export const MAX_PLOTTED = 12

export interface Figure {
  section: "samples" | "sizes" | "latency" | "throughput" | "load" | "durability" | "explanation"
  title: string
  caption: string
  /** Markup, with its text already escaped. */
  svg: string
  /** The line or swatch of each series, as SVG, and its name. */
  legend: [svg: string, name: string][]
}

/** The exports of plots/index.ts. That file is bundled separately, so that users need not install its libraries. */
export interface Plots {
  drawFigures(comparison: Comparison): Figure[]
  drawExplanation(explanation: Explanation): Figure[]
}
