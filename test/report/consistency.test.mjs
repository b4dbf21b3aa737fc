import { expect, test } from "vitest"
import { adviceOf } from "../../lib/report/checks/consistency.ts"
import { spansOf } from "../../lib/report/document.ts"
import { gridOf } from "../../lib/report/overview.ts"
import { compare, render } from "../../lib/report.ts"
import { inputs, sandboxes, store } from "../support/results.mjs"

function trial(verdicts = {}, rest) {
  const part = (ids, sound, facts) =>
    Object.fromEntries(
      ids.map((id) => [id, { verdict: verdicts[id] ?? sound, detail: `about ${id}`, tries: 3, ...facts(id) }]),
    )
  return {
    changes: part(["grow", "replace"], "immediate", (id) => ({ lag_ms: verdicts[id] ? 2950 : 0 })),
    checks: part(
      ["exclusive_create", "flock", "append", "inotify", "sqlite", "random_ops", "handoff"],
      "holds",
      () => ({}),
    ),
    ...rest,
  }
}

const result = (verdicts) => sandboxes([store("x", {}, { consistency: trial(verdicts) })], { command: "consistency" })

/** The grid's word for a store with these trials. */
function sharingText(trials) {
  const results = trials.map((consistency) => sandboxes([store("x", {}, { consistency })]))
  const [[, cell]] = gridOf(compare(inputs(results))).rows
  return spansOf(cell)[0].text
}

test.each([
  [{}, "safe", /^No problem was found/],
  [
    { sqlite: "broken", exclusive_create: "broken" },
    "unsafe",
    /^Do not share a SQLite database or a git checkout between/,
  ],
  [{ grow: "stale" }, "stale", /^A change took up to 2\.95 s/],
  [{ grow: "corrupt" }, "corrupt", /can be read corrupt/],
  [{ grow: "never" }, "never seen", /did not see a change in time: grow/],
  [{ handoff: "broken" }, "unsafe", /^A later sandbox cannot take over/],
  [{ inotify: "broken" }, "safe", /^A file watcher must poll\.$/],
  [{ flock: "unsupported" }, "partly checked", /^Not shown to be safe: flock\.$/],
])("%j is %s", (verdicts, word, advice) => {
  expect(sharingText([trial(verdicts)])).toBe(word)
  expect(adviceOf(trial(verdicts)).join(" ")).toMatch(advice)
})

test("one mount, or a trial that ended early, is never called safe", () => {
  const error = { code: "STEP_TIMEOUT", message: "" }
  expect([{ one_mount: true }, { error }].map((rest) => sharingText([trial({}, rest)]))).toEqual([
    "one mount",
    "partly checked",
  ])
})

test("the worst of a store's trials is shown", () => {
  expect(sharingText([trial(), trial({ grow: "corrupt" }), trial({ grow: "stale" })])).toBe("corrupt")
})

test.each(["table", "markdown", "html", "csv"])("the matrix is in the %s", (format) => {
  const text = render(compare(inputs(result({ flock: "broken", grow: "stale" }))), format)
  expect(text).toMatch(
    format === "csv" ? /consistency:grow.*2950.*consistency:flock,\w+,broken/s : /grow.*stale 2\.95 s.*flock.*broken/s,
  )
})

test.each([
  [{}, { flock: "broken", grow: "corrupt" }, ["consistency:grow", "consistency:flock"]],
  [{ flock: "broken" }, { flock: "broken", grow: "stale" }, []],
  [{ flock: "unsupported" }, { flock: "broken" }, []],
])("the gate from %j to %j", (before, after, rows) => {
  const { gate } = compare(inputs(result(before), result(after)), { failOnRegression: 10 })
  expect(gate.regressions.map(({ row }) => row)).toEqual(rows)
  expect(gate.checked).toBeGreaterThan(0)
})
