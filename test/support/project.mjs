import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { scratch } from "./folders.mjs"

/** Makes `<new folder>/app`. A value is a file's text or `{ link }`, and may be a function of the project's path. */
export function project(entries = { "src/a.txt": "a\n" }) {
  const root = join(scratch(), "app")
  mkdirSync(root)
  for (const [name, given] of Object.entries(entries)) {
    const [path, value] = [join(root, name), typeof given === "function" ? given(root) : given]
    mkdirSync(dirname(path), { recursive: true })
    if (typeof value.link === "string") symlinkSync(value.link, path)
    else writeFileSync(path, value)
  }
  return root
}

/** Prints the names, kinds, modes, times, targets and contents under the working folder. */
export const DESCRIBE = `{ find . ! -type l -printf '%p %y %m %Ts\\n'; find . -type l -printf '%p %l\\n'; find . -type f -exec cksum {} +; } | LC_ALL=C sort`

export function describeTree(root) {
  return execFileSync("sh", ["-c", DESCRIBE], { cwd: root, encoding: "latin1" })
}
