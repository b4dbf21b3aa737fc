import { Failure, toFailure } from "./failure"
import { hidePasswordFlags } from "./password-flags"
import { HIDDEN, Redactor } from "./redactor"

const SECRET_WORD = "(?:pass|pwd|secret|token|key|credential|auth(?!ors?\\b)|signature|sig\\b|sas\\b)"
const VALUE = `(?:"[^"]*"|'[^']*'|[^\\s,;&"']+)`

const PATTERNS = [
  /(:\/\/)[^/\s]*(?=@)/g,
  /((?:^|[\s/=])[\w.-]*:)[^\s/@]+(?=@)/g,
  /(\b(?:bearer|basic)\s+)[^\s"']+/gi,
  new RegExp(`(${SECRET_WORD}[\\w.-]{0,40}(?:=|"?: +|":))${VALUE}`, "gi"),
  new RegExp(`((?:^|\\s)--?[\\w-]{0,40}${SECRET_WORD}[\\w-]{0,40}\\s+)${VALUE}`, "gi"),
  /((?:^|\s)(?:-u|--user)\s+[^\s:]+:)\S+/g,
]

/** A name such as `--keys`, `max_tokens` or `--key-size`, at the end of a text. A number after it is a count. */
const NAME_OF_COUNT =
  /(?:^|[\s,;&?"'])-{0,2}(?:(?:max|min|num|n|total)[-_]?)?(?:keys|tokens|passes|(?:key|token)[-_]?(?:size|count|length|bits|space))(?:=|"?: *|\s+)$/i

const known = new Set<string>()

/** Makes `redact` also hide this value, such as a token that a vendor has just issued. */
export function rememberSecret(value: string): void {
  if (value !== "") known.add(value)
}

/** Lists the variables that hold a store's secrets, for the processes inside a sandbox. */
export const SECRET_NAMES = "ARCHIL_BENCH_SECRET_NAMES"

/** Remembers the values of the variables that `SECRET_NAMES` lists among these. */
export function rememberListedSecrets(env: Record<string, string>): void {
  for (const name of env[SECRET_NAMES]?.split(" ") ?? []) rememberSecret(env[name] ?? "")
}

/** The values of secret-looking or listed environment variables, and those given to `rememberSecret`. */
function knownSecrets(): string[] {
  const listed = process.env[SECRET_NAMES]?.split(" ") ?? []
  const values = Object.entries(process.env).flatMap(([name, value = ""]) => {
    const looksSecret = name !== SECRET_NAMES && /TOKEN|SECRET|PASSW|_KEY$|_AUTH$/i.test(name) && value.length >= 8
    return looksSecret || listed.includes(name) ? [value] : []
  })
  return [...known, ...values]
}

/** Hides the known secrets in a whole text. */
export function hideKnownSecrets(text: string): string {
  return new Redactor(knownSecrets()).whole(text)
}

export interface RedactedOutput {
  write(text: string): void
  /** Passes on the text that is still held back. */
  end(): void
}

/** Passes one command's output on to `receive`, with the known secrets hidden. */
export function redactedOutput(receive: (text: string) => void): RedactedOutput {
  let redactor: Redactor | undefined
  const pass = (text: string | undefined): void => {
    if (text) receive(text)
  }
  return {
    write: (text) => {
      redactor ??= new Redactor(knownSecrets())
      pass(redactor.write(text))
    },
    end: () => pass(redactor?.end()),
  }
}

function hidePatterns(text: string): string {
  const hide = (match: string, name: string, at: number, whole: string): string => {
    const isNumber = /^\d{1,10}$/.test(match.slice(name.length))
    const isCount = isNumber && NAME_OF_COUNT.test(whole.slice(Math.max(0, at - 32), at) + name)
    return isCount ? match : name + HIDDEN
  }
  return PATTERNS.reduce((hidden, pattern) => hidden.replace(pattern, hide), hidePasswordFlags(text))
}

/** Hides whatever looks like a credential in a command, a URL, a mount option or another program's message. */
export function redact(text: string): string {
  return hidePatterns(hideKnownSecrets(text))
}

/** As `redact`, for a text that may be cut at its end, at an ellipsis and, with `startIsCut`, at its start. */
export function redactExcerpt(text: string, startIsCut = false): string {
  const secrets = knownSecrets()
  const parts = new Redactor(secrets, startIsCut).end(text).split(/(\.{3}|…)/)
  const hidden = parts.map((part, index) => (index % 2 === 0 ? new Redactor(secrets, index > 0).end(part) : part))
  // The name that marks a value as a credential may have been cut off, so the first word goes.
  return hidePatterns(startIsCut ? hidden.join("").replace(/^\S+(?=\s+\S)/, "") : hidden.join(""))
}

/** Converts an adapter's error to a failure that a result may hold. SDKs quote URLs and headers in their messages. */
export function safeFailure(error: unknown): Failure {
  const { detail, status } = toFailure(error)
  return new Failure({ ...detail, message: redact(detail.message) }, status)
}
