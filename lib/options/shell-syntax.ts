/** Commands run in sh. On Debian and Ubuntu that is dash, which reads some of bash's syntax as other work, with no error. */
import { UsageError } from "../result/failure"

const START = String.raw`(?:^|[;&|(!\n]|\b(?:if|then|elif|else|while|until|do)\s)\s*`

/** What was written, how to find it, what sh does with it, and the way to write it. */
const BASH_ONLY: [syntax: string, pattern: RegExp, effect: string, remedy: string][] = [
  ["&>", /(?<![&>])&>/, "starts the command in the background and does not wait for it", "> FILE 2>&1"],
  ["{a..b}", /(?<!\$)\{(-?\d+\.\.-?\d+|[a-z]\.\.[a-z])(\.\.-?\d+)?\}/i, "does not expand it", "$(seq A B)"],
  ["{a,b}", /(?<!\$)\{[^\s{},;]*,[^\s{};]*\}/, "does not expand it", "each word in full"],
  ["[[", new RegExp(String.raw`${START}\[\[\s`), "takes it for a failed command", "["],
  ["source", new RegExp(String.raw`${START}source\s`), "takes it for a failed command", ". FILE"],
]

/** Here-documents, escaped characters, quoted text and comments. */
const LITERAL =
  /<<-?\s*(['"]?)\\?(\w+)\1([^\n]*)\n(?:[^\n]*\n)*?\t*\2(?=\n|$)|\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|(?<=^|\s)#[^\n]*/g

/** Replaces each literal part by one letter, and drops the comments. */
function codeOf(command: string): string {
  return command.replace(LITERAL, (part, _quote, _end, restOfLine?: string) =>
    part.startsWith("#") ? "" : `x${restOfLine ? codeOf(restOfLine) : ""}`,
  )
}

/** `subject` names the command. The error does not quote it, as it may hold a secret. */
export function requirePosixSyntax(subject: string, command: string): void {
  const code = codeOf(command)
  const found = BASH_ONLY.find(([, pattern]) => pattern.test(code))
  if (!found) return
  const [syntax, , effect, remedy] = found
  throw new UsageError(
    `${subject} has bash's ${syntax}, but it runs in sh, which ${effect}. Write ${remedy}, or run it with bash -c '...'`,
  )
}

/** For a command that is timed: one that ends in `&` would end before its work. */
export function requireForegroundEnd(subject: string, command: string): void {
  if (!/(?<![&>])&[\s)}]*$/.test(codeOf(command))) return
  throw new UsageError(
    `${subject} ends in &, so it would end before its work does. Leave out the &, or add wait after it`,
  )
}
