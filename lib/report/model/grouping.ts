import { groupPairs } from "../text"
import type { ColumnEntries, Entry, Reading } from "./entry"
import { joinStores } from "./join"
import { checkTableSize } from "./table-size"
import { requestedWork } from "./work"

/** The entries of one file, in its order. */
export interface Source {
  name: string
  label?: string
  entries: Entry[]
}

function groupBy<T>(items: T[], keyOf: (item: T, index: number) => string): T[][] {
  return groupPairs(items.map((item, index) => [keyOf(item, index), item])).map(([, group]) => group)
}

/** Runs are pooled only if this key is equal. */
function poolKey({ work, caveats }: Reading, { place }: Entry): string {
  const conditions = caveats.filter(({ code }) =>
    ["commit", "js-engine", "fsync-ignored", "read-write-many", "depth-method"].includes(code),
  )
  return JSON.stringify([Object.entries(work).sort(), conditions, (place.target ?? place.mount)?.fs_type ?? null])
}

/** The keys that must be equal within a column. A failure of different work must not count against a successful run. */
function keysOf(entry: Entry): [name: string, key: string][] {
  return [...entry.readings].flatMap(([row, reading]): [string, string][] => {
    const key = JSON.stringify(requestedWork(reading.metric, reading.work))
    const requested: [string, string] = [`requested ${row}`, key]
    return reading.measurement.status === "ok" ? [requested, [row, poolKey(reading, entry)]] : [requested]
  })
}

interface Variant {
  entries: Entry[]
  keys: Map<string, string>
  /** The files that the entries wrote or read, so that a read joins the write of the same size. */
  files: Set<string>
}

/** Results of different work on one store get a column each, because a pool of them would describe neither. */
function splitByWork(entries: Entry[]): Entry[][] {
  const variants: Variant[] = []
  for (const entry of entries) {
    const keys = keysOf(entry)
    const files = [...entry.readings.values()].flatMap(({ work }) =>
      work.size ? [`${work.method} ${work.size} ${work.jobs}`] : [],
    )
    const compatible = variants
      .filter((one) => keys.every(([row, key]) => (one.keys.get(row) ?? key) === key))
      .reverse()
    const existing = compatible.find((one) => files.some((file) => one.files.has(file))) ?? compatible[0]
    const variant: Variant = existing ?? { entries: [], keys: new Map(), files: new Set() }
    if (!existing) checkTableSize(variants.push(variant), "columns")
    variant.entries.push(entry)
    for (const [row, key] of keys) variant.keys.set(row, key)
    for (const file of files) variant.files.add(file)
  }
  return variants.map((variant) => variant.entries)
}

function stem(name: string): string {
  return name.replace(/\.(json|jsonl|ndjson|txt|log)$/i, "")
}

/** A file's name without its folder and extension. The folder stays if two files would get the same label. */
export function fileLabels(names: string[]): string[] {
  const short = (name: string): string => stem(name.slice(name.lastIndexOf("/") + 1)) || name
  const shared = groupBy([...new Set(names)], short).filter((group) => group.length > 1)
  const clashing = new Set(shared.flat())
  return names.map((name) => (clashing.has(name) ? stem(name) : short(name)))
}

function storeNames(stores: Entry[][]): string[] {
  const firsts = stores.map((entries) => entries[0] as Entry)
  const oneProvider = new Set(firsts.map(({ place }) => place.provider)).size === 1
  const unique = new Set(firsts.map(({ name }) => name)).size === firsts.length
  return firsts.map(({ name, subject, place, candidate }) =>
    unique && (oneProvider || !place.provider || candidate) ? name : subject,
  )
}

function numberRepeats(columns: ColumnEntries[]): ColumnEntries[] {
  const taken = new Set<string>()
  const next = new Map<string, number>()
  return columns.map((column) => {
    let label = column.label
    while (taken.has(label)) {
      const count = (next.get(column.label) ?? 1) + 1
      next.set(column.label, count)
      label = `${column.label} #${count}`
    }
    taken.add(label)
    return { ...column, label }
  })
}

/** With `join`, the results that different commands gave one store make one column. */
export function groupIntoColumns(sources: Source[], join: boolean): ColumnEntries[] {
  const defaults = fileLabels(sources.map(({ name }) => name))
  const named = sources.map((source, index) => ({ ...source, title: source.label ?? (defaults[index] as string) }))
  const groups = groupBy(named, ({ label }, index) => (label === undefined ? String(index) : `=${label}`))
  const columns = groups.flatMap((files, group): ColumnEntries[] => {
    const { title, label } = files[0] as (typeof named)[number]
    const all = files.flatMap(({ entries }) => entries)
    if (all.length === 0) return []
    // Files that share a label and hold one store each are about the same store, wherever it was mounted.
    const isOneStore = files.every(({ entries }) => new Set(entries.map(({ subject }) => subject)).size <= 1)
    const stores = isOneStore ? [all] : groupBy(all, ({ subject }) => subject)
    checkTableSize(stores.length, "columns")
    const prefix = groups.length > 1 || label !== undefined ? `${title}: ` : ""
    const labels = stores.length === 1 ? [title] : storeNames(stores).map((name) => prefix + name)
    return stores.flatMap((entries, at) =>
      splitByWork(entries).map((variant) => ({ label: labels[at] as string, group, entries: variant })),
    )
  })
  checkTableSize(columns.length, "columns")
  const joinable = columns.filter(
    ({ group, entries }) => groups[group]?.[0]?.label === undefined && entries[0]?.place.provider,
  )
  return numberRepeats(join ? joinStores(columns, joinable) : columns)
}
