/** The second answer of `explain`: what makes it faster. */
import { sortBy, upperFirst } from "es-toolkit"
import { median } from "../../result/statistics"
import type { Explanation, Remedy, RemedyOutcome } from "../../result/trial-schemas/explanation"
import { counted } from "../../result/units"
import { type Block, code, notes, section, sentences, table } from "../document"
import { allOf } from "../text"
import { budgetFlag, factorText } from "../wording"
import { timeText } from "./words"

/** From this ratio, a reader will ask why a gain is undecided. */
const LARGE_GAIN = 1.5

function nameOf({ id, change }: Pick<Remedy, "id" | "change">): string {
  return id.startsWith("local:") ? change.replace(/^put /, "") : id.replace(/^\w+:/, "")
}

function gainText({ ratio = 1, interval }: RemedyOutcome): string {
  const bounds = interval ? ` (95%: ${interval.map((end) => factorText(end)).join(" to ")})` : ""
  return `${factorText(ratio)} × faster${bounds}`
}

function soFarText({ ratio, samples_s = [], reason }: RemedyOutcome): string {
  const gap = ratio && (ratio < 1 ? `${factorText(1 / ratio)} × slower` : `${factorText(ratio)} × faster`)
  const parts = [gap && `${gap} in ${counted(samples_s.length, "run")}`, reason].filter(Boolean)
  return parts.length > 0 ? ` (${parts.join("; ")})` : ""
}

/** The fill is no part of the ratio, so a sandbox that runs the command once may still lose. */
function fillText({ fill_s, samples_s = [] }: RemedyOutcome, before: number[]): string {
  if (fill_s === undefined) return ""
  const runs = Math.ceil(fill_s / (median(before) - median(samples_s)))
  const payback = runs > 1 ? `, so it pays only in a sandbox that runs the command ${runs} times` : ""
  return ` It must be filled for each sandbox, which took ${timeText(fill_s)}${payback}.`
}

function ofVerdict({ remedies }: Explanation, verdict: Remedy["verdict"]): Remedy[] {
  return remedies.filter((remedy) => remedy.verdict === verdict)
}

function adviceLine(remedy: Remedy, { samples_s = [] }: Explanation): string {
  const worse = remedy.worse?.length ? ` But ${remedy.gives_up.replace(/^It/, "it")}` : ""
  return `${upperFirst(remedy.change)}: ${gainText(remedy)}.${fillText(remedy, samples_s)}${worse}`
}

function costLines({ worse, gives_up }: Remedy): string[] {
  if (worse) return worse.length > 0 ? [] : [gives_up]
  return [`What it gives up: ${gives_up}`]
}

function togetherLines({ together, remedies }: Explanation): string[] {
  if (!together) return []
  const names = allOf(remedies.filter(({ id }) => together.ids.includes(id)).map(nameOf))
  const said = {
    faster: gainText(together),
    "no-gain": "no gain",
    failed: `failed${soFarText(together)}`,
    undecided: `undecided${soFarText(together)}`,
    "not-tried": `not tried${soFarText(together) || " within the budget"}`,
  }
  return [`Together, ${names}: ${said[together.verdict]}.`]
}

/** The remedies that are faster, from the largest gain. */
export function advised(explanation: Explanation): Remedy[] {
  return sortBy(ofVerdict(explanation, "faster"), [({ ratio = 1 }) => -ratio])
}

function otherLines(explanation: Explanation): string[] {
  const line = (lead: string, verdict: Remedy["verdict"], detail: (one: Remedy) => string): string[] => {
    const some = ofVerdict(explanation, verdict)
    // A reason that all share is said once.
    const [shared, ...others] = new Set(some.map(detail))
    const names =
      others.length > 0 ? some.map((one) => nameOf(one) + detail(one)).join(", ") : some.map(nameOf).join(", ") + shared
    return some.length > 0 ? [`${lead}: ${names}.`] : []
  }
  return [
    ...togetherLines(explanation),
    ...line("No gain", "no-gain", () => ""),
    ...line("Failed", "failed", soFarText),
    ...line("Undecided", "undecided", soFarText),
    ...line("Not tried", "not-tried", soFarText),
  ]
}

function budgetLines({ budget_needed_s: needed, remedies, together }: Explanation): string[] {
  if (needed === undefined) return []
  const looksFaster = [...remedies, together].some(
    (one) => one?.verdict === "undecided" && (one.ratio ?? 0) > LARGE_GAIN,
  )
  const why = looksFaster
    ? "A store has slow spells, so even a large gain counts only after 30 to 45 s of rounds. "
    : ""
  return [`${why}${budgetFlag(needed)} would probably settle the rest.`]
}

/** What `--try` found. */
export function triedBlocks(explanation: Explanation, isInterrupted: boolean): Block[] {
  const winners = advised(explanation)
  const advice = winners.map((remedy, at) =>
    section(
      undefined,
      ...sentences([adviceLine(remedy, explanation)], at === 0 ? "answer" : undefined),
      code(remedy.apply ?? []),
      ...sentences(costLines(remedy)),
    ),
  )
  const none = winners.length === 0 ? sentences(["No remedy was proven faster."], "answer") : []
  const end = isInterrupted ? ["The run was interrupted before it had tried everything."] : budgetLines(explanation)
  return [...advice, section(undefined, ...none, ...sentences([...otherLines(explanation), ...end]))]
}

export function untriedBlocks({ remedies, try_with, verdict, stopped }: Explanation): Block[] {
  if (remedies.length === 0)
    return verdict === "store" ? sentences(["None of the known remedies fits these calls."]) : []
  const items = remedies.map(
    ({ change, at_most_s, gives_up }) => `${upperFirst(change)} (saves at most ${timeText(at_most_s)}). ${gives_up}`,
  )
  const how = try_with
    ? [...sentences(["To try them in a copy, with your whole command in place of the dots:"]), code([try_with])]
    : sentences([`To try them, add --try${stopped ? " and a larger --budget" : ""}.`])
  return [section("Could help, not tried", notes(items)), section(undefined, ...how)]
}

export function mountOptionBlocks({ mount_options = [] }: Explanation): Block[] {
  const rows = mount_options.map(({ options, gives_up }) => [options, gives_up])
  return [section("Mount options that bear on these calls, not tried", table(undefined, rows))]
}

/** The untraced times behind the verdicts. */
export function raceTable({ remedies, together, samples_s }: Explanation): Block {
  const all = [
    { id: "unchanged", verdict: "", samples_s },
    ...remedies,
    ...(together ? [{ ...together, id: "together" }] : []),
  ]
  const rows = all.flatMap(({ id, verdict, samples_s: samples = [] }) =>
    samples.length > 0 ? [[id, timeText(median(samples)), String(samples.length), verdict]] : [],
  )
  return table(["untraced runs", "median", "runs", "verdict"], rows)
}
