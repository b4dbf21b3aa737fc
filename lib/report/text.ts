/** Control characters, and those that change the direction of text. A terminal would act on them. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

/** Makes text safe for a terminal. The escapes are also valid inside a JSON string. */
export function plain(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
}

/** Joins the first few items, and counts the rest. */
export function shortList(items: string[], separator = ", "): string {
  const shown = items.length > 6 ? [...items.slice(0, 5), `and ${items.length - 5} more`] : items
  return shown.join(separator)
}

/** "a, b and c". */
export function allOf(items: string[]): string {
  return new Intl.ListFormat("en-GB").format(items)
}

/** Returns each key once, with its distinct values. Both keep their order. */
export function groupPairs<Value>(pairs: (readonly [key: string, value: Value])[]): [string, Value[]][] {
  const groups = new Map<string, Set<Value>>()
  for (const [key, value] of pairs) groups.set(key, (groups.get(key) ?? new Set<Value>()).add(value))
  return [...groups].map(([key, values]) => [key, [...values]])
}

/** Returns one note for each distinct text, with all the labels that it applies to. */
export function groupedNotes(lead: string, items: [text: string, label: string][]): string[] {
  return groupPairs(items).map(([text, labels]) => `${lead} ${shortList(labels)}: ${text}`)
}

/** An id comes from a saved file, and may be the name of an inherited property, such as `constructor`. */
export function findById<T>(rows: Partial<Record<string, T>>, id: string): T | undefined {
  return Object.hasOwn(rows, id) ? rows[id] : undefined
}
