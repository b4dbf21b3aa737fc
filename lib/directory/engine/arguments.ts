/** The checks of every argument that reaches an engine. A schema library would slow the start of each command. */

export const CHUNK_BYTES = 1 << 20
export const SEED_BYTES = 32

/** Returns the value, or throws a TypeError that names the parameter. */
export type Parser<T> = (value: unknown, name: string) => T

export type Shape = Record<string, Parser<unknown>>

type IsOptional<P extends Parser<unknown>> = undefined extends ReturnType<P> ? true : false

/** The object that a shape accepts. */
export type Input<S extends Shape> = {
  [K in keyof S as IsOptional<S[K]> extends true ? never : K]: ReturnType<S[K]>
} & { [K in keyof S as IsOptional<S[K]> extends true ? K : never]?: ReturnType<S[K]> }

function parser<T>(expected: string, accepts: (value: unknown) => boolean): Parser<T> {
  return (value, name) => {
    if (!accepts(value)) throw new TypeError(`${name} must be ${expected}`)
    return value as T
  }
}

/** The kernel would end a string at a NUL, and so use another path or run another command. */
const isText = (value: unknown): boolean => typeof value === "string" && !value.includes("\0")

export const text = parser<string>("a string without NUL", isText)
export const path = parser<string>("a path: not empty and without NUL", (value) => isText(value) && value !== "")
export const flag = parser<boolean>("true or false", (value) => typeof value === "boolean")
export const count = parser<number>(
  "a whole number, zero or more",
  (value) => Number.isSafeInteger(value) && (value as number) >= 0,
)
export const positive = parser<number>(
  "a whole number above zero",
  (value) => Number.isSafeInteger(value) && (value as number) > 0,
)
export const seed = parser<Uint8Array>(
  `${SEED_BYTES} bytes`,
  (value) => value instanceof Uint8Array && value.length === SEED_BYTES,
)
const chunk = parser<Uint8Array>(
  `at most ${CHUNK_BYTES} bytes`,
  (value) => value instanceof Uint8Array && value.length <= CHUNK_BYTES,
)
export const integer = parser<number>("a whole number", Number.isSafeInteger)
export const bytes = parser<Uint8Array>("bytes", (value) => value instanceof Uint8Array)
export const byteStrings = parser<Uint8Array[]>(
  "a list of byte strings",
  (value) => Array.isArray(value) && value.every((item) => item instanceof Uint8Array),
)
const list = parser<unknown[]>("a list that is not empty", (value) => Array.isArray(value) && value.length > 0)

export function oneOf<const T extends string>(choices: readonly T[]): Parser<T> {
  return parser(`one of ${choices.join(", ")}`, (value) => choices.includes(value as T))
}

export function nullable<T>(parse: Parser<T>): Parser<T | null> {
  return (value, name) => (value === null ? null : parse(value, name))
}

/** The caller may omit the parameter. The loop then receives `fallback`. */
export function optional<T>(parse: Parser<T>, fallback: T): Parser<T | undefined> {
  return (value, name) => (value === undefined ? fallback : parse(value, name))
}

export function listOf<T>(parse: Parser<T>): Parser<T[]> {
  return (value, name) => list(value, name).map((item, index) => parse(item, `${name}[${index}]`))
}

/** The parser returns a copy with only the keys of the shape. */
export function object<S extends Shape>(shape: S): Parser<Input<S>> {
  return (value, name) => {
    const entries = Object.entries(shape).map(([key, parse]) => [key, parse(Object(value)[key], `${name}.${key}`)])
    return Object.fromEntries(entries)
  }
}

type Fill = (seed: Uint8Array, index: number, target: Uint8Array) => void

/** Adds the checks of its arguments to an engine's `fill`. */
export function checkedFill(fill: Fill): Fill {
  return (streamSeed, index, target) => fill(seed(streamSeed, "seed"), count(index, "index"), chunk(target, "target"))
}
