import { realpathSync, statSync } from "node:fs"
import { inspect } from "node:util"
import { UsageError } from "../result/failure"
import { formatBytes, formatCount } from "../result/units"

/** The type of an option's value. `Input` is what a library caller may pass; the command line passes text. */
export interface ValueType<Input = unknown, Value = unknown> {
  /** Stands for the value in the help. A switch has none. */
  placeholder?: string
  /** The allowed values in words, for the help. */
  limit?: string
  /** How a result saves it. */
  json: "number" | "string" | "boolean" | "list"
  /** Whether the flag may be given several times. */
  repeatable?: boolean
  /** Returns the checked value, or throws a UsageError that names `flag`. */
  parse(flag: string, value: unknown): Value
  /** Never set: it only carries the type. */
  input?: Input
}

const DECIMAL = /^(\d+\.?\d*|\.\d+)$/
const LONGEST_S = 7 * 24 * 3600

/** Quotes a user's value for an error message. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 200))
  return inspect(value, { depth: 0, breakLength: Number.POSITIVE_INFINITY }).slice(0, 200)
}

function refuse(flag: string, rule: string, value: unknown): never {
  throw new UsageError(`${flag} ${rule}; got ${formatValue(value)}`)
}

function toNumber(value: unknown): number {
  if (typeof value === "number") return value
  return typeof value === "string" && DECIMAL.test(value.trim()) ? Number(value) : Number.NaN
}

function toBytes(value: unknown): number {
  if (typeof value !== "string") return toNumber(value)
  const [, amount = "", prefix, suffix = ""] = /^([\d.]+) ?(?:([kmgt])(ib|b)?|b)?$/i.exec(value.trim()) ?? []
  if (!prefix) return toNumber(amount)
  const base = suffix.toLowerCase() === "b" ? 1000 : 1024
  return Math.round(toNumber(amount) * base ** ("kmgt".indexOf(prefix.toLowerCase()) + 1))
}

function numeric<Input = number>(
  help: Pick<ValueType, "placeholder" | "limit">,
  rule: string,
  isValid: (number: number) => boolean,
  convert: (value: unknown) => number = toNumber,
): ValueType<Input, number> {
  const parse = (flag: string, value: unknown): number =>
    isValid(convert(value)) ? convert(value) : refuse(flag, rule, value)
  return { ...help, json: "number", parse }
}

function isCount(most: number, least = 1): (number: number) => boolean {
  return (number) => Number.isInteger(number) && number >= least && number <= most
}

export function wholeNumber(most: number, least = 1): ValueType<number, number> {
  const range = `from ${formatCount(least)} to ${formatCount(most)}`
  const help = { placeholder: "N", limit: least === 1 ? `at most ${formatCount(most)}` : range }
  return numeric(help, `must be a whole number ${range}`, isCount(most, least))
}

export function positiveNumber(most: number): ValueType<number, number> {
  const rule = `must be a number above 0 and up to ${formatCount(most)}`
  return numeric({ placeholder: "N" }, rule, (number) => number > 0 && number <= most)
}

export function seconds({ zero = false } = {}): ValueType<number, number> {
  const rule = `must be a number of seconds ${zero ? "from 0" : "above 0 and up"} to ${formatCount(LONGEST_S)}`
  return numeric({ placeholder: "S" }, rule, (number) => (zero ? number >= 0 : number > 0) && number <= LONGEST_S)
}

const SECONDS_IN: Record<string, number> = { "": 1, s: 1, m: 60, min: 60, h: 3600 }

function toSeconds(value: unknown): number {
  if (typeof value !== "string") return toNumber(value)
  const [, amount = "", unit = ""] = /^([\d.]+) ?(s|m|min|h|)$/.exec(value.trim().toLowerCase()) ?? []
  return toNumber(amount) * (SECONDS_IN[unit] as number)
}

export const time: ValueType<number | string, number> = numeric(
  { placeholder: "TIME" },
  "must be a time from 1 s to 24 h, as in 90s, 10m or 1h",
  (number) => number >= 1 && number <= 24 * 3600,
  toSeconds,
)

export function size(most: number, multiple = 1): ValueType<number | string, number> {
  const limit = `${multiple > 1 ? `a multiple of ${multiple} bytes, ` : ""}at most ${formatBytes(most)}`
  const rule =
    multiple > 1 ? `must be ${limit}, as in 4KiB` : `must be from 1 byte to ${formatBytes(most)}, as in 64MiB or 1GB`
  return numeric(
    { placeholder: "SIZE", limit },
    rule,
    (bytes) => isCount(most)(bytes) && bytes % multiple === 0,
    toBytes,
  )
}

export const percentage: ValueType<number, number> = numeric(
  { placeholder: "PCT" },
  "takes a percentage, as in 10",
  Number.isFinite,
  (value) => toNumber(String(value).replace(/%$/, "")),
)

export const onOff: ValueType<boolean, boolean> = {
  json: "boolean",
  parse: (flag, value) => (typeof value === "boolean" ? value : refuse(flag, "must be true or false", value)),
}

export function text(placeholder: string, pattern = /^/, rule = "must be text"): ValueType<string, string> {
  const parse = (flag: string, value: unknown): string =>
    typeof value === "string" && pattern.test(value) ? value : refuse(flag, rule, value)
  return { placeholder, json: "string", parse }
}

/** A folder that exists. Its value is the real path. */
export const folder: ValueType<string, string> = {
  placeholder: "DIR",
  json: "string",
  parse: (flag, value) => {
    try {
      if (typeof value === "string" && statSync(value).isDirectory()) return realpathSync.native(value)
    } catch (error) {
      refuse(flag, `must be a directory that can be read (${(error as NodeJS.ErrnoException).code})`, value)
    }
    refuse(flag, "must be a directory", value)
  },
}

/** Empty text means no command. The error does not quote the value, which may hold a secret. */
export const shellCommand: ValueType<string, string | null> = {
  placeholder: "CMD",
  json: "string",
  parse: (flag, value) => {
    if (typeof value !== "string" || value.includes("\0")) throw new UsageError(`${flag} must be a shell command`)
    return value || null
  },
}

export function oneOf<const Choice extends string>(choices: readonly Choice[]): ValueType<Choice, Choice> {
  const parse = (flag: string, value: unknown): Choice =>
    choices.find((choice) => choice === value) ?? refuse(flag, `takes ${choices.join(", ")}`, value)
  return { placeholder: "NAME", json: "string", parse }
}

/** An array, or comma-separated text. */
export function listOf<Input, Value>(item: ValueType<Input, Value>): ValueType<readonly Input[] | string, Value[]> {
  const parse = (flag: string, value: unknown): Value[] => {
    const items: unknown = typeof value === "string" ? value.split(",").map((one) => one.trim()) : value
    if (!Array.isArray(items) || items.length === 0) refuse(flag, "must be a list of one or more", value)
    return items.map((one) => item.parse(flag, one))
  }
  return { placeholder: "LIST", limit: item.limit, json: "list", parse }
}

export function repeatable<Input, Value>(item: ValueType<Input, Value>): ValueType<readonly Input[], Value[]> {
  return { placeholder: item.placeholder, json: "list", repeatable: true, parse: listOf(item).parse }
}
