import stringWidth from "string-width"
import wrapAnsi from "wrap-ansi"
import type { Layout } from "./terminal"

function widthOf(text: string): number {
  return /^[ -~×]*$/.test(text) ? text.length : stringWidth(text)
}

export const EIGHTY_COLUMNS: Layout = {
  width: 80,
  widthOf,
  wrap: (text, width) => (widthOf(text) <= width ? [text] : wrapAnsi(text, width, { hard: true }).split("\n")),
}
