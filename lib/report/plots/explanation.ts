/** The plots of `explain`: the store's time by call, by folder and by program. */
import { barX, text } from "@observablehq/plot"
import type { Explanation } from "../../result/trial-schemas/explanation"
import { breakdowns, type Entry, percentText } from "../explain/words"
import type { Figure } from "../figure"
import { bands, colour, draw, tick } from "./canvas"

const MOST_BARS = 8

/** Room for the share at the end of the longest bar. */
const LABEL_ROOM = 1.18

function barsOf(entries: Entry[], storeS: number, fill: string): string {
  const bars = entries.map(({ seconds }, at) => ({ at, seconds, share: percentText(seconds, storeS) }))
  const longestS = Math.max(...bars.map(({ seconds }) => seconds))
  return draw({
    ...bands(entries.map(({ id }) => id)),
    x: { domain: [0, LABEL_ROOM * longestS], ticks: 5, tickFormat: tick, grid: true, label: "seconds" },
    marks: [
      barX(bars, { x: "seconds", y: "at", fill }),
      text(bars, { x: "seconds", y: "at", text: "share", textAnchor: "start", dx: 4 }),
    ],
  })
}

export function drawExplanation(explanation: Explanation): Figure[] {
  return breakdowns(explanation).flatMap(([title, entries], at) => {
    const shown = entries.slice(0, MOST_BARS)
    if (shown.length === 0) return []
    const caption = entries.length > MOST_BARS ? `The largest ${MOST_BARS} of ${entries.length}.` : ""
    const svg = barsOf(shown, explanation.store_s, colour(at))
    return { section: "explanation", title: `By ${title}`, caption, svg, legend: [] }
  })
}
