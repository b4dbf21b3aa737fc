/** The report of `choose` and `compare`: the answer, one grid, and then the evidence. */
import { once } from "es-toolkit"
import { answerLines } from "./answer"
import { viewsOf } from "./checks/table"
import type { View } from "./checks/view"
import { type Block, notes, section, sentences } from "./document"
import { environmentTable } from "./environment"
import { explanationBlocks } from "./explain/report"
import { type Figure, MAX_PLOTTED, type Plots } from "./figure"
import type { Comparison } from "./model/types"
import { gridNotes, gridOf } from "./overview"
import { statisticsOf } from "./statistics"
import { failsGate, gateLines, methodNotes, warningLines } from "./wording"

const PLOT_TITLES: Partial<Record<Figure["section"], string>> = {
  samples: "Samples",
  sizes: "Time against size",
  latency: "Latency",
  throughput: "Throughput over time",
  load: "Load",
  durability: "Fsynced records",
}

function plotSections(comparison: Comparison): Block[] {
  const figures = once((): Figure[] => {
    // Loaded on first use, as the plotting libraries are large and `render` is synchronous.
    const plots: Plots = require("./plots")
    return plots.drawFigures(comparison)
  })
  const limit = comparison.columns.length > MAX_PLOTTED ? `The plots show the first ${MAX_PLOTTED} columns.` : ""
  return Object.entries(PLOT_TITLES).map(([id, title]) => {
    const caption = id === "samples" ? `A dot is one run, and the bar is the median. ${limit}`.trim() : limit
    return section(title, { kind: "plots", caption, draw: () => figures().filter((one) => one.section === id) })
  })
}

function checkSections(comparison: Comparison): Block[] {
  const { rows, decision } = comparison
  const isFolded = ({ foldedBeside }: View): boolean =>
    foldedBeside === "rows" ? rows.length > 0 : foldedBeside === "verdict" && decision !== undefined
  const sectionsOf = (folded: boolean): Block[] =>
    viewsOf(comparison).flatMap(([, view]) => (isFolded(view) === folded ? view.sections(comparison) : []))
  return [...sectionsOf(false), { kind: "folded", title: "Checks in detail", blocks: sectionsOf(true) }]
}

function pointerText({ columns, rows }: Comparison): string | undefined {
  const codes = [...new Set(columns.flatMap(({ warnings }) => warnings.map(({ code }) => code)))]
  if (rows.length + codes.length === 0) return undefined
  const rest = codes.length > 0 ? `, the method and these warnings: ${codes.join(", ")}` : " and the method"
  return `--format html or md adds the spreads${rest}.`
}

function comparisonBlocks(comparison: Comparison): Block[] {
  const { columns, rows } = comparison
  const answer = answerLines(comparison)
  const remarks = notes(gridNotes(comparison))
  const evidence = [...plotSections(comparison), ...checkSections(comparison)]
  const method = notes([...warningLines(columns), ...methodNotes(comparison)])
  return [
    notes(gateLines(comparison), failsGate(comparison) ? "bad" : "good"),
    section(undefined, ...sentences(answer.slice(0, 1), "answer"), ...sentences(answer.slice(1))),
    gridOf(comparison),
    // Without timed rows, the evidence is what the report is about.
    ...(rows.length > 0 ? [remarks, ...evidence] : [...evidence, remarks]),
    { kind: "folded", title: "Statistics", blocks: rows.map((row) => statisticsOf(row, columns)) },
    { kind: "folded", title: "Environment", blocks: [environmentTable(comparison)] },
    { kind: "folded", title: "Warnings and method", blocks: [method], pointer: pointerText(comparison) },
  ]
}

export function reportOf(comparison: Comparison): Block[] {
  const { explanations = [], columns, persistence } = comparison
  const compared = explanations.length === 0 || columns.length + persistence.length > 0
  const [only] = explanations
  if (only && explanations.length === 1 && !compared) return explanationBlocks(only)
  const titled = explanations.flatMap((one) => [...sentences([`${one.label}:`], "heading"), ...explanationBlocks(one)])
  return [...(compared ? comparisonBlocks(comparison) : []), ...titled]
}
