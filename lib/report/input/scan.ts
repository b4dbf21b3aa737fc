/** Deeper than any result, and it keeps the scan linear on text that opens braces without end. */
const MAX_DEPTH = 32

export interface Found {
  /** Where the object starts in the text. */
  offset: number
  text: string
  /** Undefined if it breaks off or is no JSON. */
  value: Record<string, unknown> | undefined
}

/** Where the object at `start` ends, or where it stops looking like JSON. */
function extent(text: string, start: number): number {
  const token = /["{}]|[^\s\d,:[\].+\-Etruefalsn]/g
  const stringEnd = /["\n]|\\./g
  let depth = 0
  token.lastIndex = start
  for (let match = token.exec(text); match; match = token.exec(text)) {
    if (match[0] === '"') {
      stringEnd.lastIndex = token.lastIndex
      let end = stringEnd.exec(text)
      while (end?.[0].length === 2) end = stringEnd.exec(text)
      if (end?.[0] !== '"') return end?.index ?? text.length
      token.lastIndex = stringEnd.lastIndex
    } else if (match[0] === "{" || match[0] === "}") {
      depth += match[0] === "{" ? 1 : -1
      if (depth === 0 || depth > MAX_DEPTH) return token.lastIndex
    } else return match.index
  }
  return text.length
}

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** The outermost JSON objects of a text, whatever stands between them: log lines, or an array's brackets. */
export function* scanObjects(text: string): Generator<Found> {
  const opening = /\{\s*"/g
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = extent(text, match.index)
    const candidate = text.slice(match.index, end)
    const value = parsed(candidate)
    if (value) opening.lastIndex = end
    yield { offset: match.index, text: candidate, value }
  }
}
