/** The report of `explain`: what makes it faster, if that was tried, where the time went, and then the evidence. */
import { sumBy } from "es-toolkit"
import type { Explanation } from "../../result/trial-schemas/explanation"
import { counted, formatNumber } from "../../result/units"
import type { CsvLine } from "../checks/view"
import { type Block, notes, section, sentences, table } from "../document"
import type { Plots } from "../figure"
import type { Explained } from "../model/types"
import { warningLines } from "../wording"
import { causeLines } from "./cause"
import { mountOptionBlocks, raceTable, triedBlocks, untriedBlocks } from "./remedies"
import { unseenLines } from "./unseen"
import { breakdowns, type Entry, timeText } from "./words"

/** The first table has the entries with this share of the store's time, and the folded ones have all. */
const SHOWN_SHARE = 0.03
const MOST_SHOWN = 5

function rowsOf(entries: Entry[]): string[][] {
  return entries.map(({ name, seconds, count, mean_ms }) => [
    name,
    timeText(seconds),
    counted(count, "call"),
    mean_ms === undefined ? "" : `${timeText(mean_ms / 1000)} each`,
  ])
}

function shortTable(explanation: Explanation): Block {
  const [calls, folders] = breakdowns(explanation).map(([, entries]) =>
    entries.filter(({ seconds }) => seconds >= SHOWN_SHARE * explanation.store_s).slice(0, MOST_SHOWN),
  ) as [Entry[], Entry[]]
  const inFolders = folders.length > 1 ? folders.map((one) => ({ ...one, name: `in ${one.name}` })) : []
  return table(undefined, rowsOf([...calls, ...inFolders]))
}

function methodNotes({ tracer, samples_s }: Explanation): string[] {
  return [
    `The command ran once under ptrace. The tracer's stops add about ${formatNumber(tracer.stop_us)} µs to a call. That is subtracted from each call, and is part of the wall time.`,
    "Calls that are in flight together divide the time among them. The time of one call is not divided.",
    ...(samples_s
      ? ["Each remedy took untraced turns with the unchanged store, and was judged by the test of choose."]
      : []),
  ]
}

function conditionNotes({ explanation, isCold, isInPlace }: Explained): string[] {
  if (isInPlace || explanation?.subject !== "command") return []
  if (isCold) return ["Each run had a new sandbox and a new mount."]
  const repeated = explanation.samples_s ? " The remedies were tried in repeated runs." : ""
  return [`The mount was warm.${repeated} With a store file, --cold shows what a new sandbox would meet.`]
}

function plotsOf(explanation: Explanation): Block {
  // Loaded on first use, as the plotting libraries are large and `render` is synchronous.
  const draw = (): ReturnType<Plots["drawExplanation"]> => (require("../plots") as Plots).drawExplanation(explanation)
  return { kind: "plots", draw }
}

export function explanationLines({ explanation, store, error }: Explained): string[] {
  if (!explanation) return [`There is no explanation for ${store}. ${error ?? "Its run had not ended."}`]
  const [first, ...rest] = causeLines(explanation, store) as [string, ...string[]]
  const stopped = explanation.stopped ? `The ${explanation.subject} was stopped before its end. Until then: ` : ""
  return [stopped + first, ...rest]
}

export function explanationBlocks(explained: Explained): Block[] {
  const { explanation, isGvisor, warnings } = explained
  const [first, ...rest] = explanationLines(explained) as [string, ...string[]]
  const wasTried = explanation?.samples_s !== undefined
  const cause = section(
    wasTried ? "Where the time went" : undefined,
    ...sentences([first], wasTried ? undefined : "answer"),
    ...sentences(rest),
  )
  if (!explanation) return [cause]
  const hasTime = sumBy(explanation.by_call, ({ seconds }) => seconds) > 0
  const tables = breakdowns(explanation).map(([title, entries]) =>
    section(`By ${title}`, table([title, "time", "count", "mean"], rowsOf(entries))),
  )
  return [
    ...(wasTried ? triedBlocks(explanation, explained.isInterrupted) : []),
    cause,
    ...(explanation.verdict === "store" ? [shortTable(explanation)] : []),
    ...(wasTried ? [] : untriedBlocks(explanation)),
    ...mountOptionBlocks(explanation),
    notes([...unseenLines(explanation, isGvisor), ...conditionNotes(explained)]),
    ...(hasTime ? [section("The store's time", plotsOf(explanation))] : []),
    { kind: "folded", title: "Every call, folder and program", blocks: tables },
    { kind: "folded", title: "Runs", blocks: [raceTable(explanation)] },
    {
      kind: "folded",
      title: "Warnings and method",
      blocks: [notes([...warningLines([{ label: "", warnings }]), ...methodNotes(explanation)])],
    },
  ]
}

export function explanationCsv(explained: Explained): CsvLine[] {
  const { explanation, label: column, isGvisor } = explained
  const answer = explanationLines(explained).map((detail) => ({ row: "answer", column, detail }))
  if (!explanation) return answer
  const { wall_s, store_s, calls, remedies, together } = explanation
  const inSeconds = (row: string, median: number, samples?: number): CsvLine => ({
    row,
    column,
    unit: "s",
    median,
    samples,
  })
  const tried = [...remedies, ...(together ? [{ ...together, id: "together", change: together.ids.join(" ") }] : [])]
  return [
    ...answer,
    inSeconds("wall", wall_s),
    inSeconds("store", store_s, calls),
    ...breakdowns(explanation).flatMap(([title, entries]) =>
      entries.map(({ id, seconds, count }) => inSeconds(`${title}:${id}`, seconds, count)),
    ),
    ...tried.map(({ id, verdict, ratio, samples_s, change, reason }) => ({
      row: `remedy:${id}`,
      column,
      verdict,
      runs: samples_s?.length,
      slowdown: ratio && 1 / ratio,
      work: change,
      detail: reason,
    })),
    ...unseenLines(explanation, isGvisor).map((detail) => ({ row: "unseen", column, detail })),
  ]
}
