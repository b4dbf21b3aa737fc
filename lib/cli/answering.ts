/** What `choose` and `explain` share: their report goes to stdout, and only errors follow it on stderr. */
import type { ParsedOf, RawOptions } from "../options/settings"
import { sentences } from "../report/document"
import { type Line, toLines } from "../report/formats/terminal"
import { type Format, render } from "../report/render"
import { leftBehindLines } from "../report/sandbox-summary"
import { UsageError } from "../result/failure"
import type { SandboxResult } from "../result/sandbox-schema"
import { parseFormat } from "./compare"
import { type Controls, jsonLine, measureAndPrint, parseOutput } from "./measuring"

/** The warnings about storage that outlasts the run. */
const REMAINS = ["no-delete", "volume-retained"]

interface ReportOutput {
  cli: ParsedOf<"cli">
  format: Format
}

function errorLines(result: SandboxResult): Line[] {
  const { error, outcome } = result
  const remaining = result.stores.flatMap(({ warnings }) => warnings.filter(({ code }) => REMAINS.includes(code)))
  const lines = [
    ...remaining.map(({ message }) => `warning: ${message}`),
    ...leftBehindLines(result),
    ...(error && outcome === "failed" ? [`error: ${error.message}`] : []),
  ]
  return toLines(sentences(lines, "error"))
}

export function parseReportOutput(options: RawOptions): ReportOutput {
  const cli = parseOutput(options)
  const format = parseFormat(cli.format)
  if (cli.json && cli.format) throw new UsageError("give --json for the result or --format for a report, not both")
  return { cli, format }
}

export function measureAndReport(
  { cli, format }: ReportOutput,
  measure: (controls: Controls) => Promise<SandboxResult>,
): Promise<number> {
  const report = (result: SandboxResult): string =>
    (result.decision ?? result.explanation) ? render(result, format) : ""
  const noJson = cli.noJson && format === "json"
  return measureAndPrint({ ...cli, noJson }, measure, errorLines, cli.json ? jsonLine : report)
}
