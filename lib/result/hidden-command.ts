/** A saved command in which a value is hidden has a digest beside it, as `exec_digest` beside `exec`. */
import { HIDDEN } from "./redactor"

export type CommandKey = "exec" | "prepare" | "commit"

export type CommandDigests = { [Key in CommandKey as `${Key}_digest`]?: string }

/** Starts the digest of a process that could not save its key. */
export const UNSAVED_KEY = "unsaved-"

const NO_DIGEST = "no digest, run "

/**
 * A text that is equal for two results only if the hidden values were. Without a digest it is equal only within one run.
 * Undefined if nothing is hidden.
 */
export function hiddenValuesOf(
  key: CommandKey,
  settings: CommandDigests & { [Key in CommandKey]?: unknown },
  runId: string | undefined,
): string | undefined {
  const command = settings[key]
  if (typeof command !== "string" || !command.includes(HIDDEN)) return undefined
  return `hidden values (${settings[`${key}_digest`] ?? NO_DIGEST + runId})`
}

/** Takes two different texts of `hiddenValuesOf`. */
export function whyNotEqual(flag: string, first: string, second: string): string {
  const unknown = `${flag} has hidden values that cannot be shown to be equal, as`
  const either = (part: string): boolean => first.includes(part) || second.includes(part)
  if (either(NO_DIGEST)) return `${unknown} a result has no digest of them`
  if (first.split(":")[0] === second.split(":")[0]) return `the hidden values in ${flag} differ`
  if (either(UNSAVED_KEY)) return `${unknown} a run could not keep a digest key in its state folder`
  return `${unknown} the results were saved with different digest keys`
}
