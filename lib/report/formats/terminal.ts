/** Every directory command loads this file, so the libraries that wrap text come in through a `Layout`. */
import { type Block, spansOf, type TableBlock, type TableCell } from "../document"
import { plain } from "../text"

/** The caller chooses how each tone looks. */
export interface Line {
  tone: "heading" | "plain" | "warning" | "error"
  text: string
}

export interface Layout {
  width: number
  widthOf(text: string): number
  wrap(text: string, width: number): string[]
}

export const UNWRAPPED: Layout = { width: Infinity, widthOf: (text) => text.length, wrap: (text) => [text] }

const GAP = "  "
const STORES_PER_GRID = 4

/** Lines after the first are indented further. A no-break space keeps two words on one line. */
function paragraph(text: string, indent: string, { width, widthOf, wrap }: Layout): string[] {
  const safe = plain(text)
  const lines = widthOf(indent + safe) <= width ? [safe] : wrap(safe, width - indent.length - GAP.length)
  return lines.map((line, at) => indent + (at > 0 ? GAP : "") + line.replaceAll("\u00a0", " "))
}

/** The widest columns wrap until the rows fit. cli-table3 cannot do this: it cuts long paths and wide characters short. */
function alignedLines(rows: string[][], { width: limit, widthOf, wrap }: Layout): string[] {
  const widths = (rows[0] ?? []).map((_, at) =>
    rows.reduce((widest, row) => Math.min(limit, Math.max(widest, widthOf(row[at] ?? ""))), 0),
  )
  for (let excess = widths.reduce((sum, width) => sum + width + GAP.length, -limit); excess > 0; excess--) {
    const widest = Math.max(...widths)
    widths[widths.indexOf(widest)] = widest - 1
  }
  const pad = (text: string, at: number): string =>
    text + " ".repeat(Math.max(0, (widths[at] as number) - widthOf(text)))
  return rows.flatMap((row) => {
    const cells = widths.map((width, at) => wrap(row[at] ?? "", width))
    const height = Math.max(...cells.map(({ length }) => length))
    return Array.from({ length: height }, (_, line) =>
      (GAP + cells.map((lines, at) => pad(lines[line] ?? "", at)).join(GAP)).trimEnd(),
    )
  })
}

function textOf(cell: TableCell, isAside: boolean): string {
  return plain(
    spansOf(cell)
      .flatMap(({ text, tone }) => ((tone === "aside") === isAside ? text : []))
      .join("; "),
  )
}

/** Asides go on the line below their row, so that four stores fit. A grid of more stores continues below. */
function tableLines({ style, head, rows }: TableBlock, layout: Layout): string[] {
  if (rows.length === 0) return []
  const all = head ? [head, ...rows] : rows
  const count = (all[0] as TableCell[]).length
  const step = style === "grid" ? STORES_PER_GRID : count
  const lines: string[] = []
  for (let from = 1; from < count; from += step) {
    const part = all.flatMap((row) => {
      const cells = [row[0] ?? "", ...row.slice(from, from + step)]
      const asides = cells.map((cell) => textOf(cell, true))
      return [cells.map((cell) => textOf(cell, false)), ...(asides.some(Boolean) ? [asides] : [])]
    })
    lines.push(...(from > 1 ? [""] : []), ...alignedLines(part, layout))
  }
  return lines
}

function blockLines(block: Block, layout: Layout, indent: string): Line[] {
  const toned = (texts: string[], tone: Line["tone"] = "plain"): Line[] => texts.map((text) => ({ tone, text }))
  switch (block.kind) {
    case "sentence": {
      const tone = block.tone === "answer" ? "plain" : block.tone
      // An error stays on one line, however long, so that a log can be searched for it.
      return toned(paragraph(block.text, "", tone === "error" ? UNWRAPPED : layout), tone)
    }
    case "notes":
      return toned(block.items.flatMap((item) => paragraph(item, indent, layout)))
    case "table":
      return toned(tableLines(block, layout))
    case "code":
      return toned(block.lines.map((line) => GAP + GAP + plain(line)))
    case "plots":
      return []
    case "folded":
      return toned(block.pointer ? paragraph(block.pointer, "", layout) : [])
    case "section": {
      const body = block.blocks.flatMap((inner) => blockLines(inner, layout, block.title ? GAP : indent))
      return block.title && body.length > 0 ? [...toned(paragraph(block.title, "", layout), "heading"), ...body] : body
    }
  }
}

/** A summary, for stderr. Its notes are indented below its heading. */
export function toLines(blocks: Block[], layout: Layout = UNWRAPPED): Line[] {
  return blocks.flatMap((block) => blockLines(block, layout, GAP))
}

/** A report, with an empty line between its blocks. */
export function toTerminal(blocks: Block[], layout: Layout): string {
  const texts = blocks.map((block) => blockLines(block, layout, "").map(({ text }) => `${text}\n`))
  return texts.flatMap((lines) => lines.join("") || []).join("\n")
}
