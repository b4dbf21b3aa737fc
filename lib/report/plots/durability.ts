import { barX, text } from "@observablehq/plot"
import type { Figure } from "../figure"
import { verdictWords } from "../sections"
import { draw, lanes, type Series, swatch } from "./canvas"

const FILLS = { kept: "var(--good-wash)", lost: "var(--bad-wash)", inconclusive: "var(--wash)" }

export function durabilityFigure(series: Series[]): Figure[] {
  const trials = series.flatMap(({ column: { label, durability } }) => durability.map((trial) => ({ label, trial })))
  if (trials.length === 0) return []
  const bars = trials.flatMap(({ trial: { verdict, acknowledged, lost } }, at) => {
    if (verdict === "inconclusive" || acknowledged === 0) return [{ at, share: 100, fill: FILLS.inconclusive }]
    const share = (100 * lost) / acknowledged
    return [
      { at, share, fill: FILLS.lost },
      { at, share: 100 - share, fill: FILLS.kept },
    ]
  })
  const words = trials.map(({ trial }, at) => ({ at, words: verdictWords(trial) }))
  const svg = draw({
    ...lanes(trials.map(({ label }) => label)),
    x: { domain: [0, 100], ticks: [0, 25, 50, 75, 100], label: "% of fsynced records" },
    marks: [
      barX(bars, { x: "share", y: "at", fill: "fill" }),
      text(words, { y: "at", text: "words", frameAnchor: "left", dx: 6, fontWeight: 600 }),
    ],
  })
  const legend = Object.entries(FILLS).map(([name, fill]): [string, string] => [swatch(fill), name])
  return [{ section: "durability", title: "After an abrupt stop", caption: "", svg, legend }]
}
