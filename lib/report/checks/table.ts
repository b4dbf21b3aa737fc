/** The checks that have keys of their own in a result. Any other check is shown from its findings alone. */
import { upperFirst } from "es-toolkit"
import { type Finding, idOf } from "../../result/findings/finding"
import { section, table } from "../document"
import type { Column, Table } from "../model/types"
import { consistency } from "./consistency"
import { durability } from "./durability"
import { load } from "./load"
import { persistence } from "./persistence"
import { probe } from "./probe"
import type { View } from "./view"

const VIEWS: Record<string, View> = { durability, load, persistence, probe, consistency }

function plainView(check: string): View {
  const found = ({ columns }: Table): (Finding & { store: string })[] =>
    columns.flatMap(({ label, findings }) =>
      findings.flatMap((one) => (one.check === check ? { ...one, store: label } : [])),
    )
  return {
    label: check,
    foldedBeside: "verdict",
    sections: (all) => {
      const rows = found(all).map(({ store, part, verdict, detail }) => [
        part ? `${store}, ${part}` : store,
        verdict,
        detail,
      ])
      return [section(upperFirst(check), table(["store", "verdict", "why"], rows))]
    },
    csv: (all) =>
      found(all).map((one) => ({ row: idOf(one), column: one.store, status: one.verdict, detail: one.detail })),
  }
}

/** By check. */
export function viewsOf({ columns }: Table): [string, View][] {
  const checks = new Set(columns.flatMap(({ findings }) => findings.map(({ check }) => check)))
  const others = [...checks].filter((check) => !Object.hasOwn(VIEWS, check))
  return [...Object.entries(VIEWS), ...others.map((check): [string, View] => [check, plainView(check)])]
}

/** Each piece of advice about this store, after the words that `lead` gives for the check's label. */
export function adviceLines(column: Column, lead: (label: string) => string = () => column.label): string[] {
  return Object.values(VIEWS).flatMap(({ label = "", advice }) =>
    (advice?.(column) ?? []).map((text) => `${lead(upperFirst(label))}: ${text}`),
  )
}
