import { expect, test } from "vitest"
import { render } from "../../lib/report/render.ts"
import { saved } from "../support/results.mjs"

/** The report of the saved result after `change` has changed it, on one line. */
function reportOf(change, format = "table") {
  const result = saved("explain")
  change(result.explanation, result)
  return render(result, format).replace(/\s+/g, " ")
}

const undecided = (explanation) => {
  explanation.remedies[0].verdict = "undecided"
  explanation.budget_needed_s = 600
}

test("the proven remedy comes first, with its line and its cost, and then where the time went", () => {
  expect(reportOf(() => undefined)).toMatch(
    /^Let git .*: 3.1 × faster \(95%: 3.0 to 3.2\)\. git config core.checkStat minimal What it gives up: .* No gain: long-cache, connections\. .*7.94 s of 8.45 s went to waiting for sshfs, in 6,406 calls/,
  )
})

test("a gain that is not proven is not advised, and the report says what it lacks", () => {
  const report = reportOf(undecided)
  expect(report).toMatch(/^No remedy was proven faster\..*only after 30 to 45 s of rounds\. --budget 10m would/)
  expect(report).not.toContain("git config")
})

test("an interruption is named, and the budget is not blamed", () => {
  const report = reportOf((explanation, result) => {
    undecided(explanation)
    Object.assign(result, {
      outcome: "interrupted",
      error: { code: "INTERRUPTED", message: "The run was interrupted." },
    })
  })
  expect([report.includes("was interrupted"), report.includes("--budget")]).toEqual([true, false])
})

test("a command that computes while it waits is said to gain less", () => {
  expect(reportOf((explanation) => Object.assign(explanation, { cpu_s: 6 }))).toContain("a faster store may save less")
})

test("the page has plots by call and by folder, in which a folder's name stays text", () => {
  const page = reportOf(({ by_folder }) => Object.assign(by_folder[0], { folder: "<img src=a>" }), "html")
  expect(page.match(/<svg/g)).toHaveLength(3)
  expect([page.includes("<img"), page.includes("&lt;img")]).toEqual([false, true])
})
