/** Joins the columns that different commands gave one store, such as `run`, `durability` and `load`. */
import { groupPairs } from "../text"
import type { ColumnEntries, Entry } from "./entry"

function findingsOf({ entries }: ColumnEntries): string[] {
  return entries.flatMap(({ readings, findings = [] }) => [
    ...readings.keys(),
    ...findings.map(({ check }) => ` ${check}`),
  ])
}

/** A column with a finding that another has too is a repeat, such as before and after a change, and stays apart. */
function withoutRepeats(columns: ColumnEntries[]): ColumnEntries[] {
  const owners = new Map(
    groupPairs(columns.flatMap((column) => findingsOf(column).map((one) => [one, column] as const))),
  )
  return columns.filter((column) => findingsOf(column).every((one) => owners.get(one)?.length === 1))
}

function isOneFileSystem(columns: ColumnEntries[]): boolean {
  return (
    new Set(columns.flatMap(({ entries }) => entries.flatMap(({ place }) => place.target?.fs_type ?? []))).size <= 1
  )
}

/**
 * `joinable` are the columns of sandbox results without a label. Directories are never joined, as one path may be
 * another store on another machine.
 */
export function joinStores(columns: ColumnEntries[], joinable: ColumnEntries[]): ColumnEntries[] {
  const firstOf = ({ entries }: ColumnEntries): Entry => entries[0] as Entry
  const stores = groupPairs(joinable.map((column) => [firstOf(column).subject, column])).map(([, parts]) => parts)
  const joins = stores.map(withoutRepeats).filter((parts) => parts.length > 1 && isOneFileSystem(parts))
  if (joins.length === 0) return columns
  const oneProvider = new Set(joinable.map((column) => firstOf(column).place.provider)).size === 1
  const partsOf = new Map(
    [...stores.filter(({ length }) => length === 1), ...joins].flatMap((parts) => parts.map((one) => [one, parts])),
  )
  return columns.flatMap((column) => {
    const parts = partsOf.get(column)
    if (!parts) return column
    const { name, subject } = firstOf(column)
    const entries = parts.flatMap((part) => part.entries)
    return parts[0] === column ? { ...column, label: oneProvider ? name : subject, entries } : []
  })
}
