/**
 * A user's shell command may hold a password, and every user of a machine can read an argument list. So `sh -c` gets
 * this fixed script, and the command travels in a variable.
 */
export const COMMAND_VARIABLE = "ARCHIL_BENCH_COMMAND"
export const RUN_COMMAND: string = `eval "unset ${COMMAND_VARIABLE}; $${COMMAND_VARIABLE}"`

/** The environment of this process, with the command for `RUN_COMMAND`. */
export function environmentWith(command: string): NodeJS.ProcessEnv {
  return { ...process.env, [COMMAND_VARIABLE]: command }
}
