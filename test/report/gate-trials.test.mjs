import { describe, expect, test } from "vitest"
import { FORMATS } from "../../lib/report/render.ts"
import { compare, render } from "../../lib/report.ts"
import { around, broken, directory, inputs, ok, sandboxes, saved, store, verdict } from "../support/results.mjs"

const compared = (...contents) => compare(inputs(...contents), { failOnRegression: 10 })
const gate = (...contents) => compared(...contents).gate
const rowsOf = ({ regressions }) => regressions.map(({ row }) => row)

const errorOf = (code) => ({ code, message: "It cannot be mounted." })
const ended = (error) => ({ outcome: error.code === "INTERRUPTED" ? "interrupted" : "failed", error })
const trial = (command, parts, rest) => sandboxes([store("x", {}, parts)], { command, ...rest })
const holds = { verdict: "holds", detail: "it held" }
const checks = (found, rest) => trial("consistency", { consistency: { changes: {}, checks: found, ...rest } })
const loadRow = { status: "ok", unit: "MB/s", aggregate: 1, per_sandbox: [], start_spread_ms: 0, efficiency: 1 }
const load = (counts, row = loadRow) => ({
  load: {
    shared_store: true,
    flattens_at: {},
    steps: counts.map((count) => ({ sandboxes: count, rows: { write: row } })),
  },
})
const persistence = (observed, rest) => {
  const matrix = [{ state: "volume", event: "recreate", documented: null, differs: null, observed }]
  return trial("persistence", {}, { persistence: { matrix, export_before_removal: [] }, ...rest })
}
const probe = (capabilities, rest) => directory({}, { mode: "probe", capabilities, ...rest })
const works = { works: true }
const transfer = (upload, rest) => sandboxes([store("x", { upload })], { command: "transfer", ...rest })

/** The row of the regression, a result that worked, and the same trial when it ends with an error. */
const TRIALS = {
  durability: [
    "durability",
    trial("durability", { durability: verdict("kept", 0) }),
    (error) => trial("durability", { durability: { ...verdict("inconclusive", 0), error } }, ended(error)),
  ],
  "durability that never began": [
    "durability",
    trial("durability", { durability: verdict("kept", 0) }),
    (error) => trial("durability", {}, ended(error)),
  ],
  consistency: [
    "consistency",
    checks({ random_ops: holds, flock: holds }),
    (error) => checks({ random_ops: holds }, { error }),
  ],
  "consistency that never began": [
    "consistency",
    checks({ flock: holds }),
    (error) => trial("consistency", {}, ended(error)),
  ],
  probe: ["probe", probe({ rename: works, flock: works }), (error) => probe({ rename: works }, ended(error))],
  "probe that never began": ["probe", probe({ rename: works }), (error) => probe(undefined, ended(error))],
  "run --probe": [
    "probe",
    trial("run", { capabilities: { rename: works } }),
    (error) => trial("run", { probe_error: error }, ended(error)),
  ],
  persistence: ["persistence", persistence("kept"), (error) => persistence("not measured", ended(error))],
  "persistence that never began": [
    "persistence",
    persistence("kept"),
    (error) => trial("persistence", {}, ended(error)),
  ],
  load: [
    "load",
    trial("load", load([1, 2])),
    (error) => trial("load", load([1]), { ...ended(error), settings: { sandboxes: [1, 2] } }),
  ],
  "a step of load": [
    "load",
    trial("load", load([1])),
    (error) => trial("load", load([1], { status: "failed", error })),
  ],
  transfer: ["upload", transfer([9]), (error) => transfer(broken("MB/s", "failed", error.code), ended(error))],
  "a row": ["write", directory({ write: [9] }), (error) => directory({ write: broken("MB/s", "failed", error.code) })],
}

describe.each(Object.entries(TRIALS))("%s", (_, [row, worked, endedWith]) => {
  test("passes while it works", () => {
    expect(gate(worked, worked)).toMatchObject({ regressions: [], skipped: [] })
    expect(gate(worked, worked).checked).toBeGreaterThan(0)
  })

  test("is a regression once it fails, in every format", () => {
    const comparison = compared(worked, endedWith(errorOf("EIO")))
    expect(comparison.gate.regressions).toMatchObject([{ row, message: expect.stringContaining("EIO") }])
    for (const format of FORMATS) expect(() => render(comparison, format)).not.toThrow()
  })

  test("is no regression if it failed before too", () => {
    expect(rowsOf(gate(endedWith(errorOf("EIO")), endedWith(errorOf("EIO"))))).toEqual([])
  })

  test("is not checked if it was interrupted, or is missing", () => {
    for (const later of [endedWith(errorOf("INTERRUPTED")), sandboxes([store("x", { fork: [1] })])]) {
      expect(gate(worked, later)).toMatchObject({ regressions: [], skipped: [expect.any(String)] })
    }
  })
})

const durable = (name, rest) => trial("durability", { durability: { ...verdict(name, 0), ...rest } })
const unsupported = (detail) => checks({ flock: { verdict: "unsupported", detail } })
const sqlite = (rollback) => checks({ sqlite: { verdict: "broken", detail: "", modes: { wal: "broken", rollback } } })
const folderFsync = (error) => durable("kept", { directory_fsync: { works: !error, error } })

test.each([
  ["kept, then inconclusive", durable("kept"), durable("inconclusive"), [], 1],
  ["inconclusive, then lost", durable("inconclusive"), durable("lost"), ["durability"], 0],
  ["lost, then lost", durable("lost"), durable("lost"), [], 0],
  ["an fsync that is now refused", folderFsync(), folderFsync(errorOf("EINVAL")), ["durability"], 0],
  ["a lock that is now refused", checks({ flock: holds }), unsupported("ENOLCK"), ["consistency:flock"], 0],
  ["a lock that could not be tried", checks({ flock: holds }), unsupported("not tried, as there is no addon"), [], 1],
  ["a check that is absent", checks({ flock: holds, handoff: holds }), checks({ flock: holds }), [], 1],
  ["a mode of SQLite that broke", sqlite("holds"), sqlite("broken"), ["consistency:sqlite:rollback"], 0],
  ["an operation that could not be tried", probe({ flock: works }), probe({ flock: { works: null } }), [], 1],
  ["a volume that is now lost", persistence("kept"), persistence("lost"), ["persistence:volume after recreate"], 0],
  ["a volume that was not looked at", persistence("kept"), persistence("not measured"), [], 1],
  ["a clean-up that failed", persistence("kept"), persistence("kept", ended(errorOf("LEFT_BEHIND"))), [], 0],
  ["a load of fewer sandboxes", trial("load", load([1, 2])), trial("load", load([1])), [], 1],
])("%s", (_, first, later, regressions, skipped) => {
  const found = gate(first, later)
  expect([rowsOf(found), found.skipped.length]).toEqual([regressions, skipped])
})

test.each(["durability", "load", "persistence", "probe", "transfer"])("a saved %s passes against itself", (name) => {
  expect(rowsOf(gate(saved(name), saved(name)))).toEqual([])
})

describe("stores", () => {
  const run = (rates) => sandboxes(Object.entries(rates).map(([name, rate]) => store(name, { write: [rate] })))

  test.each([
    ["a missing store", { a: 900, b: 100 }, { a: 900 }, 1, [/^a: b: it is missing/]],
    ["a new store", { a: 900 }, { a: 900, b: 100 }, 1, [/^b: b: the baseline does not have/]],
    ["another store", { a: 900, b: 100 }, { c: 100 }, 0, [/does not have/, /is missing/, /is missing/]],
  ])("%s is named, and is held to no other store", (_, first, later, checked, lines) => {
    const skipped = lines.map((line) => expect.stringMatching(line))
    expect(gate(run(first), run(later))).toMatchObject({ checked, regressions: [], skipped })
  })

  test("each kind of work is held to the same work", () => {
    const sizes = (large) =>
      [100, large].map((rate, at) => directory({ write: [rate] }, { settings: { size_bytes: 2 ** (20 + at) } }))
    expect(gate(sizes(900), sizes(300))).toMatchObject({ skipped: [], regressions: [{ baseline: 1, column: 3 }] })
  })
})

describe("with under 3 runs on a side", () => {
  const batch = (ms) => directory({ create: Array(100).fill(ms) })
  const batches = (ms) => directory({ create: ok("create", Array(100).fill(ms), { batches: around(ms, 3) }) })
  const fork = (seconds) => sandboxes([store("x", { fork: [seconds] })])

  test.each([
    [batch(1), batch(1.5), "add --batches 3"],
    [batches(1), batch(1.5), "add --batches 3"],
    [directory({ write: [100, 101] }), directory({ write: around(60, 20) }), "add --runs 3"],
    [fork(1), fork(1.5), "add --rounds 3"],
    [directory({ read: [100] }), directory({ read: [60] }), "repeat the command"],
  ])("a small gap is not checked, and the message says what to add: %#", (first, later, advice) => {
    expect(gate(first, later)).toMatchObject({ regressions: [], skipped: [expect.stringContaining(advice)] })
  })

  test("a large gap is a regression, as is a small one with the flag", () => {
    expect([gate(batch(1), batch(3)), gate(batches(1), batches(1.5))].map(rowsOf)).toEqual([["create"], ["create"]])
  })
})
