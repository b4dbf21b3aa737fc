import { COMMAND_VARIABLE, RUN_COMMAND } from "../../process/shell-command"
import { Failure } from "../../result/failure"
import { redactExcerpt } from "../../result/redact"

export interface Exit {
  /** 128 plus the signal's number for a command that was killed. */
  code: number
  /** A provider that merges the two streams puts both in `stdout`. Only the last megabyte must be kept. */
  stdout: string
  stderr: string
}

export interface ShellOptions {
  /** Stops the wait, and rejects. The command itself may keep running. */
  signal?: AbortSignal
  /** Receives the output while the command runs. */
  onOutput?(text: string, stream: "stdout" | "stderr"): void
}

export interface Shell {
  /** Runs a script in POSIX sh, with no input and no time limit. Only a lost connection rejects. */
  exec(script: string, options?: ShellOptions): Promise<Exit>
}

/** Quotes any text as one word of a shell script. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}

/** As `quote`, for a line that a user reads: plain text is left as it is. */
export function asWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : quote(text)
}

/** A template for scripts, in which every value is quoted. */
export function sh(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return parts.reduce((script, part, index) => `${script}${quote(String(values[index - 1]))}${part}`)
}

export function exportsOf(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) => {
      if (!/^[A-Za-z_]\w*$/.test(name)) throw new TypeError(`${JSON.stringify(name)} cannot name a variable`)
      return `export ${name}=${quote(value)}\n`
    })
    .join("")
}

/** The first line of a script whose command may hold relative paths, also in a later `teardown`. */
export function enterFolder(cwd: string): string {
  const missing = `The run's working directory ${cwd} is gone, and the command must run there. Restore it.`
  return sh`[ "$(pwd -P)" = ${cwd} ] || cd ${cwd} 2>/dev/null || { echo ${missing} >&2; exit 1; }\n`
}

/**
 * Runs a command that may leave a daemon. A daemon would hold the output pipes open, and with them the connection, so
 * the output goes to a file that is unlinked before the command starts.
 */
export function detachable(command: string): string {
  return `log=$(mktemp) && exec 3>>"$log" 4<"$log" && rm -f "$log" || exit
${COMMAND_VARIABLE}=${quote(command)} sh -c ${quote(RUN_COMMAND)} >&3 2>&3 3>&- 4<&-; code=$?
tail -c 65536 <&4 >&2; exit $code`
}

/** How much of an output `outputTail` reads. Code that keeps only the end of an output must keep at least this much. */
export const TAIL_CHARACTERS = 4000

/** The end of a command's output, on one line and without credentials. */
export function outputTail({ stdout, stderr }: Pick<Exit, "stdout" | "stderr">): string {
  const text = stderr.trim() ? stderr : stdout
  return redactExcerpt(text.trimEnd().slice(-TAIL_CHARACTERS), text.length >= TAIL_CHARACTERS)
    .replace(/\s+/g, " ")
    .trim()
    .slice(-500)
}

/** Returns the output of a command that succeeded, and throws otherwise. `what` completes "Could not ...". */
export function succeed(what: string, exit: Exit): string {
  if (exit.code === 0) return exit.stdout
  throw new Failure({
    code: "COMMAND_FAILED",
    message: `Could not ${what} (exit ${exit.code}). ${outputTail(exit)}`.trim(),
  })
}

/** sudo would replace PATH, and so lose a Node that the image installed for its user. */
const BECOME_ROOT = `[ "$(id -u)" = 0 ] && exec "$@"; exec sudo -n env "PATH=$PATH:/usr/sbin:/sbin" "$@"`

/** Runs a program as root in a disposable sandbox, whether its user is root already or has sudo. */
export function asRoot(argv: string[]): string[] {
  return ["sh", "-c", BECOME_ROOT, "sh", ...argv]
}
