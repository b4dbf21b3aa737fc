/** `archil-bench explain -- COMMAND`: one traced run in the user's own folder. Nothing else is run or written there. */
import { realpathSync, statSync } from "node:fs"
import { constants } from "node:os"
import { basename, dirname } from "node:path"
import type { Readable } from "node:stream"
import { locate } from "../../../directory/target/describe"
import { readEnvironment } from "../../../directory/target/environment"
import { mountChanged, mountIdentity, requireFileSystem } from "../../../directory/target/mount-identity"
import type { Trace } from "../../../directory/trace/protocol"
import { Tracer } from "../../../directory/trace/tracer"
import { parseScope, type RawOptions } from "../../../options/settings"
import { flagOf, givenOptions } from "../../../options/table"
import { formatValue } from "../../../options/values"
import { onAbort } from "../../../process/abort"
import { pausedFailure, watchForPauses } from "../../../process/pauses"
import { TimeLimit } from "../../../process/timeout"
import type { Target } from "../../../result/directory-schema"
import { Failure, interrupted, UsageError } from "../../../result/failure"
import { resultHeader } from "../../../result/header"
import { safeFailure } from "../../../result/redact"
import type { SandboxResult } from "../../../result/sandbox-schema"
import type { Explanation } from "../../../result/trial-schemas/explanation"
import { asWord } from "../../core/shell"
import { explanationOf } from "./explanation"
import { mountOptionsFor } from "./mount-options"
import { notTried, suggest } from "./remedies"
import { hintForFailure, stoppedByBudget } from "./trace-failures"
import { holdsWork } from "./work-folders"

/** How long a command gets to end once the budget has sent it SIGTERM. */
const GRACE_S = 5

export interface InPlace {
  /** A program and its arguments. */
  command: readonly string[]
  /** Default: the current folder. */
  cwd?: string
}

export interface InPlaceControls {
  /** The command gets the signal that is its reason, or else SIGTERM. */
  signal?: AbortSignal
  /** Kills the command. */
  abandon?: AbortSignal
  budgetS?: number
  expectFs?: string
  /** The command reads our stdin, and prints to our stderr. */
  inheritsStreams?: boolean
  onOutput?(text: string): void
}

/** The options, besides those of the command line's output, that mean something in the user's own folder. */
const IN_PLACE_OPTIONS = ["budget", "expectFs"]

/** A command in the user's own folder is never stopped by a budget that the user did not give. */
export function parseInPlace(options: RawOptions): { budgetS?: number; expectFs?: string } {
  const unusable = givenOptions(options).find(([name]) => !IN_PLACE_OPTIONS.includes(name))
  if (unusable) {
    throw new UsageError(
      `${flagOf(unusable[0])} needs a candidate, as a command after -- runs only once, in your own folder. To work in a copy: archil-bench explain STORE --workspace . --exec COMMAND`,
    )
  }
  const budgetS = options.budget === undefined ? undefined : parseScope("choose", options).budget_s
  return { budgetS, expectFs: parseScope("directory", options).expect_fs }
}

function folderOf({ command, cwd = "." }: InPlace): string {
  const isWord = (word: unknown): boolean => typeof word === "string" && !word.includes("\0")
  if (!Array.isArray(command) || !command[0] || !command.every(isWord)) {
    throw new UsageError("the command is a program and its arguments, as in: archil-bench explain -- git status")
  }
  if (/^\w+=/.test(command[0])) {
    throw new UsageError("to give the command a variable, write it as: archil-bench explain -- env NAME=value COMMAND")
  }
  if (isWord(cwd) && statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(cwd)
  throw new UsageError(`the folder ${formatValue(cwd)} does not exist`)
}

/** Returns the trace, and why the command was stopped if it was. */
async function traceCommand(
  command: readonly string[],
  folder: string,
  { signal, abandon, budgetS, inheritsStreams, onOutput }: InPlaceControls,
): Promise<{ trace: Trace; stop?: Failure }> {
  const output = inheritsStreams ? 2 : onOutput ? "pipe" : "ignore"
  const tracer = Tracer.ofCommand(command, folder, inheritsStreams ? 0 : "ignore", output)
  const printed = tracer.process.stdio?.[3] as (Readable & { unref(): void }) | null
  if (onOutput) printed?.setEncoding("utf8").on("data", onOutput)
  let stop: Failure | undefined
  let grace: TimeLimit | undefined
  const endBudget = (): void => {
    stop ??= stoppedByBudget(budgetS as number)
    tracer.signal("SIGTERM")
    grace = new TimeLimit(GRACE_S, () => void tracer.collect())
  }
  const budget = budgetS === undefined ? undefined : new TimeLimit(budgetS, endBudget)
  const listeners = [
    onAbort(signal, () => {
      stop ??= interrupted()
      tracer.signal(Object.hasOwn(constants.signals, signal?.reason) ? signal?.reason : "SIGTERM")
    }),
    onAbort(abandon, () => void tracer.collect()),
  ]
  try {
    const trace = await tracer.trace
    // What the command printed last arrives in the same turn as its end.
    await new Promise(setImmediate)
    return { trace, stop }
  } finally {
    if (stop?.code === "BUDGET") tracer.killAll()
    for (const limit of [budget, grace]) limit?.clear()
    for (const remove of listeners) remove()
    printed?.unref()
    tracer.close()
  }
}

function exitFailure(trace: Trace): Failure | undefined {
  const { code, signal } = trace.exit ?? {}
  if (code === 0) return undefined
  const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `signal ${signal}`
  const message = `The command ${code === null ? `was killed by ${name}` : `failed (exit ${code})`}, so it has no figures.`
  const after_s = trace.totals.wallNs / 1e9
  const failure = new Failure({ code: "EXEC_FAILED", message, after_s, ...(code === null && { signal: name }) })
  return failure.with(hintForFailure(trace, "sh -c 'COMMAND || true'"))
}

/** A copy of the project needs a folder on the same store, outside the project. */
function tryLine(program: string, { real_path, mount_point }: Target): string {
  const store = real_path === mount_point ? "OTHER_FOLDER_ON_THE_STORE" : asWord(dirname(real_path))
  return `archil-bench explain ${store} --workspace . --exec ${asWord(`${program} ...`)} --try`
}

async function explain(trace: Trace, target: Target, program: string, stopped: boolean): Promise<Explanation> {
  const cpuS = trace.exit && trace.exit.cpuNs / 1e9
  const explanation = explanationOf(trace, { subject: "command", cpuS, stopped })
  const isWork = (folder: string): Promise<boolean> => holdsWork(target.real_path, folder)
  const remedies = (await suggest({ trace, explanation, variants: {}, isWork })).map(notTried)
  return {
    ...explanation,
    remedies,
    ...mountOptionsFor(explanation, target, readEnvironment().gvisor),
    ...(remedies.length > 0 && { try_with: tryLine(program, target) }),
  }
}

/** Rejects only for bad usage. */
export async function explainInPlace(given: InPlace, controls: InPlaceControls): Promise<SandboxResult> {
  const folder = folderOf(given)
  const program = basename((given.command[0] as string).split(/\s/)[0] as string)
  const header = resultHeader("explain", "local")
  const [target, mount] = [locate(folder, true), mountIdentity(folder)]
  const pauses = watchForPauses()
  let explanation: Explanation | undefined
  let failure: Failure | undefined
  try {
    if (controls.expectFs) requireFileSystem(folder, controls.expectFs, target.fs_type)
    const { trace, stop } = await traceCommand(given.command, folder, controls)
    if (mountIdentity(folder) !== mount) throw mountChanged(folder)
    failure = stop ?? exitFailure(trace)
    if (await pauses.stop()) failure ??= pausedFailure()
    else if (failure === stop && trace.folder) explanation = await explain(trace, target, program, Boolean(stop))
  } catch (error) {
    failure = safeFailure(error)
  }
  await pauses.stop()
  const name = target.fs_type?.replace(/^fuse\./, "") ?? "the store"
  return {
    ...header,
    ended_at: new Date().toISOString(),
    outcome: !failure ? "completed" : failure.code === "INTERRUPTED" ? "interrupted" : "failed",
    ...(failure && { error: failure.detail }),
    settings: { program, budget_s: controls.budgetS ?? null },
    environment: readEnvironment(),
    stores: [{ name, measurements: {}, target, warnings: [] }],
    ...(explanation && { explanation }),
    timings: {},
    left_behind: [],
    warnings: [],
  }
}
