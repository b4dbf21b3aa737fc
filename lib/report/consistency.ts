/** What a consistency trial means for a user, and its matrix. */
import type { ChangeResult, Consistency } from "../result/trial-schemas/consistency"
import { formatNumber } from "../result/units"
import type { Column, Table } from "./model/types"
import { findById, type Section } from "./sections"

const STORES_PER_MATRIX = 4

function either(items: string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(items)
}

function lagText(ms: number): string {
  return `${formatNumber(ms / 1000)} s`
}

function idsWith(results: Record<string, { verdict: string }>, ...verdicts: string[]): string[] {
  return Object.keys(results).filter((id) => verdicts.includes(results[id]?.verdict as string))
}

/**
 * Whether anything was found that breaks sharing. Late changes and missing events do not. A change that never arrived
 * does, and could have arrived corrupt.
 */
export function isUnsafe({ changes, checks }: Consistency): boolean {
  return idsWith(changes, "corrupt", "never").length > 0 || idsWith(checks, "broken").some((id) => id !== "inotify")
}

/** The worst finding of a store's trials, in a word or two. */
export function sharingText(trials: Consistency[]): string {
  const has = (...verdicts: string[]): boolean =>
    trials.some(({ changes, checks }) => idsWith({ ...changes, ...checks }, ...verdicts).length > 0)
  if (has("corrupt")) return "corrupt"
  if (has("never")) return "never seen"
  if (trials.some(isUnsafe)) return "unsafe"
  if (has("stale")) return "stale"
  if (trials.some(({ one_mount }) => one_mount)) return "one mount"
  if (!has("immediate")) return "not checked"
  return has("unsupported") || trials.some(({ error }) => error) ? "partly checked" : "safe"
}

function doNotShare({ changes, checks }: Consistency): string[] {
  const isBroken = (id: string): boolean => checks[id]?.verdict === "broken"
  // git locks by O_EXCL, and publishes every change by a rename.
  const breaksGit = isBroken("exclusive_create") || idsWith(changes, "stale", "never", "corrupt").includes("replace")
  const onlyWal = checks.sqlite?.modes?.rollback === "holds"
  const things = [
    ...(isBroken("sqlite") ? [`a SQLite database${onlyWal ? " in WAL mode" : ""}`] : []),
    ...(breaksGit ? ["a git checkout"] : []),
    ...(isBroken("append") ? ["a log file"] : []),
  ]
  return things.length > 0 ? [`Do not share ${either(things)} between sandboxes on this store.`] : []
}

function changeAdvice({ changes }: Consistency): string[] {
  const lags = Object.values(changes).flatMap(({ lag_ms }) => lag_ms || [])
  const never = idsWith(changes, "never")
  return [
    ...(idsWith(changes, "corrupt").length > 0 ? ["A file that another sandbox changed can be read corrupt."] : []),
    ...(never.length > 0 ? [`Another sandbox did not see a change in time: ${never.join(", ")}.`] : []),
    ...(lags.length > 0 ? [`A change took up to ${lagText(Math.max(...lags))} to show in another sandbox.`] : []),
  ]
}

export function adviceOf(trial: Consistency): string[] {
  const { changes, checks, one_mount, error } = trial
  const broken = idsWith(checks, "broken")
  const locks = broken.filter((id) => id === "flock" || id === "fcntl")
  const problems = [
    ...(broken.includes("random_ops") ? ["Do not use this store: a file went wrong on a single client."] : []),
    ...doNotShare(trial),
    ...changeAdvice(trial),
    ...(locks.length > 0 ? [`A lock by ${either(locks)} does not keep another sandbox out.`] : []),
    ...(broken.includes("handoff") ? ["A later sandbox cannot take over an earlier one's files."] : []),
    ...(broken.includes("inotify") ? ["A file watcher must poll."] : []),
  ]
  const untested = idsWith({ ...changes, ...checks }, "unsupported")
  const hasOneClient = Object.keys({ ...changes, ...checks }).every(
    (id) => untested.includes(id) || id === "random_ops" || id === "handoff",
  )
  const gaps = hasOneClient ? "Sharing could not be tested." : `Not shown to be safe: ${untested.join(", ")}.`
  return [
    ...problems,
    ...(error ? [`The trial ended early (${error.code}).`] : untested.length > 0 ? [gaps] : []),
    ...(problems.length + untested.length === 0 && !error ? ["No problem was found in sharing this store."] : []),
    ...(one_mount ? ["Both sandboxes used one mount, so this shows nothing about two machines."] : []),
  ]
}

function trialsOf(columns: Column[]): { label: string; trial: Consistency }[] {
  return columns.flatMap(({ label, consistency = [] }) => consistency.map((trial) => ({ label, trial })))
}

/** One line for each store. */
export function adviceLines({ columns }: Table): string[] {
  return trialsOf(columns).map(({ label, trial }) => `${label}: ${adviceOf(trial).join(" ")}`)
}

function changeText(change: ChangeResult | undefined): string {
  return change?.verdict === "stale" ? `stale ${lagText(change.lag_ms ?? 0)}` : (change?.verdict ?? "not run")
}

/** The evidence, for every verdict but a change that was only late or on time. */
function detailNotes(label: string, { changes, checks }: Consistency): string[] {
  const shown = Object.entries({ ...changes, ...checks }).filter(([, one]) => !/immediate|stale/.test(one.verdict))
  const details = [...new Set(shown.map(([, { detail }]) => detail))]
  return details.map((text) => {
    const ids = shown.flatMap(([id, { detail }]) => (detail === text ? id : []))
    return `${label}, ${ids.join(", ")}: ${text}.`
  })
}

export function consistencySections({ columns }: Table): Section[] {
  const all = trialsOf(columns)
  return Array.from({ length: Math.ceil(all.length / STORES_PER_MATRIX) }, (_, page) => {
    const trials = all.slice(page * STORES_PER_MATRIX, (page + 1) * STORES_PER_MATRIX)
    const idsOf = (part: "changes" | "checks"): string[] => [
      ...new Set(trials.flatMap(({ trial }) => Object.keys(trial[part]))),
    ]
    const row = (id: string, text: (trial: Consistency) => string): string[] => [
      id,
      ...trials.map(({ trial }) => text(trial)),
    ]
    return {
      title: "Consistency",
      head: ["", ...trials.map(({ label }) => label)],
      rows: [
        ...idsOf("changes").map((id) => row(id, ({ changes }) => changeText(findById(changes, id)))),
        ...idsOf("checks").map((id) => row(id, ({ checks }) => findById(checks, id)?.verdict ?? "not run")),
      ],
      notes: trials.flatMap(({ label, trial }) => detailNotes(label, trial)),
    }
  })
}
