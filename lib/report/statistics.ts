/** Each row in full: the spread, the samples and the test's conclusion. */
import { counted, formatCount, formatNumber } from "../result/units"
import { ioFacts } from "./directory-summary"
import { type Block, type Span, section, sentences, type TableCell, table } from "./document"
import { FSYNC_CAVEATS } from "./model/caveats"
import type { Cell, Column, Figures, Row } from "./model/types"
import { isAssumed } from "./model/work"
import { statusSpan } from "./overview"
import { contrastText, differingWork, unitAndDirection } from "./wording"

const HEAD = ["store", "median", "spread", "samples", "against the first", "remarks"]

function spreadOf({ min, max, p90, n, runs }: Figures): string {
  if (runs.length < n && p90 !== null) return `p90 ${formatNumber(p90)}`
  if (min === null || n === 1) return ""
  return `${formatNumber(min)} to ${max === null ? "timeout" : formatNumber(max)}`
}

function samplesOf({ n, runs }: Figures): string {
  return runs.length < n ? `${formatCount(n)} in ${counted(runs.length, "run")}` : formatCount(n)
}

/** The work that all of a row's figures share, without the aspects that a reader can assume. */
function sharedWork({ cells }: Row): string {
  const works = cells.filter(({ figures }) => figures).map(({ work }) => work)
  return Object.entries(works[0] ?? {})
    .filter(([aspect, text]) => works.every((work) => work[aspect] === text))
    .flatMap(([aspect, text]) => (isAssumed(aspect, text) ? [] : [text]))
    .join(", ")
}

function remarksOf({ status, figures, error, work, caveats }: Cell, differing: string[]): Span[] {
  return [
    ...caveats.map(
      ({ code, text }): Span => (FSYNC_CAVEATS.some((one) => one.code === code) ? { text, tone: "bad" } : text),
    ),
    ...differing.flatMap((aspect) => work[aspect] ?? []),
    ...ioFacts(figures ?? {}),
    ...(figures?.interval ? [`95% interval ${figures.interval.map(formatNumber).join(" to ")}`] : []),
    ...(error ? [status === "unsupported" ? error.message : `${error.code}: ${error.message}`] : []),
  ]
}

export function statisticsOf(row: Row, columns: Column[]): Block {
  const differing = differingWork(row)
  const lines = row.cells.flatMap((cell, at): TableCell[][] => {
    const { label, timed } = columns[at] as Column
    const { figures } = cell
    const { ratio, openVerdict } = contrastText(cell.against_first)
    const numbers: Span[] = figures
      ? [
          { text: formatNumber(figures.median), tone: at === row.winner ? "good" : undefined },
          spreadOf(figures),
          samplesOf(figures),
        ]
      : [statusSpan(cell), "", ""]
    return timed
      ? [[label, ...numbers, [ratio, openVerdict].filter(Boolean).join(", "), remarksOf(cell, differing)]]
      : []
  })
  const title = [`${row.label} (${unitAndDirection(row)})`, sharedWork(row)].filter(Boolean).join(": ")
  return section(title, table(HEAD, lines, "statistics"), ...sentences([row.conclusion]))
}
