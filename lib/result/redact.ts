const HIDDEN = "***"
const SECRET_WORD = "(?:pass|pwd|secret|token|key|credential|auth|signature|sig\\b|sas\\b)"
const VALUE = `(?:"[^"]*"|'[^']*'|[^\\s,;&"']+)`

const PATTERNS = [
  /(:\/\/)[^/\s]*(?=@)/g,
  /((?:^|[\s/=])[\w.-]*:)[^\s/@]+(?=@)/g,
  /(\b(?:bearer|basic)\s+)[^\s"']+/gi,
  new RegExp(`(${SECRET_WORD}[\\w.-]{0,40}(?:=|"?: +|":))${VALUE}`, "gi"),
  new RegExp(`((?:^|\\s)--?[\\w-]{0,40}${SECRET_WORD}[\\w-]{0,40}\\s+)${VALUE}`, "gi"),
  /((?:^|\s)(?:-u|--user)\s+[^\s:]+:)\S+/g,
]

const known = new Set<string>()

/** From now on `redact` also hides this value, such as a token that a vendor has just issued. */
export function rememberSecret(value: string): void {
  if (value !== "") known.add(value)
}

/** Hides the values of secret-looking environment variables, and those given to `rememberSecret`. */
export function hideKnownSecrets(text: string): string {
  const named = Object.entries(process.env).filter(([name]) => /TOKEN|SECRET|PASSW|_KEY$|_AUTH$/i.test(name))
  const values = [...known, ...named.map(([, value]) => value ?? "").filter((value) => value.length >= 8)]
  return values
    .sort((a, b) => b.length - a.length)
    .flatMap((value) => [value, encodeURIComponent(value)])
    .reduce((hidden, value) => hidden.replaceAll(value, HIDDEN), text)
}

/** Hides whatever looks like a credential in a command, a URL, a mount option or another program's message. */
export function redact(text: string): string {
  return PATTERNS.reduce((hidden, pattern) => hidden.replace(pattern, `$1${HIDDEN}`), hideKnownSecrets(text))
}
