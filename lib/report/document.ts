/** A report is a list of blocks. Each command builds that list, and each format draws it. */
import type { Figure } from "./figure"

/** An `aside`, such as a ratio, follows the text that it is about. */
export type Span = string | { text: string; tone?: "good" | "bad" | "quiet" | "aside" }

export type TableCell = Span | Span[]

export interface TableBlock {
  kind: "table"
  /** A `grid` has a column for each store, and `statistics` a line for each. */
  style: "grid" | "statistics" | "list"
  head?: string[]
  /** The first cell of a row is its label. */
  rows: TableCell[][]
}

/** A report opens on its `answer`, and a summary on its `heading`. */
type SentenceTone = "answer" | "heading" | "warning" | "error"

export type Block =
  | TableBlock
  | { kind: "sentence"; text: string; tone?: SentenceTone }
  /** With a tone, they are the outcome of a gate. */
  | { kind: "notes"; items: string[]; tone?: "good" | "bad" }
  /** Lines for a shell, which no format wraps. */
  | { kind: "code"; lines: string[] }
  /** Only a format that shows plots calls `draw`, which loads their libraries. */
  | { kind: "plots"; caption?: string; draw(): Figure[] }
  /** A format leaves out a section in which it has nothing to draw. */
  | { kind: "section"; title?: string; blocks: Block[] }
  /** A format that cannot fold shows only `pointer`. */
  | { kind: "folded"; title: string; blocks: Block[]; pointer?: string }

export function sentences(texts: string[], tone?: SentenceTone): Block[] {
  return texts.map((text) => ({ kind: "sentence", text, tone }))
}

export function notes(items: string[], tone?: "good" | "bad"): Block {
  return { kind: "notes", items, tone }
}

export function code(lines: string[]): Block {
  return { kind: "code", lines }
}

export function table(
  head: string[] | undefined,
  rows: TableCell[][],
  style: TableBlock["style"] = "list",
): TableBlock {
  return { kind: "table", style, head, rows }
}

export function section(title: string | undefined, ...blocks: Block[]): Block {
  return { kind: "section", title, blocks }
}

/** The parts of a cell that have text. */
export function spansOf(cell: TableCell): Exclude<Span, string>[] {
  return [cell]
    .flat()
    .map((span) => (typeof span === "string" ? { text: span } : span))
    .filter(({ text }) => text)
}
