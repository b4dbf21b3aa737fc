/** The lines below the `attach` row of a grid: its parts, and its larger sizes. */
import type { AttachSize } from "../result/measurement-schema"
import { formatCount, formatNumber } from "../result/units"
import type { TableCell } from "./document"
import type { Row, Table } from "./model/types"

const PARTS = { sandbox: "of which sandbox", mount: "of which mount", command: "of which command" }

function seconds(value: number | null | undefined): string {
  return typeof value === "number" ? `${formatNumber(value)} s` : ""
}

function sizeCell(size: AttachSize | undefined): TableCell {
  if (!size || size.status === "ok") return seconds(size?.median)
  return { text: size.status, tone: size.status === "skipped" || size.status === "interrupted" ? "quiet" : "bad" }
}

export function attachRows({ cells }: Row): TableCell[][] {
  const details = cells.map(({ detail }) => detail?.attach)
  if (!details.some(Boolean)) return []
  const larger = details.flatMap((detail) => detail?.sizes.slice(1).map(({ files }) => files) ?? [])
  return [
    ...Object.entries(PARTS).map(([part, label]) => [label, ...details.map((detail) => seconds(detail?.parts[part]))]),
    ...[...new Set(larger)]
      .sort((a, b) => a - b)
      .map((files) => [
        `attach, ${formatCount(files)} files`,
        ...details.map((detail) => sizeCell(detail?.sizes.find((size) => size.files === files))),
      ]),
  ]
}

/** Why a size has no figure. */
export function attachNotes({ rows, columns }: Table): string[] {
  const cells = rows.find(({ id }) => id === "attach")?.cells ?? []
  return cells.flatMap(({ detail }, at) =>
    (detail?.attach?.sizes ?? []).flatMap(({ files, estimate_s, error }) => {
      const skipped =
        estimate_s !== undefined &&
        `skipped, as git status or its checkout would take about ${seconds(estimate_s)}, over --row-timeout.`
      const why = skipped || error?.message
      return why ? `${columns[at]?.label}, attach at ${formatCount(files)} files: ${why}` : []
    }),
  )
}
