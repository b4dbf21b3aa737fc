/** The metric table. Schemas, `--only`, help, plans, turn-taking, pooling, reports and the manual all read it. */

export const UNITS = ["ms", "s", "MB/s", "IOPS"] as const

/** The names that `--only` takes for several rows. `all` is every group. */
export const GROUPS = ["method", "agent", "io"] as const

/** What a report needs to show a row. */
export interface Metric {
  label: string
  unit: (typeof UNITS)[number]
  better: "lower" | "higher"
}

/** The settings that decide how much a workload writes. */
export interface Sizes {
  size_bytes: number
  creates: number
  jobs: number
  files: number
}

export interface MetricDefinition extends Metric {
  /** What is timed, for the manual. */
  description: string
  /** The commands whose `--only` takes it. */
  commands: readonly ("directory" | "run" | "load" | "transfer")[]
  /** The group `method` has the published method's rows, which are measured unless `--only` is given. */
  group?: (typeof GROUPS)[number]
  /** The file in lib/directory/workloads/ that measures it. That file gets all its rows that were asked for at once. */
  workload?: string
  /** Whether asking for it also asks for the other rows of its workload. */
  bringsWorkload?: boolean
  /** The program that it runs. Without that program, the row is `unsupported`. */
  program?: "git" | "sqlite3"
  /**
   * How it gets several samples. `batch`: one run takes them all, back to back. `runs`: one for each of `--runs`.
   * A number: that many rounds in `run`, which `--rounds` replaces.
   */
  repeats: "batch" | "runs" | number
  /** Its runs unless `--runs` is given, where that is not the option's default. */
  defaultRuns?: number
  /** For a row that runs for a set time: its seconds unless `--duration` is given. */
  duration?: number
  /** Two samples are pooled or ranked only if they agree in all of these. */
  comparableBy: readonly (
    | "size"
    | "jobs"
    | "io"
    | "cache"
    | "npm"
    | "streams"
    | "files"
    | "exec"
    | "mount"
    | "block"
    | "depth"
    | "duration"
  )[]
  /** Whether `--commit` runs inside the timing, or in the same pass. Samples with different commit commands are then not pooled. */
  commit: boolean
  /** Whether the figure includes an fsync, and so depends on that fsync being durable. */
  fsync?: boolean
  /** Whether an engine's loop takes the time, so that the portable engine changes the figure. */
  engineLoop?: boolean
  /** Whether the portable engine cannot measure it. */
  nativeOnly?: boolean
  /** Whether it writes nothing to the store. */
  readOnly?: boolean
  /** Whether its samples vary by design, so that a wide spread gets no `unstable` warning. */
  varies?: boolean
  /** What one sample of a batch is called in reports. Default: "sample". */
  sampleName?: string
  /** For a sample that is the mean time of several operations: how many. */
  operations?: number
  /** Whether a round that timed out counts as the slowest sample, saved as `null`. */
  timeoutIsSample?: boolean
  /** Whether it uses no file of the store, so that caveats about the mount do not apply. */
  noFileAccess?: boolean
  /** The bytes that one run puts on the store. */
  bytes?(sizes: Sizes): number
  /** The free space that it needs, where that is more than `bytes`. */
  space?(sizes: Sizes): number
  /** Whether it removes its files before the next row starts. */
  removesFiles?: boolean
  /** Its error when an earlier metric of the same workload failed. Default: that metric's error. */
  skipped?: { code: string; message: string }
}

export const SMALL_FILE_BYTES = 4096

/** A file of the generated repository takes about this much, with its share of the git objects and whole blocks. */
export const SOURCE_FILE_BYTES = 11_000

/** The columns that the steps of an agent's task share. */
const AGENT_STEP = {
  unit: "s",
  better: "lower",
  commands: ["directory", "run", "load"],
  group: "agent",
  workload: "agent",
  repeats: "runs",
  bytes: ({ files }: Sizes): number => files * SOURCE_FILE_BYTES,
} as const

const GIT_STEP = { ...AGENT_STEP, program: "git", comparableBy: ["files"], commit: true } as const
const TREE_STEP = { ...AGENT_STEP, comparableBy: ["files", "jobs"], commit: true, nativeOnly: true } as const

const IO_ROW = {
  better: "higher",
  commands: ["directory", "run", "load"],
  group: "io",
  repeats: "runs",
  engineLoop: true,
  nativeOnly: true,
  removesFiles: true,
  bytes: ({ size_bytes, jobs }: Sizes): number => size_bytes * jobs,
} as const

const TABLE = {
  create: {
    label: "create + fsync",
    unit: "ms",
    better: "lower",
    description: "create a 4 KiB file, fsync it and close it",
    commands: ["directory", "run", "load"],
    group: "method",
    workload: "create",
    repeats: "batch",
    sampleName: "file",
    comparableBy: ["jobs"],
    commit: true,
    fsync: true,
    engineLoop: true,
    bytes: ({ creates, jobs }: Sizes): number => creates * jobs * SMALL_FILE_BYTES,
  },
  write: {
    label: "write + fsync",
    unit: "MB/s",
    better: "higher",
    description: "write a file of `--size` in sequence, with one fsync",
    commands: ["directory", "run", "load"],
    group: "method",
    workload: "write",
    repeats: "runs",
    comparableBy: ["size", "jobs", "io"],
    commit: true,
    fsync: true,
    engineLoop: true,
    bytes: ({ size_bytes, jobs }: Sizes): number => size_bytes * jobs,
  },
  npm_ci: {
    label: "npm ci",
    unit: "s",
    better: "lower",
    description: "install a pinned project of 10,538 files from a local cache",
    commands: ["directory", "run"],
    group: "method",
    workload: "npm",
    bringsWorkload: true,
    repeats: "runs",
    comparableBy: ["npm"],
    commit: true,
    bytes: (): number => 81_785_386,
    space: (): number => 120e6,
  },
  rm_rf: {
    label: "rm -rf",
    unit: "s",
    better: "lower",
    description: "delete the tree that `npm_ci` installed",
    commands: ["directory", "run"],
    group: "method",
    workload: "npm",
    bringsWorkload: true,
    repeats: "runs",
    comparableBy: ["npm"],
    commit: true,
    skipped: { code: "NO_TREE", message: "npm ci did not succeed, so there was no tree to delete." },
  },
  read: {
    label: "read",
    unit: "MB/s",
    better: "higher",
    description: "read the file that `write` left, with a cold page cache",
    commands: ["directory", "run", "load"],
    group: "method",
    workload: "read",
    repeats: 3,
    comparableBy: ["size", "jobs", "io", "cache"],
    commit: false,
    engineLoop: true,
    readOnly: true,
  },
  visibility: {
    label: "visibility",
    unit: "ms",
    better: "lower",
    description: "the time until a new file shows in a second sandbox",
    commands: ["run"],
    group: "method",
    workload: "watch",
    repeats: 5,
    comparableBy: [],
    commit: false,
    readOnly: true,
    varies: true,
    timeoutIsSample: true,
  },
  provision: {
    label: "provision",
    unit: "s",
    better: "lower",
    description: "create an empty store",
    noFileAccess: true,
    commands: ["run"],
    group: "method",
    repeats: 5,
    comparableBy: [],
    commit: false,
  },
  fork: {
    label: "fork",
    unit: "s",
    better: "lower",
    description: "checkpoint the store, branch it, mount the branch and read the file from it",
    commands: ["run"],
    group: "method",
    repeats: 3,
    comparableBy: ["size", "jobs", "io"],
    commit: false,
  },
  git_clone: { ...GIT_STEP, label: "git clone", description: "clone the generated repository onto the store" },
  tree_stat: { ...TREE_STEP, label: "stat the tree", description: "list every folder and `lstat` every entry" },
  tree_read: { ...TREE_STEP, label: "read the tree", description: "open, read and close every file, as a search does" },
  git_status: { ...GIT_STEP, label: "git status", description: "`git status` with 1% of the files edited" },
  git_commit: { ...GIT_STEP, label: "git commit", description: "`git add -A` and `git commit` of those edits" },
  git_checkout: {
    ...GIT_STEP,
    label: "git checkout",
    description: "switch to a branch in which 10% of the files differ",
  },
  agent_task: {
    nativeOnly: true,
    ...GIT_STEP,
    label: "agent task",
    description: "one pass: the six rows above, the edits, and deleting the tree",
    comparableBy: ["files", "jobs"],
  },
  agent_resume: {
    ...GIT_STEP,
    label: "agent resume",
    description: "`git status`, then read every file, in a new sandbox",
    commands: ["run"],
    workload: "resume",
    repeats: 3,
    comparableBy: ["files", "jobs", "cache"],
    commit: false,
    readOnly: true,
  },
  sqlite_commit: {
    label: "SQLite commit",
    unit: "ms",
    better: "lower",
    description: "a one-row transaction, in WAL mode with `synchronous=FULL`",
    commands: ["directory", "run", "load"],
    group: "agent",
    workload: "sqlite",
    program: "sqlite3",
    repeats: "runs",
    operations: 100,
    comparableBy: [],
    commit: true,
    fsync: true,
  },
  rand_read: {
    ...IO_ROW,
    label: "random read",
    unit: "IOPS",
    description: "reads of `--block-size` at random offsets in a file of `--size`, past the page cache",
    workload: "random-read",
    duration: 5,
    comparableBy: ["size", "jobs", "io", "cache", "block", "depth", "duration"],
    commit: false,
  },
  rand_write: {
    ...IO_ROW,
    label: "random write",
    unit: "IOPS",
    description: "overwrites at such offsets, each followed by `fdatasync`",
    workload: "random-write",
    duration: 5,
    comparableBy: ["size", "jobs", "io", "block", "duration"],
    commit: true,
    fsync: true,
  },
  sustained_write: {
    ...IO_ROW,
    label: "sustained write",
    unit: "MB/s",
    description: "the rate at which synced sequential writing settles within `--duration`",
    workload: "sustained-write",
    duration: 60,
    defaultRuns: 1,
    comparableBy: ["size", "jobs", "io", "duration"],
    commit: true,
    fsync: true,
  },
  exec: {
    label: "your command",
    unit: "s",
    better: "lower",
    description: "the `--exec` command, in the copy of `--workspace` or else in a new folder on the store",
    commands: ["directory", "run", "load"],
    workload: "exec",
    repeats: "runs",
    comparableBy: ["exec", "mount"],
    commit: true,
  },
  attach: {
    label: "attach",
    unit: "s",
    better: "lower",
    description:
      "start a sandbox, mount the store and run `git status` in its checkout, or `--exec` in its `--workspace`",
    commands: ["run"],
    program: "git",
    repeats: 3,
    comparableBy: ["files", "mount"],
    commit: false,
    nativeOnly: true,
    readOnly: true,
  },
  upload: {
    label: "upload",
    unit: "MB/s",
    better: "higher",
    description: "copy a file from this machine to the store",
    commands: ["transfer"],
    group: "method",
    repeats: "runs",
    comparableBy: ["size", "streams"],
    commit: true,
  },
  download: {
    label: "download",
    unit: "MB/s",
    better: "higher",
    description: "copy a file from the store to this machine",
    commands: ["transfer"],
    group: "method",
    repeats: "runs",
    comparableBy: ["size", "streams"],
    commit: false,
  },
} as const satisfies Record<string, MetricDefinition>

export type MetricId = keyof typeof TABLE

/** In the order in which they run and are shown. */
export const METRICS: Record<MetricId, MetricDefinition> = TABLE

export const METRIC_IDS = Object.keys(METRICS) as MetricId[]

/** Undefined for a row of a later release. */
export function findMetric(id: string): MetricDefinition | undefined {
  return Object.hasOwn(METRICS, id) ? METRICS[id as MetricId] : undefined
}

/** The ids that a command's `--only` takes. `choose` takes those of `run`. */
export function metricsIn(command: string): MetricId[] {
  const column = command === "choose" ? "run" : command
  return METRIC_IDS.filter((id) => METRICS[id].commands.some((name) => name === column))
}

/** The metrics among `ids` that have a workload, grouped by its file. */
export function byWorkload(ids: readonly MetricId[]): Map<string, MetricId[]> {
  const groups = new Map<string, MetricId[]>()
  for (const id of ids) {
    const { workload } = METRICS[id]
    if (workload) groups.set(workload, [...(groups.get(workload) ?? []), id])
  }
  return groups
}

/** The bytes that one run of these rows puts on the store. The rows of one workload share their files. */
export function bytesOf(ids: readonly MetricId[], sizes: Sizes, column: "bytes" | "space" = "bytes"): number {
  const ofRow = (id: MetricId): number => (METRICS[id][column] ?? METRICS[id].bytes)?.(sizes) ?? 0
  const takeTurns = column === "space" ? ids.filter((id) => METRICS[id].removesFiles) : []
  const parts = [...byWorkload(ids.filter((id) => !takeTurns.includes(id))).values(), takeTurns]
  return parts.reduce((sum, rows) => sum + Math.max(0, ...rows.map(ofRow)), 0)
}

/** The version of the result format. */
export const SCHEMA = 1

/** Changes when what is timed changes. */
export const METHOD = 1

export const STANDARD_SIZE: number = 2 ** 30
