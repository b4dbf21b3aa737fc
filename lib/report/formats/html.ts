import { type Block, spansOf, type TableBlock, type TableCell } from "../document"
import type { Figure } from "../figure"
import { plain } from "../text"
import { PAGE_STYLE } from "./page-style"

function escapeHtml(raw: string): string {
  return plain(raw).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
}

/** `content` is markup. An element with none is left out. */
function element(tag: string, content: string, className?: string): string {
  return content && `<${tag}${className ? ` class="${className}"` : ""}>${content}</${tag}>`
}

function cellMarkup(cell: TableCell): string {
  return spansOf(cell)
    .map(({ text, tone }) => element("span", escapeHtml(text), tone))
    .join(" ")
}

function tableMarkup({ style, head = [], rows }: TableBlock): string {
  if (rows.length === 0) return ""
  const names = head.map((name) => `<th scope="col">${escapeHtml(name)}</th>`).join("")
  const lines = rows.map((row) => {
    const [label, ...cells] = row.map(cellMarkup)
    return `<tr><th scope="row">${label}</th>${cells.map((cell) => `<td>${cell}</td>`).join("")}</tr>`
  })
  return element(
    "div",
    element("table", element("thead", element("tr", names)) + element("tbody", lines.join("\n"))),
    style,
  )
}

function figureMarkup({ title, caption, svg, legend }: Figure): string {
  const keys = legend.map(([swatch, name]) => `<li>${swatch}${escapeHtml(name)}</li>`).join("")
  return `<figure><h3>${escapeHtml(title)}</h3>${svg}${keys && `<ul class="legend">${keys}</ul>`}
${caption && `<figcaption>${escapeHtml(caption)}</figcaption>`}</figure>`
}

function blockMarkup(block: Block, heading: string): string {
  switch (block.kind) {
    case "sentence":
      return element(block.tone === "answer" ? "h1" : "p", escapeHtml(block.text))
    case "notes": {
      const items = block.items.map((item) => element("li", escapeHtml(item)))
      return element("ul", items.join(""), block.tone ? `gate ${block.tone}` : "notes")
    }
    case "table":
      return tableMarkup(block)
    case "code":
      return element("pre", block.lines.map(escapeHtml).join("\n"))
    case "plots": {
      const figures = element("div", block.draw().map(figureMarkup).join("\n"), "figures")
      return figures && element("p", escapeHtml(block.caption ?? ""), "lead quiet") + figures
    }
    case "section": {
      const body = blocksMarkup(block.blocks, "h3")
      return body && block.title ? element("section", element(heading, escapeHtml(block.title)) + body) : body
    }
    case "folded": {
      const body = blocksMarkup(block.blocks, "h3")
      return body && element("details", element("summary", escapeHtml(block.title)) + body)
    }
  }
}

function blocksMarkup(blocks: Block[], heading: string): string {
  return blocks.flatMap((block) => blockMarkup(block, heading) || []).join("\n")
}

export function toHtml(title: string, blocks: Block[]): string {
  const body = blocksMarkup(blocks, "h2")
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${PAGE_STYLE}</style></head>
<body><main>${body.includes("<h1>") ? "" : element("h1", escapeHtml(title))}${body}
</main></body></html>
`
}
