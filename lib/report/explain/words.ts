/** The words for the parts of an explanation. */
import type { CallKind, Explanation } from "../../result/trial-schemas/explanation"
import { formatNumber } from "../../result/units"
import { findById } from "../text"

const CALLS: Record<CallKind, string> = {
  stat: "stat",
  open: "opening files",
  missing: "looking for files that do not exist",
  create: "creating files",
  list: "listing folders",
  read: "reading",
  write: "writing",
  sync: "fsync",
  close: "closing files",
  rename: "renaming",
  remove: "removing",
  link: "making links",
  mkdir: "making folders",
  attr: "modes, times and attributes",
  lock: "locks",
  other: "other calls",
}

export function callText(call: string): string {
  return findById(CALLS, call) ?? call
}

export function folderText(folder: string): string {
  return folder === "." ? "the top folder" : folder
}

/** Under a second, in milliseconds. A no-break space keeps the unit with its number. */
export function timeText(seconds: number): string {
  if (seconds >= 0.9995) return `${formatNumber(seconds)}\u00a0s`
  return seconds < 0.00001 ? "0\u00a0ms" : `${formatNumber(seconds * 1000)}\u00a0ms`
}

export function percentText(part: number, whole: number): string {
  return `${whole > 0 ? Math.round((100 * part) / whole) : 0}%`
}

/** Each list of an explanation, as names in words with their figures. */
export function breakdowns({ by_call, by_folder, by_program }: Explanation): [title: string, entries: Entry[]][] {
  return [
    ["call", by_call.map((one) => ({ ...one, id: one.call, name: callText(one.call) }))],
    ["folder", by_folder.map((one) => ({ ...one, id: one.folder, name: folderText(one.folder) }))],
    ["program", by_program.map((one) => ({ ...one, id: one.program, name: one.program }))],
  ]
}

export type Entry = Omit<Explanation["by_call"][number], "call"> & { id: string; name: string }
