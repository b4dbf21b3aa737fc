/** The option table. Flags, help, library types, validation, `settings` and the manual's tables derive from it. */
import { GROUPS, METRIC_IDS, METRICS, metricsIn } from "../result/metrics"
import type { CommandName } from "./commands"
import * as type from "./values"

/**
 * Who reads an option. `directory`: the workloads, so every library function takes it. `trial`: the sandbox trials.
 * `choose`: that command, and `explain`, which has its own too. `provider`: a provider's adapter. `cli`: only the command line.
 */
export type Scope = "directory" | "trial" | "choose" | "explain" | "provider" | "cli"

export interface Option {
  scope: Scope
  short?: string
  /** Its key in the parsed settings. */
  key: string
  type: type.ValueType
  /** As a user would give it. With `null` the setting is null; with none, the key is left out. */
  default?: unknown
  /** An environment variable that replaces the default. */
  variable?: string
  /** Computes the default from the rows above it. `defaultText` then describes it. */
  derive?(settings: never): unknown
  defaultText?: string
  /** The default in the commands that have their own. Text describes one that the command works out. */
  defaultIn?: Partial<Record<CommandName, number | string>>
  /** False keeps a directory option out of a result's `settings`. */
  saved?: false
  commands: readonly CommandName[]
  help: string
  /** For the commands in which it has a meaning of its own. */
  helpIn?: Partial<Record<CommandName, string>>
  /** Its place among the few options that open a command's help. That help then groups the others by scope. */
  mainIn?: Partial<Record<CommandName, number>>
}

const ROUNDS = METRIC_IDS.filter((id) => typeof METRICS[id].repeats === "number").map(
  (id) => `${id} (${METRICS[id].repeats})`,
)

const MEASURING = ["directory", "run", "load", "choose"] as const
const WITH_COMMAND = [...MEASURING, "explain"] as const
const WITH_WORKSPACE = ["directory", "run", "choose", "explain"] as const
const WITH_STORES = ["run", "durability", "consistency", "persistence", "transfer", "load"] as const
const TRIALS = [...WITH_STORES, "choose", "explain"] as const

const KUBERNETES_NAME = type.text(
  "NAME",
  /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/,
  "takes a name of lower-case letters, digits, - and .",
)

/** `KEY[=VALUE][:EFFECT]`, as `kubectl taint` writes a taint. */
export const TAINT = /^([^=:]+)(?:=([^:]*))?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$/

export const OPTIONS = {
  by: {
    scope: "choose",
    key: "by",
    type: type.oneOf(metricsIn("choose")),
    defaultText: "exec with --exec, else agent_task",
    commands: ["choose"],
    help: "the row that decides",
    mainIn: { choose: 3 },
  },
  budget: {
    scope: "choose",
    key: "budget_s",
    type: type.time,
    default: "5m",
    commands: ["choose", "explain"],
    help: "stop after this long, as 90s, 10m or 1h",
    helpIn: {
      explain: "stop after this long, as 90s, 10m or 1h; a command after -- has no limit unless this is given",
    },
    mainIn: { choose: 4, explain: 4 },
  },
  margin: {
    scope: "choose",
    key: "margin_pct",
    type: type.percentage,
    default: 10,
    commands: ["choose", "explain"],
    help: "candidates within this of each other tie",
    helpIn: { explain: "a remedy that gains less than this counts as no gain" },
    mainIn: { choose: 5 },
  },
  allowVolatile: {
    scope: "choose",
    key: "allow_volatile",
    type: type.onOff,
    default: false,
    commands: ["choose"],
    help: "let a store win that is memory, ignores fsync or is thrown away with its container",
  },
  try: {
    scope: "explain",
    key: "try",
    type: type.onOff,
    default: false,
    commands: ["explain"],
    help: "race each remedy against the unchanged store, in copies, and advise those that are faster",
    mainIn: { explain: 3 },
  },
  runs: {
    scope: "directory",
    key: "runs",
    type: type.wholeNumber(1000),
    default: 3,
    commands: [...MEASURING, "transfer"],
    help: "repeats of each row but create and read; sustained_write runs once unless this is given",
    helpIn: {
      transfer: "repeats of each large transfer",
      load: "repeats of each count of sandboxes",
      choose: "turns at each row of --only",
    },
    defaultIn: { load: 1 },
  },
  creates: {
    scope: "directory",
    key: "creates",
    type: type.wholeNumber(1_000_000),
    default: 100,
    commands: MEASURING,
    help: "4 KiB files to create, per job",
    helpIn: { load: "4 KiB files for each sandbox to create" },
  },
  batches: {
    scope: "directory",
    key: "batches",
    type: type.wholeNumber(100),
    default: 1,
    commands: ["directory", "run"],
    help: "independent batches of --creates; compare needs 4 to name a winner",
  },
  size: {
    scope: "directory",
    key: "size_bytes",
    type: type.size(2 ** 44),
    default: "1GiB",
    commands: [...MEASURING, "transfer"],
    help: "size of the sequential file and of an io row's file, per job, as 64MiB or 1GB",
    helpIn: {
      transfer: "size of the large file, as 64MiB or 1GB; a transfer takes up to 5GB",
      load: "size of each sandbox's sequential file, as 64MiB or 1GB",
    },
  },
  files: {
    scope: "directory",
    key: "files",
    type: type.wholeNumber(1_000_000, 100),
    default: 2000,
    commands: WITH_COMMAND,
    help: "files in the generated repository of the agent rows",
    helpIn: {
      run: "files in the generated repository; for attach, also a list such as 1000,10000",
      explain: "files in the task's repository",
      choose: "files in the task's repository",
    },
    // On a store that is milliseconds away, the usual size leaves `explain` no time for `--try`.
    defaultIn: { explain: 200, choose: "at most 2000, by a pilot round" },
  },
  duration: {
    scope: "directory",
    key: "duration_s",
    type: type.seconds(),
    default: null,
    defaultText: "5, or 60 for sustained_write",
    commands: MEASURING,
    help: "length of one run of an io row",
  },
  blockSize: {
    scope: "directory",
    key: "block_bytes",
    type: type.size(2 ** 24, 512),
    default: "4KiB",
    commands: MEASURING,
    help: "size of one random read or write",
  },
  depth: {
    scope: "directory",
    key: "depth",
    type: type.wholeNumber(256),
    default: 1,
    commands: MEASURING,
    help: "reads that each job of rand_read keeps in flight",
  },
  exec: {
    scope: "directory",
    key: "exec",
    type: type.shellCommand,
    default: null,
    commands: WITH_COMMAND,
    help: "shell command to time, on the store; without --only it is the only row",
    helpIn: { explain: "shell command to trace on the candidate, in place of the agent's task" },
    mainIn: { choose: 1, explain: 1 },
  },
  prepare: {
    scope: "directory",
    key: "prepare",
    type: type.shellCommand,
    default: null,
    commands: WITH_COMMAND,
    help: "shell command run in the same folder before each --exec, untimed",
    mainIn: { choose: 2, explain: 2 },
  },
  workspace: {
    scope: "directory",
    key: "workspace",
    type: type.folder,
    commands: WITH_WORKSPACE,
    help: "your project: it is copied onto each store once, untimed, and --prepare and --exec run in the copy",
    mainIn: { choose: 2.1, explain: 2.1 },
  },
  cold: {
    scope: "directory",
    key: "cold",
    type: type.onOff,
    commands: WITH_WORKSPACE,
    help: "give each run of --exec a new sandbox and a new mount",
    helpIn: { directory: "not for a plain directory: use run or choose, with a store file" },
    mainIn: { choose: 2.2, explain: 2.2 },
  },
  only: {
    scope: "directory",
    key: "only",
    type: type.listOf(type.oneOf([...METRIC_IDS, ...GROUPS, "all"])),
    commands: [...MEASURING, "transfer"],
    help: "the rows or groups to measure, comma-separated",
    helpIn: { choose: "more rows or groups to measure and show" },
    mainIn: { choose: 6 },
  },
  jobs: {
    scope: "directory",
    key: "jobs",
    type: type.wholeNumber(64),
    default: 1,
    commands: MEASURING,
    help: "concurrent workers for create, write, read, the tree rows and the io rows",
  },
  commit: {
    scope: "directory",
    key: "commit",
    type: type.shellCommand,
    default: null,
    commands: ["directory", ...TRIALS],
    help: "shell command run inside every timed write, install and delete",
    helpIn: {
      durability:
        "shell command run after every fsync and the store's own commit, before a record counts as acknowledged",
      consistency: "shell command run after each change, before the other sandbox looks",
      persistence: "shell command run after writing to a store",
      transfer: "shell command run inside every timed upload",
    },
  },
  direct: {
    scope: "directory",
    key: "direct",
    type: type.onOff,
    default: false,
    commands: MEASURING,
    help: "use O_DIRECT for write, read, rand_write and sustained_write",
  },
  keepCache: {
    scope: "directory",
    key: "keep_cache",
    type: type.onOff,
    default: false,
    commands: MEASURING,
    help: "read without evicting the file first",
  },
  noBinLinks: {
    scope: "directory",
    key: "no_bin_links",
    type: type.onOff,
    default: false,
    commands: MEASURING,
    help: "time a labelled npm ci variant that needs no symlinks",
  },
  engine: {
    scope: "directory",
    key: "engine",
    type: type.oneOf(["auto", "native", "js"]),
    default: "auto",
    saved: false,
    commands: MEASURING,
    help: "auto, native or js (the portable engine); native fails rather than fall back",
  },
  expectFs: {
    scope: "directory",
    key: "expect_fs",
    type: type.text("TYPE", /^[\w.+-]+$/, "takes one file system type, as nfs4 or fuse.sshfs"),
    commands: ["directory", ...TRIALS],
    help: "exit 1 and write nothing unless the target is on this file system type; fuse matches every FUSE type",
  },
  timeout: {
    scope: "directory",
    key: "timeout_s",
    type: type.seconds({ zero: true }),
    default: 60,
    commands: [...MEASURING, "durability", "consistency"],
    help: "limit of watch and of a visibility round",
    helpIn: {
      durability: "cut a store that has not reached --records after this long",
      consistency: "a change that is not seen within this long counts as never seen",
    },
  },
  stallTimeout: {
    scope: "directory",
    key: "stall_timeout_s",
    type: type.seconds(),
    default: 300,
    commands: ["directory", ...TRIALS, "teardown"],
    help: "give up on one system call, or one set-up or clean-up step, after this long",
  },
  commitTimeout: {
    scope: "directory",
    key: "commit_timeout_s",
    type: type.seconds(),
    derive: ({ stall_timeout_s }: { stall_timeout_s: number }): number => Math.max(10, 3 * stall_timeout_s),
    defaultText: "3 stall timeouts, at least 10",
    commands: WITH_COMMAND,
    help: "limit of one commit command",
  },
  npmTimeout: {
    scope: "directory",
    key: "npm_timeout_s",
    type: type.seconds(),
    default: 900,
    variable: "NPM_TIMEOUT_S",
    commands: MEASURING,
    help: "limit of one npm ci",
  },
  rowTimeout: {
    scope: "directory",
    key: "row_timeout_s",
    type: type.seconds(),
    default: 900,
    commands: WITH_COMMAND,
    help: "limit of one sample of an agent row or of --exec, and of each untimed step around it",
  },
  rounds: {
    scope: "trial",
    key: "rounds",
    type: type.wholeNumber(1000),
    default: null,
    commands: ["run", "transfer"],
    help: `replaces the rounds of ${ROUNDS.join(", ")}`,
    helpIn: { transfer: "small files to time, in place of 20" },
  },
  spread: {
    scope: "trial",
    key: "spread_s",
    type: type.seconds({ zero: true }),
    default: 2,
    commands: ["run"],
    help: "the delays before the visibility markers span this long",
  },
  settle: {
    scope: "trial",
    key: "settle_s",
    type: type.seconds({ zero: true }),
    default: 10,
    commands: ["run", "choose"],
    help: "longest wait for a quiet machine between stores' turns; 0 for none",
    helpIn: { choose: "longest wait for a quiet machine after a turn" },
    defaultIn: { choose: "10, or 1% of the budget if that is less" },
  },
  durability: {
    scope: "trial",
    key: "durability",
    type: type.onOff,
    default: false,
    commands: ["run"],
    help: "also test whether fsynced writes survive an abrupt stop",
  },
  consistency: {
    scope: "trial",
    key: "consistency",
    type: type.onOff,
    default: false,
    commands: ["run", "choose"],
    help: "also test whether two sandboxes can safely share each store",
    helpIn: { choose: "also test sharing, and rule out a store that serves corrupt data" },
  },
  probe: {
    scope: "trial",
    key: "probe",
    type: type.onOff,
    default: false,
    commands: ["run"],
    help: "also try which operations work on each store",
  },
  seed: {
    scope: "trial",
    key: "seed",
    type: type.wholeNumber(1_000_000_000),
    default: 1,
    commands: ["consistency"],
    help: "seed of the random operations",
  },
  records: {
    scope: "trial",
    key: "records",
    type: type.wholeNumber(10_000),
    default: 200,
    commands: ["run", "durability", "choose"],
    help: "fsynced records of each form before the cut",
  },
  lookAgain: {
    scope: "trial",
    key: "look_again_s",
    type: type.seconds({ zero: true }),
    default: 30,
    commands: ["run", "durability", "consistency", "persistence", "choose"],
    help: "keep looking for missing data this long before it counts as lost",
    helpIn: { choose: "keep looking for missing data this long" },
    defaultIn: { choose: "30, or 10% of the budget if that is less" },
  },
  streams: {
    scope: "trial",
    key: "streams",
    type: type.wholeNumber(16),
    default: 6,
    commands: ["transfer"],
    help: "parallel streams of a transfer",
  },
  sandboxes: {
    scope: "trial",
    key: "sandboxes",
    type: type.listOf(type.wholeNumber(10_000)),
    default: "1,2,4",
    commands: ["load"],
    help: "the counts of sandboxes to try",
  },
  concurrency: {
    scope: "trial",
    key: "concurrency",
    type: type.wholeNumber(64),
    default: 4,
    commands: ["load"],
    help: "how many sandboxes are created or deleted at once; a vendor's throttling is waited out, within bounds",
  },
  yes: {
    scope: "trial",
    key: "yes",
    type: type.onOff,
    default: false,
    commands: TRIALS,
    help: "allow volumes that cannot be deleted, and in load more than 8 sandboxes at a vendor",
  },
  store: {
    scope: "cli",
    key: "stores",
    type: type.repeatable(type.text("SPEC")),
    commands: WITH_STORES,
    defaultText: "the provider's volume, else disk; on local a scratch folder, named dir:scratch",
    help: "a directory, volume, disk, archil, dir:PATH, loop:ext4|xfs|btrfs, pvc:CLASS, claim:NAME or FILE.json",
  },
  host: {
    scope: "provider",
    key: "hosts",
    type: type.repeatable(type.text("HOST")),
    commands: TRIALS,
    help: "a host for ssh",
  },
  sshConfig: {
    scope: "provider",
    key: "sshConfig",
    type: type.text("FILE"),
    commands: TRIALS,
    help: "a config file for ssh, in place of your own",
  },
  scratch: {
    scope: "provider",
    key: "scratch",
    type: type.text("DIR"),
    commands: TRIALS,
    help: "where local and ssh make their sandboxes' folders, in place of the temporary folder and /var/tmp",
  },
  image: { scope: "provider", key: "image", type: type.text("IMAGE"), commands: TRIALS, help: "the sandbox's image" },
  cpus: {
    scope: "provider",
    key: "cpus",
    type: type.positiveNumber(1024),
    commands: TRIALS,
    help: "the sandbox's CPUs",
  },
  memory: {
    scope: "provider",
    key: "memoryBytes",
    type: type.size(2 ** 44),
    commands: TRIALS,
    help: "the sandbox's memory",
  },
  region: {
    scope: "provider",
    key: "region",
    type: type.text("REGION"),
    commands: TRIALS,
    help: "the vendor's region",
  },
  cloud: { scope: "provider", key: "cloud", type: type.onOff, commands: TRIALS, help: "for sbx: use a cloud sandbox" },
  context: {
    scope: "provider",
    key: "context",
    type: type.text("NAME", /\S/, "must name a context"),
    defaultText: "the current one",
    commands: TRIALS,
    help: "for kubernetes: the kubectl context",
  },
  namespace: {
    scope: "provider",
    key: "namespace",
    type: KUBERNETES_NAME,
    defaultText: "the context's",
    commands: TRIALS,
    help: "for kubernetes: the namespace",
  },
  runtimeClass: {
    scope: "provider",
    key: "runtimeClass",
    type: KUBERNETES_NAME,
    commands: TRIALS,
    help: "for kubernetes: the RuntimeClass, such as gVisor's or Kata's",
  },
  accessMode: {
    scope: "provider",
    key: "accessMode",
    type: type.oneOf(["ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"]),
    defaultText: "ReadWriteOnce, and ReadWriteMany for work that needs sharing",
    commands: TRIALS,
    help: "for kubernetes: the claims' access mode",
  },
  volumeSize: {
    scope: "provider",
    key: "volumeBytes",
    type: type.size(2 ** 48),
    defaultText: "what the run needs, at least 4GiB",
    commands: TRIALS,
    help: "for kubernetes: the size of each claim",
  },
  runAsUser: {
    scope: "provider",
    key: "runAsUser",
    type: type.wholeNumber(2 ** 31 - 1, 0),
    defaultText: "1000, or the cluster's choice",
    commands: TRIALS,
    help: "for kubernetes: the Pods' user and group id",
  },
  nodeSelector: {
    scope: "provider",
    key: "nodeSelector",
    type: type.repeatable(type.text("KEY=VALUE", /^[^=]+=[^=]*$/, "takes KEY=VALUE")),
    commands: TRIALS,
    help: "for kubernetes: a label that the nodes must have",
  },
  toleration: {
    scope: "provider",
    key: "tolerations",
    type: type.repeatable(type.text("TAINT", TAINT, "takes KEY[=VALUE][:EFFECT], as gpu=yes:NoSchedule")),
    commands: TRIALS,
    help: "for kubernetes: a taint that the Pods tolerate, as KEY[=VALUE][:EFFECT]",
  },
  pullSecret: {
    scope: "provider",
    key: "pullSecret",
    type: KUBERNETES_NAME,
    commands: TRIALS,
    help: "for kubernetes: the Secret with which to pull the image",
  },
  podOverrides: {
    scope: "provider",
    key: "podOverrides",
    type: type.text("FILE"),
    commands: TRIALS,
    help: "for kubernetes: JSON that is merged into every Pod's manifest",
  },
  out: {
    scope: "cli",
    key: "out",
    type: type.text("FILE"),
    commands: ["directory", ...TRIALS, "compare"],
    help: "save the result after every row",
    helpIn: {
      directory: "also save the result",
      explain: "also save the result",
      compare: "write the report to this file; its extension sets the format",
    },
    mainIn: { choose: 8, explain: 8 },
  },
  dryRun: {
    scope: "cli",
    key: "dryRun",
    type: type.onOff,
    default: false,
    commands: [...TRIALS, "teardown"],
    help: "print what would be done, and create nothing",
  },
  label: {
    scope: "cli",
    key: "labels",
    type: type.repeatable(type.text("NAME")),
    commands: ["compare"],
    help: "one for each file, in their order; files with the same label join",
  },
  format: {
    scope: "cli",
    key: "format",
    type: type.text("NAME"),
    defaultText: "table",
    commands: ["compare", "choose", "explain"],
    help: "one of table, markdown (or md), csv, json, html, bencher or github-benchmark",
    mainIn: { choose: 7, explain: 7 },
  },
  failOnRegression: {
    scope: "cli",
    key: "failOnRegression",
    type: type.percentage,
    commands: ["compare"],
    help: "exit 1 if a later column is worse than the first by more than PCT",
  },
  require: {
    scope: "cli",
    key: "requirements",
    type: type.repeatable(type.text("RULE")),
    commands: ["compare"],
    help: "exit 1 unless every column meets a limit, as 'create<10ms' or 'write>100MB/s'",
  },
  strict: {
    scope: "cli",
    key: "strict",
    type: type.onOff,
    default: false,
    commands: ["directory", "run", "load", "transfer"],
    help: "exit 1 on any measurement that is not ok",
  },
  json: {
    scope: "cli",
    key: "json",
    type: type.onOff,
    default: false,
    commands: ["directory", ...TRIALS, "teardown", "compare"],
    help: "print the result as JSON on stdout, which is the default",
    helpIn: {
      explain: "print the result as JSON in place of the report",
      choose: "print the result as JSON in place of the report",
      compare: "the same as --format json",
    },
  },
  noJson: {
    scope: "cli",
    key: "noJson",
    type: type.onOff,
    default: false,
    commands: ["directory", ...TRIALS, "teardown"],
    help: "print no JSON on stdout",
  },
  quiet: {
    short: "-q",
    scope: "cli",
    key: "quiet",
    type: type.onOff,
    default: false,
    commands: ["directory", ...TRIALS, "teardown", "bundle"],
    help: "no progress or summary on stderr; errors and the commit command's output still show",
  },
} as const satisfies Record<string, Option>

export type OptionName = keyof typeof OPTIONS

export const OPTION_ROWS = Object.entries(OPTIONS) as [OptionName, Option][]

/** `keepCache` is `--keep-cache`. */
export function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
}

/** The rows of the options that are given, apart from those that only shape the command line's output. */
export function givenOptions(options: Partial<Record<string, unknown>>): typeof OPTION_ROWS {
  return OPTION_ROWS.filter(([name, { scope }]) => options[name] && (scope !== "cli" || name === "dryRun"))
}
