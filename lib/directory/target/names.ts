import { CLAIM_NAME } from "./claim"

/** The names that the tool uses inside `<dir>/archil-bench/`. It removes only these, and markers. */

export const WORK_FOLDER = "archil-bench"

/** Only on a trial's store, with which it is removed. */
export const CHECKOUT_FOLDER = "checkout"

/** The names that a watchdog looks up. They never exist. */
export const WATCHDOG_PREFIX = "watchdog-"

/** Longer than the reference script's `app-1a2b3c4d`, which could as well be a folder of the user's. */
export const SCRATCH_NAME = /^scratch-[a-z_]+-([0-9a-f]{16})-\d+$/

export const SEQUENTIAL_NAME = /^seq(?:\.[1-9]\d?)?\.(?:bin|sha256|json)$/

/** `kind` is a word of lower-case letters and underscores. */
export function scratchName(kind: string, runId: string, index: number): string {
  return `scratch-${kind}-${runId}-${index}`
}

/** The first job's file has the reference script's name. */
export function sequentialName(worker: number, extension: "bin" | "sha256" | "json"): string {
  return worker === 0 ? `seq.${extension}` : `seq.${worker}.${extension}`
}

export function isReserved(name: string): boolean {
  return [SCRATCH_NAME, SEQUENTIAL_NAME, CLAIM_NAME].some((pattern) => pattern.test(name))
}
