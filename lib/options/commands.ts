/** The commands that have a name. This file imports nothing, as it is read before anything else loads. */
export const NAMED_COMMANDS = [
  "choose",
  "explain",
  "run",
  "durability",
  "consistency",
  "persistence",
  "transfer",
  "load",
  "teardown",
  "compare",
  "bundle",
] as const

/** `directory` is `archil-bench <dir>`. */
export type CommandName = "directory" | (typeof NAMED_COMMANDS)[number]
