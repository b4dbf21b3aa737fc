import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { CHECKS } from "../lib/directory/workloads/probe/checks.ts"
import { root } from "./support/folders.mjs"

const read = (path) => readFileSync(join(root, path), "utf8")
const documented = [...read("docs/reading-results.md").matchAll(/^\| ([^|]+) \|/gm)].flatMap(
  ([, firstCell]) => firstCell.match(/(?<=`)[\w-]+(?=`)/g) ?? [],
)

it("the manual has a row for every warning", () => {
  const warnings = [...read("lib/result/warnings.ts").matchAll(/code: "([^"]+)"/g)].map(([, code]) => code)
  expect(warnings).toContain("memory-backed")
  expect(warnings.filter((code) => !documented.includes(code))).toEqual([])
})

it("the manual has a row for every capability", () => {
  expect(Object.keys(CHECKS).filter((id) => !documented.includes(id))).toEqual([])
})

it.for(["index", "sandbox", "report"])("the manual names every export of lib/%s.ts", (entry) => {
  const exports = read(`lib/${entry}.ts`).matchAll(/^export (?:(?:type )?\{([^}]+)\}|(?:async )?\w+ (\w+))/gm)
  const names = [...exports].flatMap(([, list, name]) => name ?? list.match(/\b(?!type\b)\w+/g))
  const manual = read("docs/api.md") + read("docs/adapters.md")
  expect(names.length).toBeGreaterThan(5)
  expect(names.filter((name) => !new RegExp(`(\`|import \\{[^}]* )${name}\\b`).test(manual))).toEqual([])
})
