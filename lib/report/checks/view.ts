import type { Block } from "../document"
import type { Column, Table } from "../model/types"

/** One line of CSV, by the names of its fields. */
export type CsvLine = Record<string, string | number | null | undefined>

/** How a report shows the saved evidence behind a check's findings. */
export interface View {
  /** The label of its verdict in the grid. Without one, the grid has no row for it. */
  label?: string
  /** Whether `choose` takes it unasked, so that its grid says where it was not checked. */
  isDefault?: boolean
  /** Its evidence is folded beside timed rows, or only beside the verdict of `choose`. */
  foldedBeside?: "rows" | "verdict"
  sections(table: Table): Block[]
  csv(table: Table): CsvLine[]
  /** For each of a store's results: what it means for a user, in full sentences. */
  advice?(column: Column): string[]
}
