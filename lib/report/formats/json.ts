import type { Comparison } from "../model/types"

/** The model, less the raw material of the plots, which the saved results already hold. */
export function toJson(comparison: Comparison): string {
  const rows = comparison.rows.map((row) => ({ ...row, cells: row.cells.map(({ detail, ...cell }) => cell) }))
  // JSON.stringify leaves these control and direction characters as they are, and a terminal would obey them.
  const escaped = JSON.stringify({ ...comparison, rows }).replace(
    /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
  return `${escaped}\n`
}
