/**
 * A caller's NODE_OPTIONS can preload code that replaces `fs`, as Yarn Plug'n'Play does. A measuring process therefore
 * starts with the value under another name, and restores it for the user's own commands.
 */
const SAVED_NODE_OPTIONS = "ARCHIL_BENCH_CALLER_NODE_OPTIONS"

export function environmentWithoutNodeOptions(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: undefined, [SAVED_NODE_OPTIONS]: process.env.NODE_OPTIONS }
}

/** The same, as shell commands. */
export const SAVE_NODE_OPTIONS: string = `export ${SAVED_NODE_OPTIONS}="\${NODE_OPTIONS-}"; unset NODE_OPTIONS`

export function restoreNodeOptions(): void {
  const saved = process.env[SAVED_NODE_OPTIONS]
  if (saved) process.env.NODE_OPTIONS = saved
  delete process.env[SAVED_NODE_OPTIONS]
}
