import type { Warning } from "../result/measurement-schema"
import { formatCount } from "../result/units"
import type { Comparison, Contrast, Row } from "./model/types"
import { groupPairs, shortList } from "./text"

interface ContrastText {
  ratio: string
  /** The verdict, unless it is `faster` or `slower`, which the ratio states. */
  openVerdict: string
}

/** A ratio with the digits that matter: 1.04, 2.3, 12 or 3,200. A lower bound is rounded down. */
export function factorText(factor: number, round = Math.round): string {
  if (factor >= 9.95) {
    // The figures beside it have three digits, which support only two of their ratio.
    const step = 10 ** Math.max(0, Math.floor(Math.log10(factor)) - 1)
    return formatCount(round(factor / step) * step)
  }
  const decimals = factor < 1.095 ? 2 : 1
  return (round(factor * 10 ** decimals) / 10 ** decimals).toFixed(decimals)
}

export function budgetFlag(seconds: number): string {
  return `--budget ${seconds < 120 ? `${seconds}s` : `${Math.ceil(seconds / 60)}m`}`
}

export function contrastText(contrast: Contrast | null): ContrastText {
  if (!contrast) return { ratio: "", openVerdict: "" }
  const { verdict, slowdown } = contrast
  const isDecided = verdict === "faster" || verdict === "slower"
  const withoutFactor = (ratio: string): ContrastText =>
    isDecided ? { ratio: verdict, openVerdict: "" } : { ratio, openVerdict: verdict }
  if (slowdown === null) return withoutFactor("")
  const factor = Math.max(slowdown, 1 / slowdown)
  const direction = slowdown > 1 ? "slower" : "faster"
  if (factor < 1.005 || (isDecided && direction !== verdict)) return withoutFactor("about the same")
  const digits = contrast.at_least ? `over ${factorText(factor, Math.floor)}` : factorText(factor)
  return { ratio: `${digits} × ${direction}`, openVerdict: isDecided ? "" : verdict }
}

export function unitAndDirection({ unit, better }: Row): string {
  return better === "unknown" ? unit : `${unit}, ${better} is better`
}

/** The aspects of the work in which a row's figures differ. */
export function differingWork({ cells }: Row): string[] {
  const measured = cells.filter(({ figures }) => figures)
  const aspects = [...new Set(measured.flatMap(({ work }) => Object.keys(work)))]
  return aspects.filter((aspect) => new Set(measured.map(({ work }) => work[aspect])).size > 1)
}

/** One line for each code, with the stores that have it. If the messages differ, the first is shown as an example. */
export function warningLines(columns: { label: string; warnings: Warning[] }[]): string[] {
  const all = columns.flatMap(({ label, warnings }) => warnings.map((one) => [one.code, { label, ...one }] as const))
  const stores = columns.filter(({ label }) => label).length
  return groupPairs(all).map(([code, group]) => {
    const labels = [...new Set(group.map(({ label }) => label))]
    const messages = [...new Set(group.map(({ message }) => message))]
    const named = labels.filter(Boolean)
    const where = named.length === stores && stores > 1 ? "every store" : shortList(named)
    const example = messages.length > 1 ? `, for example${labels.length > 1 ? ` ${labels[0]}` : ""}` : ""
    return `warning (${code}): ${where && `on ${where}${example}: `}${messages[0]}`
  })
}

function requirementLines({ requirements = [] }: Comparison): string[] {
  const missed = requirements.filter(({ met }) => !met).map(({ message }) => `not met: ${message}`)
  const rules = [...new Set(requirements.map(({ rule }) => rule))]
  return missed.length > 0 || rules.length === 0 ? missed : [`Every column meets ${rules.join(", ")}.`]
}

/** The outcome of `--fail-on-regression` and `--require`. */
export function gateLines(comparison: Comparison): string[] {
  return [...regressionLines(comparison), ...requirementLines(comparison)]
}

export function failsGate({ gate, requirements = [] }: Comparison): boolean {
  return Boolean(gate?.regressions.length) || requirements.some(({ met }) => !met)
}

function regressionLines({ gate }: Comparison): string[] {
  if (!gate) return []
  const { percent, checked, regressions, skipped } = gate
  const passed = checked > 0 ? `No regression over ${percent}% in ${checked} checked.` : "Nothing could be checked."
  return [
    ...(regressions.length > 0 ? regressions.map(({ message }) => `regression: ${message}`) : [passed]),
    ...skipped.map((message) => `not checked: ${message}`),
  ]
}

const CHOOSE_METHOD = [
  "choose measured each store once a round, in random order, and judged the deciding row by a test on blocks of rounds at 5%. Its ratio is that of the medians.",
  "Other rows are not tested. A ratio counts there if the runs do not overlap and it is 1.25 × or more, or 10 × with under three runs.",
  "Rounds cancel drift that the stores share, but not one store's own slow spells, which raise the chance of a false winner. A verdict speaks of the minutes that were measured.",
  "One sandbox measures that sandbox. Across providers each round has new sandboxes; on one provider the stores share one.",
]

export function methodNotes({ level, columns }: Comparison): string[] {
  const timed = columns.filter((column) => column.timed)
  return [
    ...(timed.some(({ candidate }) => candidate !== undefined) ? CHOOSE_METHOD : []),
    ...(timed.some(({ candidate }) => candidate === undefined) ? [rankTestNote(level)] : []),
  ]
}

function rankTestNote(level: number): string {
  return `A difference counts at p ≤ ${Number(level.toPrecision(2))} in a two-sided rank test of the runs: 5%, shared among this report's tests. A batch of creates counts as one run.`
}
