import { type Block, spansOf, type TableBlock, type TableCell } from "../document"
import { plain } from "../text"

/** GitHub turns even escaped text into links and mentions. A word joiner prevents that. */
function escapeMarkdown(raw: string): string {
  return plain(raw)
    .replace(/[\\`*_[\]|~$#]|^[-+=]|(?<=^\d+)[.)](?= )/g, "\\$&")
    .replace(/[&<>]/g, (character) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[character] as string)
    .replace(/@|:(?=\/\/)|www(?=\.)|#(?=\d)/gi, "$&&#8288;")
}

function cellText(cell: TableCell): string {
  const parts = spansOf(cell).map(({ text, tone }, at) => {
    const safe = escapeMarkdown(text)
    if (tone === "aside") return ` (${safe})`
    return (at > 0 ? "; " : "") + (tone === "good" || tone === "bad" ? `**${safe}**` : safe)
  })
  return parts.join("")
}

function tableText({ head, rows }: TableBlock): string {
  if (!rows[0]) return ""
  const names = (head ?? rows[0].map(() => "")).map(cellText)
  const lines = [names, names.map(() => "---"), ...rows.map((row) => row.map(cellText))]
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")
}

function blockText(block: Block): string {
  switch (block.kind) {
    case "sentence":
      return block.tone === "answer" ? `**${escapeMarkdown(block.text).trim()}**` : escapeMarkdown(block.text)
    case "notes":
      return block.items.map((item) => `- ${escapeMarkdown(item)}`).join("\n")
    case "table":
      return tableText(block)
    case "code": {
      const fence = "`".repeat(Math.max(2, ...(block.lines.join().match(/`+/g) ?? []).map(({ length }) => length)) + 1)
      return block.lines.length > 0 ? [`${fence}sh`, ...block.lines.map(plain), fence].join("\n") : ""
    }
    case "plots":
      return ""
    case "section": {
      const body = blocksText(block.blocks)
      return body && block.title ? `### ${escapeMarkdown(block.title)}\n\n${body}` : body
    }
    case "folded": {
      const body = blocksText(block.blocks)
      return body && `<details><summary>${escapeMarkdown(block.title)}</summary>\n\n${body}\n\n</details>`
    }
  }
}

function blocksText(blocks: Block[]): string {
  return blocks.flatMap((block) => blockText(block) || []).join("\n\n")
}

export function toMarkdown(title: string, blocks: Block[]): string {
  return `## ${escapeMarkdown(title)}\n\n${blocksText(blocks)}\n`
}
