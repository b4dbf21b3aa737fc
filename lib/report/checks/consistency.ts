/** What a consistency trial means for a user, and its matrix. */
import { idsWith } from "../../result/findings/consistency"
import type { ChangeResult, Consistency } from "../../result/trial-schemas/consistency"
import { formatNumber } from "../../result/units"
import { type Block, notes, section, table } from "../document"
import type { Column, Table } from "../model/types"
import { findById, groupPairs } from "../text"
import type { CsvLine, View } from "./view"

function either(items: string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(items)
}

function lagText(ms: number): string {
  return `${formatNumber(ms / 1000)} s`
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

function changeText(change: ChangeResult | undefined): string {
  return change?.verdict === "stale" ? `stale ${lagText(change.lag_ms ?? 0)}` : (change?.verdict ?? "not run")
}

/** The evidence, for every verdict but a change that was only late or on time. */
function detailNotes(label: string, { changes, checks }: Consistency): string[] {
  const shown = Object.entries({ ...changes, ...checks }).filter(([, one]) => !/immediate|stale/.test(one.verdict))
  const groups = groupPairs(shown.map(([id, { detail }]) => [detail, id]))
  return groups.map(([detail, ids]) => `${label}, ${ids.join(", ")}: ${detail}.`)
}

function sections({ columns }: Table): Block[] {
  const trials = trialsOf(columns)
  const rowsOf = (part: "changes" | "checks", text: (trial: Consistency, id: string) => string): string[][] =>
    [...new Set(trials.flatMap(({ trial }) => Object.keys(trial[part])))].map((id) => [
      id,
      ...trials.map(({ trial }) => text(trial, id)),
    ])
  const rows = [
    ...rowsOf("changes", ({ changes }, id) => changeText(findById(changes, id))),
    ...rowsOf("checks", ({ checks }, id) => findById(checks, id)?.verdict ?? "not run"),
  ]
  const details = trials.flatMap(({ label, trial }) => detailNotes(label, trial))
  return [section("Consistency", table(["", ...trials.map(({ label }) => label)], rows, "grid"), notes(details))]
}

function csv({ columns }: Table): CsvLine[] {
  return trialsOf(columns).flatMap(({ label: column, trial: { changes, checks } }) =>
    Object.entries({ ...changes, ...checks }).map(([id, one]) => ({
      row: `consistency:${id}`,
      column,
      status: one.verdict,
      samples: one.tries,
      detail: one.detail,
      ...("lag_ms" in one && one.lag_ms !== null && { unit: "ms", max: one.lag_ms }),
    })),
  )
}

export const consistency: View = {
  label: "sharing",
  foldedBeside: "verdict",
  sections,
  csv,
  advice: (column) => (column.consistency ?? []).map((trial) => adviceOf(trial).join(" ")),
}
