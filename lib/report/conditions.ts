/** The conditions under which `choose` measured, which a reader needs in order to trust or repeat its verdict. */
import { findMetric } from "../result/metrics"
import type { Decision } from "../result/trial-schemas/decision"
import { counted, formatNumber } from "../result/units"
import type { TableCell } from "./document"
import type { Column, Comparison } from "./model/types"
import { isAssumed } from "./model/work"
import { differingOptions, targetOf } from "./mounts"

export function fileSystemRow(columns: Column[]): TableCell[][] {
  const types = columns.map((column) => targetOf(column)?.fs_type)
  return types.some(Boolean)
    ? [["file system", ...types.map((type): TableCell => type ?? { text: "unknown", tone: "quiet" })]]
    : []
}

export function firstTurnRow(columns: Column[]): TableCell[][] {
  const texts = columns.map(({ first_s }) => (first_s === undefined ? "" : `${formatNumber(first_s)} s`))
  return texts.some(Boolean) ? [["first turn, not tested", ...texts]] : []
}

export function variantNotes({ columns }: Pick<Comparison, "columns">): string[] {
  return columns.flatMap(({ label, variant_options: options }) =>
    options === undefined ? [] : `${label} has ${options ? `the options ${options}` : "no options of its own"}`,
  )
}

export function accessModeNotes({ columns }: Pick<Comparison, "columns">): string[] {
  return columns.flatMap(({ label, access_modes: modes = [] }) =>
    modes.length > 1
      ? `${label} has figures from ${modes.join(" and ")} claims, which may be different storage. Visibility, consistency and load use ReadWriteMany.`
      : [],
  )
}

function optionNotes(columns: Column[]): string[] {
  const parts = differingOptions(columns).flatMap((options, at) =>
    options.length > 0 ? `${columns[at]?.label} has ${options.join(", ")}` : [],
  )
  return parts.length > 0 ? [`Mount options that differ: ${parts.join("; ")}.`] : []
}

function cacheText({ columns, task = {} }: Comparison, { by, rounds, watched_s }: Decision): string {
  const metric = findMetric(by)
  // Where the work has a cache aspect, that is listed with it.
  if (rounds === 0 || task.cache || (task.mount && !isAssumed("mount", task.mount))) return ""
  if (metric?.comparableBy.includes("files")) {
    return by === "agent_resume"
      ? " The page cache was evicted."
      : " Caches were warm: a turn reads what it has just written."
  }
  if (new Set(columns.map(({ places }) => places[0]?.provider)).size > 1) {
    return " Each round had new sandboxes, so only caches outside them could be warm."
  }
  // A result without `watched_s` is from a release that had no warm-up.
  return by === "exec" && watched_s !== undefined ? " A first turn warmed the caches." : " No turn warmed the caches."
}

function watchedText({ rounds, watched_s, seconds }: Decision): string {
  const time = watched_s === undefined ? `under ${Math.ceil(seconds)}` : formatNumber(watched_s)
  return `Watched for ${time} s, in ${counted(rounds, "round")}. The verdict speaks only of that time and these sandboxes.`
}

export function conditionNotes(comparison: Comparison): string[] {
  const { decision, columns, rows, task = {} } = comparison
  if (!decision) return []
  const { by, rounds } = decision
  const work = Object.entries(task).flatMap(([aspect, text]) =>
    isAssumed(aspect, text) && aspect !== "cache" ? [] : text,
  )
  const what = [...(by === "exec" ? [] : [rows.find(({ id }) => id === by)?.label ?? by]), ...work]
  return [
    `Timed: ${what.join(", ")}.${cacheText(comparison, decision)}`,
    ...(rounds > 0 ? [watchedText(decision)] : []),
    ...optionNotes(columns),
  ]
}
