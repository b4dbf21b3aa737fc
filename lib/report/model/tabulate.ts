import type { Capability } from "../../result/directory-schema"
import { METRIC_IDS } from "../../result/metrics"
import { distinct } from "../../result/warnings"
import { NOT_DURABLE } from "./caveats"
import { poolCell } from "./cell"
import type { ColumnEntries, Entry, Reading } from "./entry"
import { checkTableSize } from "./table-size"
import type { Caveat, Column, Row, Table } from "./types"

function capabilitiesOf(entries: Entry[]): Record<string, Capability> {
  const all = entries.flatMap(({ capabilities }) => Object.entries(capabilities ?? {}))
  // Later pairs win: an operation that failed once cannot be relied on.
  const weight = ({ works }: Capability): number => [null, true, false].indexOf(works)
  return Object.fromEntries([...all, ...[...all].sort(([, a], [, b]) => weight(a) - weight(b))])
}

function columnOf({ label, group, entries }: ColumnEntries): Column {
  const places = entries.map(({ place }) => {
    const { target, ...rest } = place
    return [JSON.stringify([rest, target?.fs_type, target?.mount_point]), place] as const
  })
  const times = entries
    .flatMap(({ startedAt }) => (Date.parse(startedAt ?? "") ? new Date(startedAt as string).toISOString() : []))
    .sort()
  const candidate = entries.find((entry) => entry.candidate !== undefined)?.candidate
  const consistency = entries.flatMap((entry) => entry.consistency ?? [])
  const exec = entries.find((entry) => entry.candidate !== undefined)?.readings.get("exec")?.measurement
  const variant_options = entries.find((entry) => entry.variantOptions !== undefined)?.variantOptions
  const access_modes = [...new Set(entries.flatMap(({ accessModes = [] }) => accessModes))]
  return {
    label,
    group,
    subject: (entries[0] as Entry).subject,
    results: entries.length,
    timed: entries.some(({ readings }) => readings.size > 0),
    places: [...new Map(places).values()],
    capabilities: capabilitiesOf(entries),
    durability: entries.flatMap(({ durability }) => durability ?? []),
    ...(consistency.length > 0 && { consistency }),
    load: entries.flatMap(({ load }) => load ?? []),
    findings: entries.flatMap(({ findings = [] }) => findings),
    warnings: distinct(entries.flatMap(({ warnings }) => warnings)),
    ...(times.length > 0 && { taken: [times[0], times.at(-1)] as [string, string] }),
    ...(candidate !== undefined && { candidate }),
    ...(variant_options !== undefined && { variant_options }),
    ...(access_modes.length > 0 && { access_modes }),
    ...(exec && "first_s" in exec && { first_s: exec.first_s }),
  }
}

/** A column without a durability trial takes a `lost` verdict from the same store in another file. */
function durabilityCaveats(columns: Column[]): Caveat[][] {
  const lost = columns.filter(({ durability }) => durability.some(({ verdict }) => verdict === "lost"))
  return columns.map((column) => {
    if (column.durability.length > 0) return lost.includes(column) ? [NOT_DURABLE] : []
    const sameStore = lost.find(({ subject }) => subject === column.subject)
    return sameStore ? [{ ...NOT_DURABLE, text: `${NOT_DURABLE.text} (see ${sameStore.label})` }] : []
  })
}

/** One row for each unit, so that no figure is shown under the unit of another. An unreadable row may have no unit. */
function rowsOf(id: string, byColumn: Reading[][], notDurable: Caveat[][]): Row[] {
  const all = byColumn.flat()
  const metrics = new Map(all.flatMap(({ metric }) => (metric.unit ? [[metric.unit, metric]] : [])))
  if (metrics.size === 0) metrics.set("unknown unit", (all[0] as Reading).metric)
  checkTableSize(metrics.size, "rows")
  return [...metrics].map(([unit, { label, better, fsync }]): Row => {
    const cells = byColumn.map((readings, at) => {
      const inUnit = readings.filter(({ metric }) => !metric.unit || metric.unit === unit)
      const cell = poolCell(id, inUnit)
      return cell.figures && fsync ? { ...cell, caveats: [...(notDurable[at] as Caveat[]), ...cell.caveats] } : cell
    })
    return { id, label, unit, better, cells, winner: null, conclusion: "" }
  })
}

/** Returns the columns and their cells, with no verdicts yet. */
export function tabulate(inputs: ColumnEntries[]): Omit<Table, "persistence"> {
  const columns = inputs.map(columnOf)
  const notDurable = durabilityCaveats(columns)
  const found = new Set(inputs.flatMap(({ entries }) => entries.flatMap(({ readings }) => [...readings.keys()])))
  const ids = new Set([...METRIC_IDS.filter((id) => found.has(id)), ...found])
  const rows: Row[] = []
  for (const id of ids) {
    const byColumn = inputs.map(({ entries }) => entries.flatMap(({ readings }) => readings.get(id) ?? []))
    checkTableSize(rows.push(...rowsOf(id, byColumn, notDurable)), "rows")
  }
  return { columns, rows }
}
