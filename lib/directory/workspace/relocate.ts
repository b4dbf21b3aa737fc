/** Replaces the workspace's own path in text, so that nothing in the copy leads back to the original. */
import { escapeRegExp } from "es-toolkit"

/** Where git, virtual environments, package managers and build systems write absolute paths. */
const GENERATED = /\/(\.git|\.?bin|site-packages|build|CMakeFiles)(\/|$)|\/(pyvenv\.cfg|CMakeCache\.txt)$/

/** The whole path, also in `-I/path` and `file:///path`, and not as a part of another path. */
function patternOf(root: string): RegExp {
  return new RegExp(
    `${escapeRegExp(root)}(?![\\w.\\x80-\\uffff-])(?<=(^|[^\\w./~-]|(^|[\\s"'])-[A-Za-z]+|://).{${root.length}})`,
    "gs",
  )
}

export function relocate(text: string, root: string, copy: string): string {
  return text.replace(patternOf(root), () => copy)
}

/** A root of one component, such as `/app`, is also a common URL path, so it counts only in generated files. */
export function mayNameRoot(root: string, name: string): boolean {
  return root.lastIndexOf("/") > 0 || GENERATED.test(name)
}

export function namesRoot(text: string, root: string): boolean {
  return patternOf(root).test(text)
}

/** The variables that name the original, as `PATH` does under `npx` or in a virtual environment, with their new values. */
export function relocatedVariables(root: string, copy: string): Record<string, string> {
  const naming = Object.entries(process.env as Record<string, string>).filter(([, value]) => namesRoot(value, root))
  return Object.fromEntries(naming.map(([name, value]) => [name, relocate(value, root, copy)]))
}
