import { describe, expect, test } from "vitest"
import { answerLines } from "../../lib/report/answer/index.ts"
import { spansOf } from "../../lib/report/document.ts"
import { gridOf } from "../../lib/report/overview.ts"
import { compare, render } from "../../lib/report.ts"
import {
  around,
  broken,
  chosen,
  directory,
  fourStores,
  inputs,
  judged,
  rival,
  sandboxes,
  store,
  verdict,
} from "../support/results.mjs"

const answer = (...contents) => answerLines(compare(inputs(...contents)))

/** The stores' labels, and the texts of each cell. */
function grid(...contents) {
  const { head, rows } = gridOf(compare(inputs(...contents)))
  const textsOf = (cell) => spansOf(cell).map(({ text }) => text)
  return { head: head.slice(1), rows: rows.map(([, ...cells]) => cells.map(textsOf)) }
}

describe("the answer of choose", () => {
  const pair = [store("a", { agent_task: [4, 4, 4] }), store("b", { agent_task: [5, 5, 5] })]
  const open = { verdict: "undecided", winner: null, stopped: "budget" }

  test("names the winner, its lead and the stores that are ruled out", () => {
    expect(answer(fourStores())).toEqual([
      "Use /mnt/nfs. It does an agent's task on 2,000 files in 4.12 s, 2.3 × faster than juicefs (95%: 2.0 to 2.6).",
      "Ruled out: rclone loses fsynced data; s3 cannot run git (no rename).",
    ])
  })

  const lead = "a leads so far. It does an agent's task on 200 files in 4.00 s"
  const stopped = store("c", { agent_task: broken("s", "timed-out", "TOO_SLOW") })
  const bound = rival("c", "beaten", 12.9, { at_least: true })
  const close = rival("b", "open", 1.25, { interval: [0.9, 1.5] })
  const late = { stopped: "unmeasured", unmeasured: [{ name: "c", reason: "was not ready within 30.0 s" }] }

  test.each([
    [{ rivals: [bound] }, [/^Use a\..*over 12 × faster than c, whose turns/]],
    [{ rivals: [rival("c", "beaten", null)] }, [/^Use a\. It .* in 4.00 s\.$/]],
    [{ verdict: "tie", winner: null, rivals: [rival("b", "tied", 1.02)] }, [/^Use a or b: they tie, within 10%\./]],
    [
      { ...open, budget_needed_s: 610, rivals: [close, bound] },
      [
        `${lead}, 1.3 × faster than b (95%: 0.90 to 1.5); over 12 × faster than c, whose turns had to be stopped. c is already beaten.`,
        "Undecided: the budget ended after 7 rounds. --budget 11m would probably settle it.",
      ],
    ],
    [
      { ...open, stopped: "interrupted", rounds: 1, rivals: [rival("c", "open", null)] },
      [`${lead}. c has no figure to compare yet.`, "Undecided: the run was interrupted after 1 round."],
    ],
    [
      { ...open, ...late, budget_needed_s: 900, ruled_out: [{ name: "b", reason: "is memory" }] },
      [`${lead}.`, /^Undecided, .*: c was not ready within 30.0 s\. Try --budget 15m\.$/, "Ruled out: b is memory."],
    ],
    [{ ...open, ...late }, [`${lead}.`, /c was not ready.* A larger --budget alone would not help\.$/]],
    [{ ...open, ...late, stopped: "interrupted" }, [`${lead}.`, /interrupted after 7 rounds\..*c was not ready/]],
    [
      { ...open, leader: null, rounds: 0 },
      ["No store that can still win has finished a tested turn.", /^Undecided: the budget ended before/],
    ],
    [{ verdict: "none", winner: null, leader: null }, ["None of these stores can be used."]],
  ])("%j", (decision, lines) => {
    const expected = lines.map((line) => (typeof line === "string" ? line : expect.stringMatching(line)))
    expect(answer(chosen([...pair, stopped], decision))).toEqual(expected)
  })

  test("says where the winner is clearly behind, and only then", () => {
    const withWrites = (rates) =>
      chosen([store("a", { agent_task: [4], write: [99, 100, 101] }), store("b", { agent_task: [8], write: rates })], {
        rivals: [rival("b", "beaten", 2)],
      })
    expect(answer(withWrites([290, 300, 310]))[1]).toBe("But a is 3.0 × slower than b at write + fsync.")
    expect(answer(withWrites([95, 300, 310]))).toHaveLength(1)
    expect(answer(withWrites([109, 110, 111]))).toHaveLength(1)
  })

  test.each(["table", "markdown"])("opens the %s, which has under 400 words outside its folded parts", (format) => {
    const text = render(compare(inputs(fourStores())), format).replace(/<details>.*?<\/details>/gs, "")
    expect(text).toMatch(/^(## Storage comparison)?\W*Use \/mnt\/nfs\./)
    expect(text).toMatch(/Taken, in UTC: \d{4}-\d\d-\d\d \d\d:\d\d/)
    expect(text.match(/\S*\w\S*/g).length).toBeLessThan(400)
  })
})

describe("the answer of compare", () => {
  test("names the fastest store, and one that loses data", () => {
    const stores = [
      store("safe", { write: around(100, 6) }),
      store("fast", { write: around(300, 6) }, { durability: verdict("lost", 9) }),
    ]
    expect(answer(sandboxes(stores))).toEqual([
      "fast (but: fsync not durable) is fastest at write + fsync.",
      "fast loses fsynced data.",
    ])
  })

  test("gives a failure that stores share once", () => {
    const stores = ["x", "y"].map((name) => store(name, {}, { durability: verdict("lost", 9) }))
    expect(answer(sandboxes(stores))).toEqual(["Each of x, y loses fsynced data."])
  })

  test("has no winner below 1.25 × for one result each, unless they were measured in turns", () => {
    const rates = (gap) => [around(100, 6), around(100 * gap, 6)]
    const apart = (gap) => rates(gap).map((write) => directory({ write }))
    expect(answer(...apart(1.2))).toEqual([expect.stringMatching(/^b leads in write.*archil-bench choose/)])
    expect(judged("write", ...apart(1.2)).winner).toBeNull()
    expect(judged("write", ...apart(1.3)).winner).toBe(1)
    expect(judged("write", sandboxes(rates(1.2).map((write, at) => store(`s${at}`, { write })))).winner).toBe(1)
  })
})

describe("the grid", () => {
  test("has one column for a store that run, durability and load measured", () => {
    const row = { status: "ok", unit: "MB/s", aggregate: 7, per_sandbox: [], start_spread_ms: 0, efficiency: 1 }
    const load = { shared_store: true, flattens_at: {}, steps: [{ sandboxes: 2, rows: { write: row } }] }
    const of = (command, rows, rest) =>
      sandboxes(
        ["x", "y"].map((name) => store(name, rows, rest)),
        { command },
      )
    const run = () => of("run", { write: [5] })
    const { head, rows } = grid(
      run(),
      of("durability", {}, { durability: verdict("kept", 0) }),
      of("load", {}, { load }),
    )
    expect(head).toEqual(["x", "y"])
    expect(rows.map((cells) => cells[1][0])).toEqual(["5.00 MB/s", "kept", "7.00 MB/s"])
    expect(grid(run(), run()).head, "a repeat stays apart").toHaveLength(4)
  })

  test("has ratios when the first column has no figure", () => {
    const results = [broken("MB/s"), around(100, 8), around(300, 8)].map((write) => directory({ write }))
    expect(grid(...results).rows[0]).toEqual([["failed"], ["104 MB/s"], ["311 MB/s", "3.0 × faster"]])
  })

  test("does not call a row failed that never ran", () => {
    const result = directory({ write: broken("MB/s"), read: broken("MB/s", "failed", "NO_FILE") })
    expect(grid(result).rows.map((cells) => cells[0][0])).toEqual(["failed", "not run"])
  })
})
