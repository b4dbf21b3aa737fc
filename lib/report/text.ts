/** Makes text safe for a terminal: a control or direction character is shown as an escape, never obeyed. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )
}

/** A list that stays short however many columns there are. */
export function someOf(items: string[], separator = ", "): string {
  const shown = items.length > 6 ? [...items.slice(0, 5), `and ${items.length - 5} more`] : items
  return shown.join(separator)
}
