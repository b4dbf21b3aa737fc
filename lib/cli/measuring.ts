/** What the commands that measure share: signals, progress, the summary, the JSON line and the exit code. */
import { createColors } from "picocolors"
import type { Callbacks } from "../directory/options"
import { type ParsedOf, parseScope, type RawOptions } from "../options/settings"
import { boundedOutput } from "../process/bounded-output"
import { sentences } from "../report/document"
import { type Line, toLines } from "../report/formats/terminal"
import { toFailure, UsageError } from "../result/failure"
import type { Result } from "../result/parse"
import { ProgressDisplay } from "./progress"
import { checkSavable, saveFile } from "./save-file"
import { print } from "./stdout"

const EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 } as const

/** Ctrl-C under `npx` or `npm start` arrives twice at once: from the terminal, and passed on by npm. */
const DUPLICATE_SIGNAL_MS = 30

export interface Controls extends Required<Callbacks> {
  /** `signal` aborts at the first signal. This one aborts at a later SIGINT or SIGTERM, and skips the clean-up. */
  abandon: AbortSignal
  /** Saves the result so far to `--out`. */
  onResult(result: Result): void
}

function listenForSignals(): Pick<Controls, "signal" | "abandon"> & { exitCode(): number | null } {
  const [first, second] = [new AbortController(), new AbortController()]
  let exitCode: number | null = null
  let firstAt = 0
  for (const [signal, code] of Object.entries(EXIT_CODES)) {
    process.on(signal, () => {
      if (exitCode === null) {
        exitCode = code
        firstAt = performance.now()
        first.abort(signal)
        return
      }
      // One hang-up can send SIGHUP twice, from the shell and from the kernel, at any interval.
      if (signal !== "SIGHUP" && performance.now() - firstAt > DUPLICATE_SIGNAL_MS) second.abort()
    })
  }
  return { signal: first.signal, abandon: second.signal, exitCode: () => exitCode }
}

export function printLines(lines: Line[]): void {
  const colours = createColors(Boolean(process.stderr.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb")
  const paint = { heading: colours.bold, plain: String, warning: colours.yellow, error: colours.red }
  process.stderr.write(lines.map(({ tone, text }) => `${paint[tone](text)}\n`).join(""))
}

function exitCodeOf(result: Result, strict: boolean): number {
  const stores = "stores" in result ? result.stores : [result]
  const allOk = stores.every(({ measurements }) => Object.values(measurements).every(({ status }) => status === "ok"))
  return result.outcome === "completed" && (allOk || !strict) ? 0 : 1
}

export function jsonLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`
}

export function parseOutput(options: RawOptions): ParsedOf<"cli"> {
  const cli = parseScope("cli", options)
  if (cli.json && cli.noJson) throw new UsageError("give --json or --no-json, not both")
  return cli
}

/** Returns why the result was not saved. A run whose result cannot be saved is still worth finishing. */
function trySave(path: string | undefined, result: Result): string | undefined {
  try {
    if (path !== undefined) saveFile(path, jsonLine(result))
    return undefined
  } catch (error) {
    return toFailure(error).message
  }
}

/** Runs `measure` with progress on stderr, prints its result and then its summary, and returns the exit code. */
export async function measureAndPrint<R extends Result>(
  { quiet, strict, out, noJson }: ParsedOf<"cli">,
  measure: (controls: Controls) => Promise<R>,
  summarise: (result: R) => Line[],
  format: (result: R) => string = jsonLine,
): Promise<number> {
  if (out !== undefined) checkSavable(out)
  const signals = listenForSignals()
  const display = quiet ? null : new ProgressDisplay()
  const output = boundedOutput(
    (text) => (display ? display.print(text) : process.stderr.write(text)),
    () => process.stderr.writableLength,
  )
  const result = await measure({
    signal: signals.signal,
    abandon: signals.abandon,
    onProgress: (progress) => display?.update(progress),
    onOutput: output.write,
    onResult: (soFar) => void (soFar.outcome === "running" && trySave(out, soFar)),
  }).finally(() => {
    output.flush()
    display?.close()
  })
  const saveError = trySave(out, result)
  const exitCode = signals.exitCode() ?? exitCodeOf(result, strict)
  const showErrors = exitCode === 1 || ("stores" in result && result.left_behind.length > 0)
  if (!noJson) print(format(result))
  printLines(summarise(result).filter(({ tone }) => !quiet || (tone === "error" && showErrors)))
  if (saveError === undefined) return exitCode
  printLines(toLines(sentences([`error: --out was not saved: ${saveError}`], "error")))
  return exitCode || 1
}
