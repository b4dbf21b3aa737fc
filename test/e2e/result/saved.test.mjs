import { expect, test } from "vitest"
import { compare, render } from "../../../dist/report.js"
import { saved } from "../../support/results.mjs"

const reportOf = (name, format) => render(compare([{ name, content: saved(name) }]), format)

test.for(["agent", "io"])("a report of the saved %s rows has every median", (name) => {
  const { rows } = JSON.parse(reportOf(name, "json"))
  const medians = Object.entries(saved(name).measurements).map(([id, { median }]) => [id, median])
  expect(Object.fromEntries(rows.map(({ id, cells }) => [id, cells[0].figures.median]))).toEqual(
    Object.fromEntries(medians),
  )
})

test("a report of the saved choose names the winner, and why a store was ruled out", () => {
  const report = reportOf("choose", "markdown")
  expect(report).toMatch(/Use \W*\/srv\/data/)
  expect(report).toMatch(/broken.*no such volume/)
})

test("a report of the saved consistency has every check", () => {
  expect(reportOf("consistency", "markdown").match(/\| holds/g)).toHaveLength(7)
})
