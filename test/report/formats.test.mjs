import { parse } from "csv-parse/sync"
import stringWidth from "string-width"
import { describe, expect, test } from "vitest"
import { environmentTable } from "../../lib/report/environment.ts"
import { toLines } from "../../lib/report/formats/terminal.ts"
import { EIGHTY_COLUMNS } from "../../lib/report/formats/wrap.ts"
import { FORMATS } from "../../lib/report/render.ts"
import { summariseSandboxes } from "../../lib/report/sandbox-summary.ts"
import { compare, render } from "../../lib/report.ts"
import { UsageError } from "../../lib/result/failure.ts"
import {
  around,
  directory,
  everything,
  fourStores,
  inputs,
  ok,
  PUBLISHED,
  sandboxes,
  saved,
  store,
  verdict,
} from "../support/results.mjs"

const AWKWARD = '=1+1;=2 | <b>"x"</b> [a](b) `c` @team\n\u001b[31m\u009b\u202e'
const report = (text) => compare(inputs(everything(text)))
const widest = (lines) => Math.max(...lines.map((line) => stringWidth(line)))

test.each(FORMATS)("%s is a pure function, and passes on no control character", (format) => {
  const output = render(report(AWKWARD), format)
  expect(output).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u)
  expect(output).not.toMatch(/undefined|NaN|\[object/)
  // Bencher's format has only numbers.
  if (format !== "bencher") expect(output.replace(/\s+/g, " ")).toContain("fsync not durable")
  expect(render(report(AWKWARD), format)).toBe(output)
})

test("the table fits 80 columns, whatever the names and however many", () => {
  const many = around(1, 40).map((speed) => directory({ write: [speed * 1e6] }))
  const names = [everything("/long".repeat(60)), everything("保存".repeat(50))]
  const text = render(compare(inputs(...names, PUBLISHED, saved("probe"), ...many), { failOnRegression: 1 }))
  expect(widest(text.split("\n"))).toBeLessThanOrEqual(80)
})

test("Markdown keeps its table whole and its text inert", () => {
  const text = render(report(AWKWARD), "markdown")
  const table = text.split("\n\n").find((block) => block.startsWith("| store | median"))
  expect(table.split("\n").map((line) => line.split(/(?<!\\)\|/).length)).toEqual([8, 8, 8, 8])
  expect(text).not.toMatch(/<b>|(?<!\\)[[`]|@team/)
})

test("CSV has full figures, nothing for a failure, and no formula", () => {
  const lines = parse(render(report(AWKWARD), "csv"), { columns: true })
  expect(lines.find(({ row }) => row === "write")).toMatchObject({ column: "ext4", median: "307.5", samples: "6" })
  expect(lines.findLast(({ row }) => row === "npm_ci")).toMatchObject({ status: "timed-out", median: "" })
  expect(lines.map(({ row }) => row)).toEqual(
    expect.arrayContaining(["durability", "load:write", "persistence:tools:restart"]),
  )
  expect(lines.flatMap(Object.values).filter((field) => /(^|;)\s*[=+\-@]/.test(field))).toEqual([])
})

test("JSON keeps text exactly, and renders again to the same table", () => {
  const again = JSON.parse(render(report(AWKWARD), "json"))
  expect(again.columns[1].label).toBe(AWKWARD)
  expect(render(again)).toBe(render(report(AWKWARD)))
})

describe("the summary of a sandbox command", () => {
  const lines = (result) => toLines(summariseSandboxes(result), EIGHTY_COLUMNS).map(({ text }) => text)

  test("has the verdicts beside the rows, the extras, the load and what to export", () => {
    const text = lines(everything()).join("\n")
    expect(text).toMatch(/write \+ fsync +308 MB\/s +718 MB\/s\n( .*\n)* +fsynced data +kept +lost\n/)
    expect(text).toMatch(/ext4 +kept 200 of 200.*bucket +lost 150 of 200 +fsync not durable/s)
    expect(text).toMatch(/checkpoint +2\.00 s/)
    expect(text).toMatch(/2 +190 MB\/s \(95%\)/)
    expect(text).toMatch(/tools +kept +lost \(docs: kept\)\n +volume +kept +not measured \(docs: kept\)/)
    expect(text).toContain("Export before removal: bucket")
    expect(text).toContain("error: bucket (npm ci on bucket)")
  })

  test("names every unstable figure, and gives a cut that stores share once", () => {
    const shaky = (metric) => ok(metric, [1, 9], { warnings: [{ code: "unstable", message: metric }] })
    const durability = { ...verdict("kept", 0), cut: { what: "a kill", cannot_show: "It is no power cut." } }
    const stores = [
      store("a", { write: shaky("write"), read: shaky("read") }, { durability }),
      store("b", { write: [1], read: shaky("read") }, { durability }),
    ]
    expect(lines(sandboxes(stores))).toEqual(
      expect.arrayContaining([
        "  unstable: write + fsync, read on a; read on b",
        "  The cut on a, b: a kill. It is no power cut.",
      ]),
    )
  })

  test("fits 80 columns and gives each warning once", () => {
    const warnings = [{ code: "one-machine", message: "It is all one machine. ".repeat(9) }]
    const stores = ["a", "b", "c", "d", "dir:/a/long/way/down".repeat(4)].map((name) =>
      store(name, { write: [1] }, { warnings }),
    )
    const all = lines(sandboxes(stores))
    expect(widest(all)).toBeLessThanOrEqual(80)
    expect(all.filter((line) => line.startsWith("warning"))).toEqual([
      expect.stringContaining("warning (one-machine): on every store: It is"),
    ])
  })
})

test("a result that knows less of the same place adds no row to the environment", () => {
  const cut = sandboxes([store("a", {}, { durability: verdict("kept", 0) })], { command: "durability" })
  const run = sandboxes([store("a", { write: [1] }, { engine: "native" })])
  const { rows } = environmentTable(compare(inputs([cut, run])))
  expect(rows).toEqual([["a", "local a", expect.any(String), expect.stringContaining("native engine")]])
})

test("the capabilities have a row for each operation that a store lacks, and name the others", () => {
  const probed = (name, flock) =>
    store(name, {}, { capabilities: { rename: { works: true }, flock: { works: flock } } })
  expect(render(sandboxes([probed("a", true), probed("b", false), probed("c", null)]))).toMatch(
    /a +b +c\n +flock +yes +NO +not tried\n +1 of 2 work on every store that was probed: rename\./,
  )
})

test("render takes a result in place of a comparison, and names anything else", () => {
  const result = fourStores()
  expect(render(result)).toBe(render(compare([{ name: "choose", content: result }])))
  for (const wrong of [undefined, {}, Promise.resolve(result)]) expect(() => render(wrong)).toThrow(UsageError)
})
