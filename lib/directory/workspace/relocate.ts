/** Replaces the workspace's own path in byte text, so that nothing in the copy leads back to the original. */
import { escapeRegExp, uniq } from "es-toolkit"
import { type RootNames, toByteText, toText } from "../../options/workspace"

/** Where git, virtual environments, package managers and build systems write absolute paths. */
const GENERATED = /\/(\.git|\.?bin|site-packages|build|CMakeFiles)(\/|$)|\/(pyvenv\.cfg|CMakeCache\.txt)$/

/** What may stand before and after a whole path, also in `-I/path` and `file:///path`. */
export const PATH_START = String.raw`(?<=^|[^\w./~-]|(?:^|[\s"'])-[A-Za-z]+|://)`
export const PATH_END = String.raw`(?![\w.\x80-\uffff-])`

/** As it is, as JSON in ASCII has it, and as a URL has it. */
function spellingsOf(path: string): string[] {
  const text = toText(path)
  const json = text.replace(/[\x80-\uffff]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`)
  return uniq([path, json, encodeURI(text)])
}

function anyOf(paths: string[]): string {
  const longestFirst = paths.flatMap(spellingsOf).sort((a, b) => b.length - a.length)
  return longestFirst.map(escapeRegExp).join("|")
}

function patternOf({ paths, others }: RootNames): RegExp {
  const notOther = others.length > 0 ? `(?!(?:${anyOf(others)})${PATH_END})` : ""
  return new RegExp(`(?=/)${PATH_START}${notOther}(?:${anyOf(paths)})${PATH_END}`, "g")
}

export function relocate(text: string, names: RootNames, copy: string): string {
  return text.replace(patternOf(names), () => copy)
}

export function isGenerated(name: string): boolean {
  return GENERATED.test(name)
}

/** A path of one component, such as `/app`, is also a common URL path, so it counts only in generated files. */
export function namesIn(name: string, { paths, others }: RootNames): RootNames {
  return { paths: paths.filter((path) => path.lastIndexOf("/") > 0 || isGenerated(name)), others }
}

export function namesRoot(text: string, names: RootNames): boolean {
  return names.paths.flatMap(spellingsOf).some((path) => text.includes(path)) && patternOf(names).test(text)
}

/** The variables that name the original, as `PATH` does under `npx` or in a virtual environment, with their new values. */
export function relocatedVariables(names: RootNames, copy: string): Record<string, string> {
  const naming = Object.entries(process.env as Record<string, string>).filter(([, value]) =>
    namesRoot(toByteText(value), names),
  )
  return Object.fromEntries(
    naming.map(([name, value]) => [name, toText(relocate(toByteText(value), names, toByteText(copy)))]),
  )
}
