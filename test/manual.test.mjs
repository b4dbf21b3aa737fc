import { existsSync, readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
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
  const manual = read("docs/api.md")
  expect(names.length).toBeGreaterThan(5)
  expect(names.filter((name) => !new RegExp(`(\`|import \\{[^}]* )${name}\\b`).test(manual))).toEqual([])
})

it("every link in the manual leads to a file and to a heading in it", () => {
  const pages = readdirSync(root)
    .concat(readdirSync(join(root, "docs")).map((name) => `docs/${name}`))
    .filter((name) => name.endsWith(".md"))
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    )
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      page,
      path: path ? join(dirname(page), path) : page,
      anchor,
    })),
  )
  expect(links.length).toBeGreaterThan(50)
  const isBroken = ({ path, anchor }) => !existsSync(join(root, path)) || (anchor && !anchorsOf(path).includes(anchor))
  expect(links.filter(isBroken)).toEqual([])
})
