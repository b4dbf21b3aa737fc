import type { Durability } from "../../result/trial-schemas/durability"
import { formatCount } from "../../result/units"
import { type Block, notes, section, table } from "../document"
import type { Column, Table } from "../model/types"
import { groupedNotes } from "../text"
import type { CsvLine, View } from "./view"

export function verdictText({ verdict, acknowledged, lost }: Durability): string {
  if (verdict === "inconclusive") return verdict
  return `${verdict} ${formatCount(verdict === "lost" ? lost : acknowledged - lost)} of ${formatCount(acknowledged)}`
}

export function durabilityTrials(columns: Column[]): (Durability & { label: string })[] {
  return columns.flatMap(({ label, durability }) => durability.map((trial) => ({ ...trial, label })))
}

function sections({ columns }: Table): Block[] {
  const trials = durabilityTrials(columns)
  const rows = trials.map((trial) => [
    trial.label,
    verdictText(trial),
    `${trial.verdict === "lost" ? "fsync not durable. " : ""}${trial.reason}`,
  ])
  const cuts = trials.flatMap(({ label, cut }): [string, string][] =>
    cut ? [[`${cut.what}. ${cut.cannot_show}`, label]] : [],
  )
  return [
    section("Durability", table(["store", "fsynced records", "why"], rows), notes(groupedNotes("The cut on", cuts))),
  ]
}

function csv({ columns }: Table): CsvLine[] {
  return durabilityTrials(columns).map(({ label, verdict, acknowledged, lost, reason }) => ({
    row: "durability",
    column: label,
    status: verdict,
    samples: acknowledged,
    detail: `${lost} lost. ${reason}`,
  }))
}

export const durability: View = { label: "fsynced data", isDefault: true, foldedBeside: "rows", sections, csv }
