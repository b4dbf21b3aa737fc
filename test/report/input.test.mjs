import { describe, expect, test } from "vitest"
import { MAX_INPUT_BYTES } from "../../lib/report/input/results.ts"
import { FORMATS } from "../../lib/report/render.ts"
import { compare, render } from "../../lib/report.ts"
import {
  broken,
  directory,
  inputs,
  judged,
  ok,
  PUBLISHED,
  rowOf,
  sandboxes,
  saved,
  store,
} from "../support/results.mjs"

const labels = (...files) => compare(files).columns.map(({ label }) => label)
const line = JSON.stringify

describe("as people save them", () => {
  const results = [directory({ write: [100, 200] }), directory({ write: [600] })]
  const pretty = results.map((result) => JSON.stringify(result, null, 2)).join("\n")
  const windows = `\uFEFF${pretty.replaceAll("\n", "\r\n")}`
  const noise = ['[bench] writing {"a', "it's \"open {", '{"level":"info","dir":"/x"}', "}]"].join("\n")

  test.each(
    Object.entries({
      "one a line": results.map((result) => line(result)).join("\n"),
      "with nothing between": results.map((result) => line(result)).join(""),
      "pretty-printed": pretty,
      "an array": JSON.stringify(results, null, 1),
      "among log lines": `${noise}\n${line(results[0])}\n${noise}\n12:00:01 \u001b[0m${line(results[1])} done`,
      "a BOM and CRLF": Buffer.from(windows),
      "UTF-16": Buffer.from(windows, "utf16le"),
      "UTF-16, big-endian": Buffer.from(windows, "utf16le").swap16(),
    }),
  )("%s", (_, content) => {
    expect(judged("write", content).cells[0].figures).toMatchObject({ median: 200, runs: [100, 200, 600] })
  })

  test("braces and quotes inside a string are text", () => {
    const message = '}{"dir": \\" \\'
    expect(
      judged("write", line(directory({ write: broken("MB/s", "failed", "EIO", message) }))).cells[0].error.message,
    ).toBe(message)
  })
})

test("the published sample keeps its figures", () => {
  const report = compare(inputs(JSON.stringify(PUBLISHED, null, 2)))
  expect(report.rows.map(({ id, cells }) => [id, cells[0].figures.median])).toEqual([
    ["create", 6.463],
    ["write", 409],
    ["npm_ci", 3.48],
    ["rm_rf", 0.81],
  ])
  expect(report.rows[0].cells[0].figures).toMatchObject({ n: 100, p90: 13.602, min: null, runs: [6.463] })
})

test("saved results of the sandbox commands mix, and render in every format", () => {
  const report = compare(inputs(...["run", "load", "teardown"].map(saved)))
  expect(rowOf(report, "write").cells[0].figures.median).toBe(saved("run").stores[0].measurements.write.median)
  for (const format of FORMATS) expect(render(report, format)).toMatch(/load/i)
})

test("the reference script's failures have no figure", () => {
  const head = { dir: "/vol", node: "v22.1.0" }
  const { rows } = compare(
    inputs([
      { ...head, mode: "write", npm_ci_s: { failed: true, timed_out: true, seconds: 900, error: "killed" } },
      { ...head, mode: "read", read_1gib_mb_s: 500, sha_ok: false },
      { ...head, mode: "watch", visible_after_ms: null, not_seen_within_s: 60 },
    ]),
  )
  expect(rows.map(({ id, cells: [{ status, figures }] }) => [id, status, figures])).toEqual([
    ["npm_ci", "timed-out", null],
    ["rm_rf", "failed", null],
    ["read", "failed", null],
    ["visibility", "timed-out", null],
  ])
})

describe("columns", () => {
  const at = (dir, rows = { write: [1] }) => directory(rows, { dir })

  test("the results of every mode on one directory join", () => {
    const report = compare(inputs(["write", "read", "mark", "watch", "probe", "clean"].map(saved)))
    expect(report.columns).toMatchObject([{ label: "a", capabilities: { symlink: { works: true } } }])
    expect(report.rows.map(({ id }) => id)).toEqual(["create", "write", "npm_ci", "rm_rf", "read", "visibility"])
  })

  test("a file has one for each directory or store", () => {
    expect(labels(...inputs([at("/a"), at("/b"), at("/a/")]))).toEqual(["/a", "/b"])
    const run = sandboxes([store("x", { write: [1] }), store("y", { write: [2] })])
    expect(labels(...inputs(run, at("/a")))).toEqual(["a: x", "a: y", "b"])
  })

  test("files of one directory, or of one name, stay apart", () => {
    const files = ["old/r.json", "new/r.json", "new/r.json"].map((name) => ({ name, content: at("/a") }))
    expect(labels(...files)).toEqual(["old/r", "new/r", "new/r #2"])
  })

  test.each([
    ["write", "MB/s", { size_bytes: 2 ** 20 }],
    ["npm_ci", "s", { no_bin_links: true }],
  ])("a failed %s does not count against a retry with other work", (row, unit, settings) => {
    const [failure, retry] = [directory({ [row]: broken(unit) }), directory({ [row]: [1] }, { settings })]
    expect(judged(row, [failure, retry]).cells).toMatchObject([{ status: "failed" }, { status: "ok", unranked: null }])
  })

  test("files with one label join, wherever the store was mounted", () => {
    const files = inputs(at("/a"), at("/b", { write: [9] }), at("/mnt/a", { write: [3], read: [5] }))
    const report = compare(files.map((file, index) => ({ ...file, label: index === 1 ? "other" : "ours" })))
    expect(report.columns.map(({ label }) => label)).toEqual(["ours", "other"])
    expect(rowOf(report, "write").cells[0].figures.runs).toEqual([1, 3])
  })

  test("different work on one directory never pools", () => {
    const small = { settings: { size_bytes: 2 ** 26 } }
    const file = [directory({ write: [900] }, small), directory({ write: [100] }), directory({ read: [7] }, small)]
    const { rows } = compare(inputs(file))
    expect(rows.map(({ cells }) => cells.map(({ figures }) => figures?.median))).toEqual([
      [900, 100],
      [7, undefined],
    ])
  })

  test("a copy of a result, or an earlier state of it, is no further sample", () => {
    const final = sandboxes([store("x", { write: [1, 2, 3] })])
    const report = compare(inputs([{ ...final, outcome: "running" }, final, final]))
    expect(rowOf(report, "write").cells[0].figures.n).toBe(3)
    expect(report.notes).toEqual(["a.json repeats a result, which counts once."])
  })

  test("a file saved before its run ended is used, with a note", () => {
    const report = compare(inputs(sandboxes([store("x", { write: [4] })], { outcome: "running" })))
    expect([report.rows.length, report.notes]).toEqual([1, [expect.stringContaining("before its run ended")]])
  })

  test("a file that measures nothing is noted, unless a gate depends on it", () => {
    const files = inputs(saved("mark"), at("/a"), at("/a"))
    expect(compare(files).notes).toEqual(["a.json holds no measurements."])
    expect(() => compare(files, { failOnRegression: 10 })).toThrow("a.json: it holds no measurements")
  })
})

test.each([
  ["an empty file", "", /a\.json: .*empty/],
  ["a log alone", "[bench] writing\n", /a\.json: it holds no result/],
  ["other JSON", { name: "app", version: "1.0.0" }, /holds no result/],
  ["a newer schema", { ...saved("write"), schema: 2 }, /a\.json: .*schema 2.*upgrade/],
  [
    "a result that breaks off",
    `${line(PUBLISHED)}\n${line(saved("write")).slice(0, 900)}`,
    /line 2: a result is cut off/,
  ],
  ["a dry run", { schema: 1, command: "run", dry_run: true, plan: {}, stores: [] }, /--dry-run/],
  ["a teardown", sandboxes([], { command: "teardown", provider: null }), /a\.json: it holds no measurements/],
  ["a figure as text", { ...PUBLISHED, rm_rf_s: { runs: ["1"], median: 1 } }, /rm_rf_s\.runs\.0/],
  ["a negative figure", { ...PUBLISHED, rm_rf_s: { runs: [-1], median: 1 } }, /-1 cannot have been measured/],
  ["no runs", { ...PUBLISHED, rm_rf_s: { runs: [], median: 1 } }, /no runs/],
  ["no samples", directory({ write: ok("write", [1], { samples: [] }) }), /samples are missing/],
  ["another unit", directory({ create: ok("create", [1], { unit: "s" }) }), /create is in s, not ms/],
  ["braces without end", '{"a":'.repeat(20_000), /line 1: .*more than 64 levels/],
  [
    "deep arrays in a result",
    `\n${line(PUBLISHED).slice(0, -1)},"x":${"[".repeat(9999)}${"]".repeat(9999)}}`,
    /line 2: .*64 levels/,
  ],
  ["a deep object", Array.from({ length: 50_000 }).reduce((inner) => ({ inner }), {}), /a\.json: .*nested/],
  ["a result of empty arrays", { ...PUBLISHED, x: Array(999).fill([]) }, /for every 8 characters/],
  ["damage before the first key of a result", `{"node":"v20",,${line(PUBLISHED).slice(1)}`, /not valid JSON/],
  ["too many stores", sandboxes(Array.from({ length: 2001 }, (_, at) => store(`s${at}`, {}))), /2000 columns/],
  [
    "too many rows",
    sandboxes([
      store("x", {}, { extras: Object.fromEntries(Array.from({ length: 101 }, (_, at) => [at, ok("fork", [1])])) }),
    ]),
    /100 rows/,
  ],
  ["too many bytes", new Uint8Array(MAX_INPUT_BYTES + 1), /limit of 128 MiB/],
])("%s is refused by name", (_, content, message) => {
  expect(() => compare(inputs(content))).toThrow(message)
})
