/**
 * The generated source tree: a pure function of the number of files. docs/rows.md gives the real projects that its
 * shape comes from. A change to any file's name or content changes what is timed, so it needs a new `METHOD`.
 */

/** `main` is the cloned branch, `edited` is `main` after the edits, and `other` is the second branch. */
export type Version = "main" | "edited" | "other"

export interface SourceFile {
  index: number
  /** Relative, in ASCII. */
  path: string
}

const SEED = 0x5eed2026

/** `[share of files, bytes]`. Sizes between two points are interpolated. */
const SIZES: [number, number][] = [
  [0, 16],
  [0.1, 40],
  [0.25, 600],
  [0.5, 1800],
  [0.75, 5800],
  [0.9, 15_000],
  [0.97, 35_000],
  [0.99, 65_000],
  [0.999, 350_000],
  [1, 500_000],
]

/** `[share of folders, files in the folder]` */
const FOLDER_SIZES: [number, number][] = [
  [0, 1],
  [0.25, 1.5],
  [0.5, 2.5],
  [0.75, 4.5],
  [0.9, 9],
  [0.97, 20],
  [0.99, 60],
  [1, 300],
]

/** A new folder goes under one of the oldest 1 in FAN_OUT folders. This sets the depth. */
const FAN_OUT = 3
const EXTENSIONS = ["ts", "ts", "py", "py", "go", "c", "h", "js", "md", "json"]
const CORPUS_BYTES = 1 << 21
const PASSAGE_BYTES = 8192

/** Mulberry32. Returns numbers from 0 up to 1. */
function randomNumbers(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1) ^ SEED
  return () => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

/** Only + - * and /, whose results are the same on every machine. */
function quantile(points: [number, number][], share: number): number {
  const above = points.findIndex(([at]) => at > share)
  const [[from, low], [to, high]] = [points[above - 1], points[above]] as [[number, number], [number, number]]
  const position = (share - from) / (to - from)
  // Halfway between a straight line and its reciprocal, which is close to a logarithmic scale.
  const straight = low + position * (high - low)
  const reciprocal = 1 / (1 / low + position * (1 / high - 1 / low))
  return Math.floor((straight + reciprocal) / 2)
}

function pick<T>(items: readonly T[], random: () => number): T {
  return items[Math.floor(random() * items.length)] as T
}

function word(random: () => number): string {
  const syllable = (): string => pick([..."bcdfglmnprstv"], random) + pick([..."aeiou"], random)
  return Array.from({ length: 2 + Math.floor(random() * 3) }, syllable).join("")
}

/** The files in a fixed order, a folder's files together. */
export function* sourceFiles(count: number): Generator<SourceFile> {
  const random = randomNumbers(0)
  const folders = [""]
  for (let index = 0; index < count; ) {
    const folder = folders.at(-1) as string
    const end = Math.min(count, index + quantile(FOLDER_SIZES, random()))
    for (; index < end; index++)
      yield { index, path: `${folder}${word(random)}_${index.toString(36)}.${pick(EXTENSIONS, random)}` }
    const parent = folders[Math.floor((random() * folders.length) / FAN_OUT)]
    folders.push(`${parent}${word(random)}${folders.length.toString(36)}/`)
  }
}

const STATEMENTS = [
  "const A = await B.C(A, options)",
  "if (A === null || B.length === 0) return undefined",
  "for (const A of this.B) {",
  "export function A(B: string, C: number): boolean {",
  "// Returns the A of the B, or null if there is no C.",
  "throw new Error(`invalid A: expected B`)",
  "expect(A.B).toEqual(C)",
  "return A.B(C)",
  "}",
  "}",
  "",
]

let corpus: Buffer | undefined

/** Text like code: a few forms of statement, with names that repeat within a stretch and change between stretches. */
function getCorpus(): Buffer {
  if (corpus) return corpus
  const random = randomNumbers(1)
  const names = Array.from({ length: 48 }, () => word(random))
  corpus = Buffer.alloc(CORPUS_BYTES)
  for (let at = 0; at < CORPUS_BYTES; ) {
    if (random() < 0.3) names[Math.floor(random() * names.length)] = word(random)
    const statement = pick(STATEMENTS, random).replace(/\b[ABC]\b/g, () => pick(names, random))
    at += corpus.write(`${"  ".repeat(Math.floor(random() * 4))}${statement}\n`, at, "latin1")
  }
  return corpus
}

/** Whether the file differs from `main`. The edited 1% are among the 10% that differ in `other`. */
export function differsIn(version: Version, { index }: SourceFile): boolean {
  return version !== "main" && index % (version === "edited" ? 100 : 10) === 0
}

export function contentOf(file: SourceFile, version: Version): Buffer {
  const random = randomNumbers(2 + file.index)
  const change = differsIn(version, file) ? `// changed in ${version}\n` : ""
  const head = `${change}// ${file.index}\n`
  const content = Buffer.allocUnsafe(change.length + quantile(SIZES, random()))
  for (let at = content.write(head); at < content.length; ) {
    const from = Math.floor(random() * (CORPUS_BYTES - PASSAGE_BYTES))
    at += getCorpus().copy(content, at, from, from + PASSAGE_BYTES)
  }
  content[content.length - 1] = 0x0a
  return content
}
