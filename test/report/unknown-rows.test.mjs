import fc from "fast-check"
import { describe, expect, test } from "vitest"
import { FORMATS } from "../../lib/report/render.ts"
import { compare, render } from "../../lib/report.ts"
import { parseResult } from "../../lib/result/parse.ts"
import { forAll } from "../support/property.mjs"
import { around, broken, directory, inputs, judged, ok, rowOf, sandboxes, saved, store } from "../support/results.mjs"
import { schemaErrors } from "../support/schema.mjs"

/** `runs` is a key that this release knows in another form. */
const row = (unit, samples) => ok("write", samples, { unit, queue_depth: 4, runs: "later" })
const later = (measurement, settings) =>
  directory({ random_read: measurement }, { settings: { only: ["random_read"], runs: 6, depth: 4, ...settings } })
const iops = (speed, settings) => later(row("IOPS", around(speed, 6)), settings)

function loaded(id, loadRow) {
  const result = saved("load")
  result.settings.only.push(id)
  const { load } = result.stores[0]
  load.steps[1].rows[id] = loadRow
  load.flattens_at[id] = 2
  return result
}
const LOAD_ROW = { status: "ok", unit: "IOPS", aggregate: 777, per_sandbox: [], start_spread_ms: 1, efficiency: 1 }

describe.each([
  ["a directory", later(row("IOPS", [777]))],
  ["a store", sandboxes([store("x", { random_read: row("IOPS", [777]) })])],
  ["a load", loaded("random_read", { ...LOAD_ROW, queue_depth: 4 })],
])("an unknown row of %s", (_, result) => {
  test("opens whole, and fits the JSON Schema", () => {
    expect(parseResult(JSON.stringify(result))).toEqual(result)
    expect(schemaErrors(result)).toEqual([])
  })

  test.each(FORMATS)("is shown in %s", (format) => {
    const text = render(compare(inputs(result)), format)
    const exported = { bencher: [/"throughput":{"value":777\b/], "github-benchmark": [/"ms\/op","value":1\.287/] }
    for (const part of [/random\\?_read/, ...(exported[format] ?? [/IOPS/, /\b777\b/])]) expect(text).toMatch(part)
    expect(text).not.toMatch(/undefined|NaN/)
  })
})

test.each([
  ["IOPS", "higher", 1],
  ["ms", "lower", 0],
  ["%", "unknown", null],
])("for the unit %s, the better direction is %s", (unit, better, winner) => {
  const results = [1, 9].map((value) => later(row(unit, around(value, 6))))
  expect(judged("random_read", ...results)).toMatchObject({ unit, better, winner })
})

test("a row of unknown direction says why it is not ranked, and the gate does not check it", () => {
  const results = [1, 9].map((value) => later(row("%", around(value, 6))))
  expect(render(compare(inputs(results[0])))).toContain("not ranked: this release does not know whether higher")
  expect(compare(inputs(...results), { failOnRegression: 1 }).gate).toMatchObject({ checked: 0, regressions: [] })
})

test("results are pooled and ranked only if all their settings agree", () => {
  expect(judged("random_read", [iops(1), iops(2)]).cells).toMatchObject([{ figures: { n: 12 } }])
  expect(judged("random_read", [iops(1), iops(9, { depth: 32 })])).toMatchObject({
    winner: null,
    cells: [
      { figures: { n: 6 } },
      { against_first: { verdict: "not comparable", reason: "depth 32 against depth 4" } },
    ],
  })
})

test("samples that are not one for each run count as one run", () => {
  const { winner, cells } = judged("random_read", iops(1, { runs: 3 }), iops(9, { runs: 3 }))
  expect([winner, cells[0].figures.runs.length]).toEqual([null, 1])
})

test("one id in two units makes two rows", () => {
  const { rows } = compare(inputs(later(row("ms", [5])), later(row("s", [7]))))
  expect(rows.map(({ unit, cells }) => [unit, ...cells.map(({ figures }) => figures?.median)])).toEqual([
    ["ms", 5, undefined],
    ["s", undefined, 7],
  ])
})

test("a failure keeps its status and error", () => {
  expect(judged("random_read", later(broken("IOPS"))).cells).toMatchObject([
    { status: "failed", error: { code: "EIO" } },
  ])
})

test("a malformed row is listed with no figure, and the other rows stay", () => {
  const good = row("IOPS", [777])
  const damaged = fc
    .tuple(fc.constantFrom("status", "unit", "samples", "n", "median"), fc.constantFrom(null, -1, [], {}, ["1"], ""))
    .map(([key, value]) => ({ ...good, [key]: value }))
  forAll([fc.oneof(damaged, fc.jsonValue())], (bad) => {
    const result = directory({ write: [5] })
    result.measurements.random_read = bad
    const report = compare(inputs(result, loaded("random_read", bad)))
    const unreadable = { status: "unsupported", error: { code: "UNREADABLE" } }
    expect(rowOf(report, "random_read").cells[0]).toMatchObject({ ...unreadable, figures: null })
    expect(report.columns[1].load[0].steps[1].rows.random_read).toMatchObject(unreadable)
    expect(rowOf(report, "write").cells[0].figures.median).toBe(5)
    for (const format of ["table", "markdown", "csv"]) expect(render(report, format)).not.toMatch(/\b777\b|NaN/)
  })
})

test("an unreadable row is no regression", () => {
  const { gate } = compare(inputs(iops(1), later({ status: "later" })), { failOnRegression: 1 })
  expect(gate).toMatchObject({ regressions: [], skipped: [expect.stringContaining("cannot read the row")] })
})

test.each(FORMATS)("an id and a unit stay text in %s", (format) => {
  const unit = "<b>\u001b"
  const results = [directory({ constructor: row(unit, [1]) }), loaded("constructor", { ...LOAD_ROW, unit })]
  const text = render(compare(inputs(...results)), format)
  expect(text).toContain("constructor")
  expect(text).not.toContain("\u001b")
  if (["html", "markdown"].includes(format)) expect(text).not.toContain("<b>")
})

test("a row has none of the metric table's other columns", () => {
  const [first] = JSON.parse(render(compare(inputs(saved("write"))), "json")).rows
  expect(Object.keys(first)).toEqual(["id", "label", "unit", "better", "cells", "winner", "conclusion"])
})
