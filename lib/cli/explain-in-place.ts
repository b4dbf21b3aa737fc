/** `explain -- COMMAND`, which is also a command of the one-file bundle. */
import type { RawOptions } from "../options/settings"
import { UsageError } from "../result/failure"
import { explainInPlace, parseInPlace } from "../sandbox/trials/explain/in-place"
import { measureAndReport, parseReportOutput } from "./answering"
import type { Action } from "./command"

export function traceInPlace(command: string[], options: RawOptions): Promise<number> {
  const output = parseReportOutput(options)
  const settings = parseInPlace(options)
  return measureAndReport(output, ({ signal, abandon }) =>
    explainInPlace({ command }, { ...settings, signal, abandon, inheritsStreams: true }),
  )
}

/** The bundle has neither the providers nor the plots. */
export const action: Action = async (words, options, _name, afterDashes) => {
  if (afterDashes.length === 0 || words.length > afterDashes.length) {
    throw new UsageError("the bundle explains only a command after --. A candidate needs the installed package")
  }
  if (parseReportOutput(options).format === "html") {
    throw new UsageError("the bundle draws no plots. Save the result with --out, and give it to archil-bench compare")
  }
  return traceInPlace(afterDashes, options)
}
