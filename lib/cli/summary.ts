import { createColors } from "picocolors"
import type { Line } from "../report/directory-summary"

/** Prints a summary on stderr. With --quiet only the errors of a run that failed are left. */
export function printSummary(lines: Line[], quiet: boolean, exitCode: number): void {
  const colours = createColors(Boolean(process.stderr.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb")
  const paint = { heading: colours.bold, plain: String, warning: colours.yellow, error: colours.red }
  const shown = quiet ? lines.filter(({ tone }) => tone === "error" && exitCode === 1) : lines
  process.stderr.write(shown.map(({ tone, text }) => `${paint[tone](text)}\n`).join(""))
}
