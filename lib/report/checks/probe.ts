import type { Capability } from "../../result/directory-schema"
import { type Block, notes, type Span, section, table } from "../document"
import type { Table } from "../model/types"
import { findById } from "../text"
import type { CsvLine, View } from "./view"

function answerOf(capability: Capability | undefined): Span {
  if (capability?.works) return "yes"
  return capability?.works === false ? { text: "NO", tone: "bad" } : { text: "not tried", tone: "quiet" }
}

/** Only an operation that some store lacks gets a row. */
function sections({ columns }: Table): Block[] {
  const probed = columns.filter(({ capabilities }) => Object.keys(capabilities).length > 0)
  const ids = [...new Set(probed.flatMap(({ capabilities }) => Object.keys(capabilities)))]
  const working = ids.filter((id) => probed.every(({ capabilities }) => findById(capabilities, id)?.works))
  const rows = ids
    .filter((id) => !working.includes(id))
    .map((id) => [id, ...probed.map(({ capabilities }) => answerOf(findById(capabilities, id)))])
  const labels = probed.map(({ label }) => label)
  const where = labels.length > 1 ? "every store that was probed" : labels[0]
  const remarks =
    working.length > 0 ? [`${working.length} of ${ids.length} work on ${where}: ${working.join(", ")}.`] : []
  return [section("Capabilities", table(["", ...labels], rows, "grid"), notes(remarks))]
}

function csv({ columns }: Table): CsvLine[] {
  return columns.flatMap(({ label: column, capabilities }) =>
    Object.entries(capabilities).map(([id, { works, detail }]) => ({
      row: `capability:${id}`,
      column,
      detail,
      status: works === null ? "not tried" : works ? "works" : "fails",
    })),
  )
}

export const probe: View = { foldedBeside: "verdict", sections, csv }
