import { expect, test } from "vitest"
import { METRIC_IDS, METRICS } from "../../lib/result/metrics.ts"

// The schemas read the table when they load, so the row is added before the other imports.
METRICS.made_up = {
  label: "made-up row",
  unit: "ms",
  better: "lower",
  description: "a row for this test",
  commands: ["directory", "run", "load"],
  workload: "made-up",
  repeats: "runs",
  comparableBy: [],
  commit: true,
}
METRIC_IDS.push("made_up")

const { compare, render } = await import("../../lib/report.ts")
const { FORMATS } = await import("../../lib/report/render.ts")
const { toLines } = await import("../../lib/report/formats/terminal.ts")
const { summariseDirectory } = await import("../../lib/report/directory-summary.ts")
const { summariseSandboxes } = await import("../../lib/report/sandbox-summary.ts")
const { directory, everything, inputs, judged, sandboxes, saved, store } = await import("../support/results.mjs")

const rows = { made_up: [776, 777, 778] }

test.each(FORMATS)("a new row of the table is shown in %s", (format) => {
  expect(render(compare(inputs(directory(rows))), format)).toMatch(
    ["csv", "bencher", "github-benchmark"].includes(format) ? /made_up.*777/ : /made-up row.*777/s,
  )
})

test("a new row of the table is shown in both summaries", () => {
  const lines = [summariseDirectory(directory(rows)), summariseSandboxes(sandboxes([store("x", rows)]))]
  for (const [, ...body] of lines.map((blocks) => toLines(blocks)))
    expect(body.map(({ text }) => text).join("\n")).toMatch(/made-up row +777 ms/)
})

test.each(["made_up", "upload"])("runs of %s are pooled only if they have the same commit command", (id) => {
  const result = (commit) => directory({ [id]: [1, 2, 3] }, { settings: { commit } })
  const { cells } = judged(id, [result(null), result("sync"), result(null)])
  expect(cells).toMatchObject([
    { figures: { n: 6 }, caveats: [] },
    { figures: { n: 3 }, caveats: [{ code: "commit" }] },
  ])
})

test.each([
  ["create", null, saved("write")],
  ["write", "--runs", saved("write")],
  ["read", null, saved("read")],
  ["read", "--rounds", saved("run")],
  ["extra:checkpoint", "--rounds", everything()],
  ["extra:upload_1_stream", "--runs", saved("transfer")],
])("the flag for more runs of %s is %s", (id, flag, result) => {
  expect(judged(id, result).cells[0].figures.more).toBe(flag)
})
