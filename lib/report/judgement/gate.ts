import { isFailureOfStore } from "../../result/failure"
import { type Finding, idOf, isUnfinished, worstOf } from "../../result/findings/finding"
import type { ErrorDetail } from "../../result/measurement-schema"
import { findMetric } from "../../result/metrics"
import { formatNumber } from "../../result/units"
import { statusText } from "../model/status"
import type { Cell, Column, Figures, Gate, Place, Row } from "../model/types"
import { groupPairs } from "../text"
import { findBaselines, type Pair } from "./baselines"
import { contrastColumns, type Judging } from "./columns"
import { middleHalvesOverlap } from "./contrast"

/** With fewer runs on either side, an unchanged store often seems worse by tens of percent. */
const LEAST_RUNS = 3

/** This ratio counts with any number of runs. It is under 2, as a doubled latency does not double the CPU time. */
const LARGE_GAP = 1.9

const NOT_MEASURED = "it was not measured"

function isWorse(first: number | null, later: number | null, { better }: Row, percent: number): boolean {
  const [from, to] = [first ?? Number.POSITIVE_INFINITY, later ?? Number.POSITIVE_INFINITY]
  return better === "lower" ? to * 100 > from * (100 + percent) : to * 100 < from * (100 - percent)
}

function isLargeGap(first: number | null, later: number | null, { better }: Row): boolean {
  const [from, to] = [first ?? Number.POSITIVE_INFINITY, later ?? Number.POSITIVE_INFINITY]
  return better === "lower" ? to >= from * LARGE_GAP : from >= to * LARGE_GAP
}

/** Null if the baseline has nothing to hold the later column to. */
type CheckResult = { regression: string } | { skipped: string } | "passed" | null

function isSkipped(result: CheckResult): result is { skipped: string } {
  return typeof result === "object" && result !== null && "skipped" in result
}

type Mount = NonNullable<Place["mount"]>

function mountsOf({ places }: Column): Mount[] {
  return places.flatMap(({ target, mount }) => target ?? mount ?? [])
}

/** Mount points that a run made differ every time. After a lost mount, the path is on the mount above it. */
function isAnotherMount(first: Mount, second: Mount): boolean {
  if (first.fs_type && second.fs_type && first.fs_type !== second.fs_type) return true
  const [upper, lower] = [first.mount_point, second.mount_point].sort()
  return Boolean(upper && lower && upper !== lower && lower.startsWith(upper.replace(/\/?$/, "/")))
}

/** The figures of a path that has moved to another file system say nothing of the store in the baseline. */
function checkMount(base: Column, later: Column): CheckResult {
  const [before] = mountsOf(base)
  if (!before || base.subject !== later.subject) return null
  const moved = mountsOf(later).find((now) => mountsOf(base).every((then) => isAnotherMount(then, now)))
  const text = ({ fs_type, mount_point }: Mount): string =>
    `${fs_type ?? "a mount"} at ${mount_point ?? "an unknown path"}`
  return moved ? { regression: `${later.subject} was on ${text(before)}, and is now on ${text(moved)}` } : null
}

function howToAddRuns({ id }: Row, { more }: Figures, { candidate }: Column): string {
  if (candidate !== undefined) return "give choose a larger --budget"
  const flag = findMetric(id)?.repeats === "batch" ? "--batches" : more
  return flag ? `add ${flag} ${LEAST_RUNS} or more` : "repeat the command, and append each result to the same file"
}

function checkFigures(row: Row, [baseline, column]: Pair, percent: number, judging: Judging): CheckResult {
  const [base, later] = [row.cells[baseline], row.cells[column]] as [Cell, Cell]
  const { verdict, reason } = contrastColumns(row, baseline, column, judging)
  if (verdict === "not comparable") return { skipped: reason as string }
  const [first, second] = [base.figures, later.figures] as [Figures, Figures]
  if (!isWorse(first.median, second.median, row, percent)) return "passed"
  const change = `${formatNumber(first.median)} to ${formatNumber(second.median)} ${row.unit}`
  const inEveryRun = (holds: (earlier: number | null, run: number | null) => boolean): boolean =>
    !middleHalvesOverlap(base, later) && second.runs.every((run) => first.runs.every((earlier) => holds(earlier, run)))
  const isOverLimit = inEveryRun((earlier, run) => isWorse(earlier, run, row, percent))
  if (Math.min(first.runs.length, second.runs.length) < LEAST_RUNS) {
    if (isOverLimit && inEveryRun((earlier, run) => isLargeGap(earlier, run, row))) {
      return { regression: `${change}, worse by more than ${percent}% and at least ${LARGE_GAP} × slower` }
    }
    const [figures, at] = second.runs.length < LEAST_RUNS ? [second, column] : [first, baseline]
    const advice = howToAddRuns(row, figures, judging.columns[at] as Column)
    return { skipped: `${change} may be noise, as a gap this small needs ${LEAST_RUNS} runs on each side: ${advice}` }
  }
  if (verdict === "slower") return { regression: `${change}, worse by more than ${percent}% and by more than noise` }
  return verdict === "too few runs to tell" && isOverLimit
    ? { regression: `${change}, every run worse than every earlier one by more than ${percent}%` }
    : "passed"
}

function checkRow(row: Row, pair: Pair, percent: number, judging: Judging): CheckResult {
  const [base, later] = pair.map((at) => row.cells[at]) as [Cell, Cell]
  if (!base.figures) return null
  if (later.status === "not measured") return { skipped: NOT_MEASURED }
  if (later.error && !isFailureOfStore(later.error)) return { skipped: later.error.message }
  if (later.error && (!later.figures || !base.error)) {
    return {
      regression: `it worked and now ${later.figures ? "fails in some results" : `is ${statusText(later)}`} (${later.error.code})`,
    }
  }
  return checkFigures(row, pair, percent, judging)
}

function failureText({ reason, outcome, detail }: Finding): string {
  return reason ?? `${outcome ? `has the verdict ${outcome}` : "fails"}${detail && ` (${detail})`}`
}

function checkFinding(before: Finding, now: Finding | undefined): CheckResult {
  if (before.verdict === "fail" || (before.verdict === "unknown" && !before.sawNoFault)) return null
  if (now?.verdict === "fail") return { regression: `it worked and now ${failureText(now)}` }
  return now?.verdict === "pass" ? "passed" : { skipped: now?.detail ?? NOT_MEASURED }
}

type Check = [row: string, label: string, result: CheckResult]

/** The worst finding of each part. A check that has parts is held to those alone. */
function partsOf(check: string, { findings }: Column): Map<string, Finding> {
  const finished = findings.filter((one) => one.check === check && !isUnfinished(one))
  const parts = finished.some(({ part }) => part) ? finished.filter(({ part }) => part) : finished
  const groups = groupPairs(parts.map((one) => [one.part ?? check, one]))
  return new Map(groups.map(([part, group]) => [part, worstOf(group) as Finding]))
}

/** A check that failed or is missing gets one line, in place of a line for each finding that it lacks. */
function checkTrial(trial: string, base: Column, later: Column): Check[] {
  const [before, now] = [partsOf(trial, base), partsOf(trial, later)]
  if (before.size === 0) return []
  const checks = [...before].map(([part, one]): Check => [idOf(one), part, checkFinding(one, now.get(part))])
  const errorsOf = ({ findings }: Column): ErrorDetail[] =>
    findings.filter(isUnfinished).flatMap(({ check, error }) => (check === trial ? error : []))
  const errors = errorsOf(later)
  if (errors.length === 0) return now.size > 0 ? checks : [[trial, trial, { skipped: NOT_MEASURED }]]
  const answered = checks.filter(([, , result]) => !isSkipped(result))
  const failure = errors.find(isFailureOfStore)
  const failedAlike = errorsOf(base).some(isFailureOfStore) && answered.length === checks.length
  const { code, message } = failure ?? (errors[0] as ErrorDetail)
  const result =
    failure && !failedAlike
      ? { regression: `it worked and now fails (${code}): ${message}` }
      : { skipped: `it did not finish (${code})` }
  return [[trial, trial, result], ...answered]
}

export function gateOf(rows: Row[], percent: number, judging: Judging): Gate {
  const { pairs, unpaired } = findBaselines(judging.columns, rows)
  const gate: Gate = { percent, checked: 0, regressions: [], skipped: unpaired }
  for (const pair of pairs) {
    const [baseline, column] = pair
    const [base, later] = pair.map((at) => judging.columns[at]) as [Column, Column]
    const checks: Check[] = [
      ["mount", "the file system", checkMount(base, later)],
      ...rows.map((row): Check => [row.id, row.label, checkRow(row, pair, percent, judging)]),
      ...[...new Set(base.findings.map(({ check }) => check))].flatMap((trial) => checkTrial(trial, base, later)),
    ]
    for (const [row, label, result] of checks) {
      if (result === null) continue
      const where = `${label} on ${later.label}, against ${base.label}`
      if (isSkipped(result)) {
        gate.skipped.push(`${where}: ${result.skipped}`)
        continue
      }
      gate.checked += 1
      if (result !== "passed")
        gate.regressions.push({ row, column, baseline, message: `${where}: ${result.regression}` })
    }
  }
  return gate
}
