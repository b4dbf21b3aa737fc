import type { Capability, Environment, Target } from "../../result/directory-schema"
import type { Finding } from "../../result/findings/finding"
import type { AttachSize, ErrorDetail, Measurement, OkMeasurement, Warning } from "../../result/measurement-schema"
import type { Metric } from "../../result/metrics"
import type { Consistency } from "../../result/trial-schemas/consistency"
import type { Decision } from "../../result/trial-schemas/decision"
import type { Durability } from "../../result/trial-schemas/durability"
import type { Explanation } from "../../result/trial-schemas/explanation"
import type { Load } from "../../result/trial-schemas/load"
import type { Persistence } from "../../result/trial-schemas/persistence"

export interface Caveat {
  code: string
  text: string
}

/** What was timed, in words, by aspect: `{ size: "1 GiB", jobs: "1 job" }`. Only equal work is ranked. */
export type Work = Record<string, string>

/** The raw data that the plots draw. */
export interface Detail {
  /** The single samples of a batch, ascending. */
  latencies: number[]
  /** The median time of each system call of a sample. */
  calls: Record<string, number>
  /** For each run, `[seconds, bytes so far]`. */
  timelines: [number, number][][]
  /** For `attach`: the median seconds of each part, and each size. */
  attach?: { parts: Record<string, number>; sizes: AttachSize[] }
  /** The commands that took the samples. One command measures its stores in turns. */
  runIds?: string[]
}

export interface Figures {
  median: number
  min: number | null
  /** Null also where that sample is a round that timed out. */
  max: number | null
  p90: number | null
  /** The number of samples. For creates, this is the number of files. */
  n: number
  /** The input of the rank test: one value for each run. A batch of creates is one run: its median. */
  runs: (number | null)[]
  /** The median of each result that was pooled. */
  results: (number | null)[]
  /** Null where separate results do not say whether they shared a sandbox. */
  sandboxes: number | null
  /** A distribution-free 95% interval for the median, from six runs on. */
  interval: [number, number] | null
  /** The flag that adds runs, or null if only repeating the command does. */
  more: "--runs" | "--rounds" | null
  /** Of the operations of a random row. */
  latency_ms?: OkMeasurement["latency_ms"]
  /** The first burst of a sustained write. */
  burst?: OkMeasurement["burst"]
}

export type Verdict = "faster" | "slower" | "within noise" | "too few runs to tell" | "not comparable"

/** One cell against another. */
export interface Contrast {
  verdict: Verdict
  /** This cell's time for the same work over the other's, so above 1 is slower. Null if either figure is 0. */
  slowdown: number | null
  p: number | null
  /** The runs per store that should give a verdict. Null if there is a verdict, or if no practical number would do. */
  runs_needed: number | null
  /** Why it is not comparable, or why more runs would not help. */
  reason?: string
  /** Set if `choose` stopped this store's turns, so that `slowdown` is only a lower bound. */
  at_least?: boolean
}

export interface Cell {
  status: Measurement["status"] | "not measured"
  /** Null unless the status is `ok`. */
  figures: Figures | null
  /** If the cell also has figures, this is the error of a pooled result that failed. */
  error: ErrorDetail | null
  work: Work
  caveats: Caveat[]
  /** Why the figure is not ranked. */
  unranked: string | null
  /** Against the first column that has a figure in this row. */
  against_first: Contrast | null
  detail: Detail | null
}

export interface Row {
  /** A metric id, or `extra:` and the extra's label. */
  id: string
  label: string
  /** A row of a later release may have any unit. */
  unit: Metric["unit"] | (string & {})
  /** `unknown` for a row of a later release whose unit does not show the direction. Such a row is not ranked. */
  better: Metric["better"] | "unknown"
  /** One for each column. */
  cells: Cell[]
  /** The column that is faster, by the rank test, than every other column with a figure. */
  winner: number | null
  conclusion: string
}

/** Where a result was measured. */
export interface Place {
  provider: string | null
  node: string | null
  engine: "native" | "js" | null
  environment: Environment | null
  target: Target | null
  /** For a library call, which records only this much of its target. */
  mount?: Pick<Target, "fs_type" | "mount_point">
  /** The programs that the rows ran, as in "git 2.39.5". */
  programs?: string[]
}

export interface Column {
  label: string
  /** Columns from one file, or from files with one label, have the same number. */
  group: number
  /** The directory, or the provider and store. */
  subject: string
  results: number
  /** False if the column has no timed rows, as with a probe. It is then not shown in the rows. */
  timed: boolean
  places: Place[]
  capabilities: Record<string, Capability>
  durability: Durability[]
  consistency?: Consistency[]
  load: Load[]
  /** Of all its results. Only a gate gives the findings of `persistence` a column. */
  findings: Finding[]
  warnings: Warning[]
  /** When its first and its last result began, in ISO 8601. The reference script does not record that. */
  taken?: [string, string]
  /** Its name in a result of `choose`. */
  candidate?: string
  /** Its first turn at `--exec` in `choose`, which warmed the caches and is not a sample. */
  first_s?: number
  /** The options of its store file's variant. */
  variant_options?: string
  /** The access modes of the Kubernetes claims that gave its figures. */
  access_modes?: string[]
}

export interface Table {
  columns: Column[]
  rows: Row[]
  persistence: (Persistence & { label: string })[]
}

export interface Regression {
  row: string
  column: number
  baseline: number
  message: string
}

export interface Gate {
  percent: number
  /** How many cells were checked. */
  checked: number
  regressions: Regression[]
  skipped: string[]
}

/** One rule of `--require` in one column. */
export interface Requirement {
  rule: string
  row: string
  column: number
  met: boolean
  message: string
}

/** A result of `explain`. */
export interface Explained {
  /** The label of its file. */
  label: string
  store: string
  /** Absent if the command failed. */
  explanation?: Explanation
  error?: string
  isInPlace: boolean
  isCold: boolean
  isGvisor: boolean
  isInterrupted: boolean
  warnings: Warning[]
}

export interface Comparison extends Table {
  /** The largest p at which a difference is significant: 0.05, shared among the report's tests. */
  level: number
  notes: string[]
  gate: Gate | null
  /** The verdict of `choose`, if one of its results has all the timed rows. Its leader is the first column. */
  decision?: Decision
  /** With `decision`: the work of the deciding row, even if no store finished it. */
  task?: Work
  requirements?: Requirement[]
  explanations?: Explained[]
}
