import { UsageError } from "../result/failure"
import type { Result } from "../result/parse"
import { answerLines } from "./answer"
import { compare } from "./compare"
import { reportOf } from "./comparison-report"
import { conditionNotes } from "./conditions"
import { toCsv } from "./formats/csv"
import { toBencher, toGithubBenchmark } from "./formats/history"
import { toHtml } from "./formats/html"
import { toMarkdown } from "./formats/markdown"
import { toTerminal } from "./formats/terminal"
import { EIGHTY_COLUMNS } from "./formats/wrap"
import type { Comparison } from "./model/types"
import { plain, shortList } from "./text"

/** Leaves out the plots' raw data, which the saved results already hold. */
function toJson(comparison: Comparison): string {
  const rows = comparison.rows.map((row) => ({ ...row, cells: row.cells.map(({ detail, ...cell }) => cell) }))
  const words = comparison.decision && { answer: answerLines(comparison), conditions: conditionNotes(comparison) }
  // JSON.stringify does not escape every character that a terminal would act on.
  return `${plain(JSON.stringify({ ...comparison, rows, ...words }))}\n`
}

function titleOf({ columns, explanations }: Comparison): string {
  return explanations && columns.length === 0 ? "Where the time went" : "Storage comparison"
}

function pageTitle(comparison: Comparison): string {
  const { columns, explanations = [] } = comparison
  const names = [...columns.map(({ label }) => label), ...explanations.map(({ store }) => store)]
  return names.length > 0 ? `${titleOf(comparison)}: ${shortList(names)}` : titleOf(comparison)
}

export type Format = "table" | "markdown" | "csv" | "json" | "html" | "bencher" | "github-benchmark"

const RENDERERS: Record<Format, (comparison: Comparison) => string> = {
  table: (comparison) => toTerminal(reportOf(comparison), EIGHTY_COLUMNS),
  markdown: (comparison) => toMarkdown(titleOf(comparison), reportOf(comparison)),
  csv: toCsv,
  json: toJson,
  html: (comparison) => toHtml(pageTitle(comparison), reportOf(comparison)),
  bencher: toBencher,
  "github-benchmark": toGithubBenchmark,
}

export const FORMATS = Object.keys(RENDERERS) as Format[]

function comparisonOf(shown: Comparison | Result): Comparison {
  if (typeof shown !== "object" || shown === null || shown instanceof Promise) {
    throw new UsageError("render takes what compare returned, or a result. Await a result first")
  }
  if ("columns" in shown && "rows" in shown) return shown
  return compare([{ name: "command" in shown ? shown.command : "result", content: shown }])
}

/** Takes a comparison, or one result, such as that of `choose`. */
export function render(shown: Comparison | Result, format: Format | "md" = "table"): string {
  const name = format === "md" ? "markdown" : format
  if (!FORMATS.includes(name)) throw new UsageError(`the format is one of ${FORMATS.join(", ")}`)
  return RENDERERS[name](comparisonOf(shown))
}
