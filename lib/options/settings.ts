/** Turns flags or a library caller's options into settings, once. The settings are then passed on whole. */
import { UsageError } from "../result/failure"
import type { CommandDigests, CommandKey } from "../result/hidden-command"
import { METRICS, type MetricId } from "../result/metrics"
import { redact } from "../result/redact"
import { HIDDEN } from "../result/redactor"
import { formatBytes } from "../result/units"
import type { CommandName } from "./commands"
import { digestOf } from "./digest"
import { parseRows } from "./rows"
import { requireForegroundEnd, requirePosixSyntax } from "./shell-syntax"
import { flagOf, OPTION_ROWS, OPTIONS, type Option, type OptionName, type Scope } from "./table"
import type { PlacedTuning } from "./tuning"
import { formatValue, listOf, shellCommand } from "./values"
import type { Workspace } from "./workspace"

type Table = typeof OPTIONS
type NameIn<S extends Scope> = { [Name in OptionName]: Table[Name]["scope"] extends S ? Name : never }[OptionName]
type WithDefault = {
  [Name in OptionName]: Table[Name] extends { default: unknown } | { derive: unknown } ? Name : never
}[OptionName]
type ValueOf<Name extends OptionName> =
  ReturnType<Table[Name]["type"]["parse"]> | (Table[Name] extends { default: null } ? null : never)

/** The options of a scope as a library caller gives them, in camelCase. */
export type InputOf<S extends Scope> = { [Name in NameIn<S>]?: Table[Name]["type"]["input"] }

/** The options of a scope, checked and with their defaults, under their `key`. */
export type ParsedOf<S extends Scope> = {
  [Name in Extract<NameIn<S>, WithDefault> as Table[Name]["key"]]: ValueOf<Name>
} & {
  [Name in Exclude<NameIn<S>, WithDefault> as Table[Name]["key"]]?: ValueOf<Name>
}

/** Values from a command line or a JavaScript caller, not yet checked. */
export type RawOptions = Readonly<Record<string, unknown>>

/** What a workload runs with. */
export interface DirectorySettings extends Omit<ParsedOf<"directory">, "only">, CommandDigests {
  only: MetricId[]
  /** The file name for `mark` and `watch`. */
  marker?: string
  /** The options that the user gave, for the few cases in which that differs from a default. */
  given: OptionName[]
  /** Keeps `rand_read` from trying O_DIRECT, so that a sample matches earlier ones. */
  buffered?: boolean
  /** `workspace` is a real path, and this is what the user wrote. */
  workspaceAsGiven?: string
  /** What `workspace` holds. */
  project?: Workspace
  /** In a trial: the folder for `--prepare` and `--exec`, which outlasts one call. */
  workdir?: string
  /** In a trial: `--prepare` has run in another sandbox, and a repeat of `--exec` would not be cold. */
  inNewSandbox?: boolean
  /** In a trial: a smaller checkout is on the store already. */
  growsCheckout?: boolean
  /** In `explain`: the child runs under the tracer. */
  traced?: boolean
  /** In `explain`: the remedy that is being tried. */
  tuning?: PlacedTuning
}

type Unsaved =
  | "engine"
  | "given"
  | "buffered"
  | "workspaceAsGiven"
  | "project"
  | "workdir"
  | "inNewSandbox"
  | "growsCheckout"
  | "traced"
  | "tuning"

/** What a sandbox trial runs with. */
export interface TrialSettings extends DirectorySettings, ParsedOf<"trial"> {
  /** The counts of files at which `attach` is measured, ascending. The first is `files`. */
  sizes: number[]
}

/** The `settings` of a directory result. It lacks the options that were added after it was saved. */
export interface Settings extends Partial<Omit<DirectorySettings, "size_bytes" | Unsaved>> {
  only: MetricId[]
  /** Null if `read` found no file. */
  size_bytes: number | null
}

function parseOption(name: string, option: Option, given: unknown, earlier: object): unknown {
  const { type, variable, derive } = option
  if (given !== undefined && given !== null) return type.parse(flagOf(name), given)
  if (variable && process.env[variable]) return type.parse(variable, process.env[variable])
  if (derive) return derive(earlier as never)
  return option.default === undefined || option.default === null
    ? option.default
    : type.parse(flagOf(name), option.default)
}

export function parseScope<S extends Scope>(scope: S, options: RawOptions): ParsedOf<S> {
  const parsed: Record<string, unknown> = {}
  for (const [name, option] of OPTION_ROWS.filter(([, row]) => row.scope === scope)) {
    const value = parseOption(name, option, options[name], parsed)
    if (value !== undefined) parsed[option.key] = value
  }
  return parsed as ParsedOf<S>
}

/** `only` is already parsed, as its choices depend on the command. */
export function parseDirectorySettings(options: RawOptions, only: MetricId[]): DirectorySettings {
  const given = OPTION_ROWS.map(([name]) => name).filter(
    (name) => options[name] !== undefined && options[name] !== null,
  )
  const settings = { ...parseScope("directory", { ...options, only: undefined }), only, given }
  for (const name of ["prepare", "exec", "commit"] as const) {
    requirePosixSyntax(flagOf(name), settings[name] ?? "")
    if (name !== "prepare") requireForegroundEnd(flagOf(name), settings[name] ?? "")
  }
  for (const name of ["workspace", "cold"] as const) {
    if (settings[name] && !settings.exec) throw new UsageError(`--${name} needs --exec, the command to time`)
  }
  if (settings.workspace && settings.engine === "js") throw new UsageError("--workspace needs the native engine")
  if (settings.block_bytes > settings.size_bytes && only.some((row) => METRICS[row].comparableBy.includes("block"))) {
    throw new UsageError(`--size must be at least --block-size, which is ${formatBytes(settings.block_bytes)}`)
  }
  if (settings.depth > 1) checkDepth(settings)
  return settings.workspace ? { ...settings, workspaceAsGiven: String(options.workspace) } : settings
}

/** How many runs a row gets that repeats by `--runs`. */
export function runsOf(row: MetricId, { given, runs }: DirectorySettings): number {
  return given.includes("runs") ? runs : (METRICS[row].defaultRuns ?? runs)
}

/** The seconds of one run of a row that runs for a set time, and 0 for any other row. */
export function durationOf(row: MetricId, { duration_s }: DirectorySettings): number {
  const { duration } = METRICS[row]
  return duration ? (duration_s ?? duration) : 0
}

/** Only `attach` on the generated repository, under `run`, takes several sizes. */
function parseSizes(command: CommandName, only: MetricId[], { files, workspace }: RawOptions): number[] {
  if (!Array.isArray(files) && !String(files).includes(",")) return []
  const sizes = [...new Set(listOf(OPTIONS.files.type).parse("--files", files))].sort((a, b) => a - b)
  if (sizes.length === 1 || (command === "run" && only.includes("attach") && !workspace)) return sizes
  throw new UsageError("--files takes a list only in archil-bench run --only attach, without --workspace")
}

export function parseTrialSettings(command: CommandName, options: RawOptions): TrialSettings {
  const only = parseRows(command, options)
  const trial = parseScope("trial", options)
  const sizes = parseSizes(command, only, options)
  const settings = parseDirectorySettings({ ...options, files: sizes[0] ?? options.files }, only)
  const unusable = (["workspace", "cold"] as const).find(
    (name) => settings[name] && !OPTIONS[name].commands.some((one) => one === command),
  )
  if (unusable) throw new UsageError(`${command} has no use for ${flagOf(unusable)}`)
  return {
    ...settings,
    ...trial,
    sandboxes: [...new Set(trial.sandboxes)].sort((a, b) => a - b),
    sizes: sizes.length > 0 ? sizes : [settings.files],
  }
}

/** The keys of the settings that are shell commands, and so may hold a credential. */
export const COMMAND_KEYS: string[] = OPTION_ROWS.flatMap(([, { type, key }]) => (type === shellCommand ? key : []))

const DIGEST_KEYS: string[] = COMMAND_KEYS.map((key) => `${key}_digest`)

/** A digest of each command in which a result hides something. A sandbox never calls this, as it has another key. */
export function commandDigests(settings: Partial<Pick<DirectorySettings, CommandKey>>): CommandDigests {
  return Object.fromEntries(
    COMMAND_KEYS.flatMap((key) => {
      const command = settings[key as CommandKey]
      return command && redact(command).includes(HIDDEN) ? [[`${key}_digest`, digestOf(command)]] : []
    }),
  )
}

/** The part of any settings that a result saves, with the credentials in its commands hidden. */
export function savedSettings(settings: DirectorySettings): Settings {
  const saved = OPTION_ROWS.filter(([, { scope, saved }]) => scope === "directory" && saved !== false)
  const keys = [...saved.map(([, { key }]) => key), "marker", ...DIGEST_KEYS]
  const entries = Object.entries(settings).filter(([key, value]) => keys.includes(key) && value !== undefined)
  return Object.fromEntries(
    entries.map(([key, value]) => [key, value && COMMAND_KEYS.includes(key) ? redact(value) : value]),
  ) as Settings
}

/** The library's options that are no flags, and what each must be. */
export type Hooks = Record<string, "function" | "AbortSignal">

/** Checks the shape of a library caller's options. `strict` and `quiet` are accepted and ignored. */
export function checkLibraryOptions(options: unknown, scopes: Scope[], hooks: Hooks): RawOptions {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new UsageError("options must be an object")
  }
  const names = OPTION_ROWS.filter(([, { scope }]) => scopes.includes(scope)).map(([name]) => name)
  const known = [...names, "strict", "quiet", ...Object.keys(hooks)]
  for (const [name, value] of Object.entries(options)) {
    if (!known.includes(name))
      throw new UsageError(`unknown option ${formatValue(name)}; the options are ${known.join(", ")}`)
    if (value === undefined) continue
    if (hooks[name] === "function" && typeof value !== "function") throw new UsageError(`${name} must be a function`)
    if (hooks[name] === "AbortSignal" && !(value instanceof AbortSignal))
      throw new UsageError(`${name} must be an AbortSignal`)
  }
  return options as RawOptions
}

/** Where io_uring is refused, each read in flight is a thread. */
const MOST_IN_FLIGHT = 1024
const MOST_BYTES_IN_FLIGHT = 2 ** 30

/** The largest page of any supported system. No two buffered reads may share a page, so this bounds every engine's stride. */
const PAGE_BYTES = 64 * 1024

function checkDepth({ depth, jobs, block_bytes, size_bytes, only }: DirectorySettings): void {
  if (!only.includes("rand_read")) throw new UsageError("--depth is for the row rand_read. Add --only rand_read")
  if (depth * jobs > MOST_IN_FLIGHT || depth * jobs * block_bytes > MOST_BYTES_IN_FLIGHT) {
    throw new UsageError(
      `--depth times --jobs may be at most ${MOST_IN_FLIGHT} reads, and those times --block-size at most 1 GiB`,
    )
  }
  let stride = block_bytes
  while (stride % PAGE_BYTES !== 0) stride += block_bytes
  if (size_bytes < depth * stride)
    throw new UsageError(`--depth ${depth} needs a --size of ${(depth * stride) / 1024}KiB or more`)
}
