import { UsageError } from "../result/failure"
import { toCsv } from "./formats/csv"
import { toHtml } from "./formats/html"
import { toJson } from "./formats/json"
import { toMarkdown } from "./formats/markdown"
import { toTerminal } from "./formats/terminal"
import type { Comparison } from "./model/types"

const RENDERERS = { table: toTerminal, markdown: toMarkdown, csv: toCsv, json: toJson, html: toHtml }

export type Format = "table" | "markdown" | "csv" | "json" | "html"

export const FORMATS = Object.keys(RENDERERS) as Format[]

export function render(comparison: Comparison, format: Format = "table"): string {
  if (!FORMATS.includes(format)) throw new UsageError(`the format is one of ${FORMATS.join(", ")}`)
  return RENDERERS[format](comparison)
}
