// Makes results of known figures, and hands them to the report.
import { readFileSync } from "node:fs"
import { compare } from "../../lib/report.ts"
import { succeeded } from "../../lib/result/statistics.ts"

export const saved = (name) => JSON.parse(readFileSync(new URL(`../saved/${name}.json`, import.meta.url), "utf8"))

const real = saved("write")
let serial = 0

/** The figures that Archil publishes for one of its disks, on the page "Sandbox storage" of docs.archil.com. */
export const PUBLISHED = {
  dir: "/mnt/archil",
  mode: "write",
  node: "v24.22.1",
  create_4k_fsync_ms: { n: 100, p50: 6.463, p90: 13.602 },
  write_1gib_fsync_mb_s: { runs: [371, 409, 421], median: 409 },
  npm_files: 10538,
  npm_ci_s: { runs: [3.49, 3.48, 3.47], median: 3.48 },
  rm_rf_s: { runs: [0.81, 0.79, 0.83], median: 0.81 },
}

export const ok = (metric, samples, facts) => ({ ...succeeded(metric, samples), warnings: [], ...facts })

export function broken(unit, status = "failed", code = "EIO", message = "The store gave up.") {
  return { status, unit, error: { code, message }, warnings: [] }
}

/** An array stands for the samples of a measurement that succeeded. */
function measurementsOf(rows) {
  return Object.fromEntries(Object.entries(rows).map(([id, one]) => [id, Array.isArray(one) ? ok(id, one) : one]))
}

function envelope() {
  const { schema, method, started_at, ended_at, outcome, environment } = real
  return { schema, method, run_id: `run${serial++}`, started_at, ended_at, outcome, environment, warnings: [] }
}

export function directory(rows, { settings, target, ...rest } = {}) {
  return {
    ...{ dir: "/vol", mode: "write", node: real.node, engine: "native", harness: real.harness, left_behind: [] },
    ...envelope(),
    settings: { ...real.settings, size_bytes: 2 ** 30, ...settings },
    target: { ...real.target, fs_type: "ext4", ...target },
    measurements: measurementsOf(rows),
    ...rest,
  }
}

export function store(name, rows, rest) {
  return { name, measurements: measurementsOf(rows), warnings: [], environment: real.environment, ...rest }
}

export function sandboxes(stores, rest) {
  const settings = { size_bytes: 2 ** 30, jobs: 1 }
  return { command: "run", provider: "local", ...envelope(), settings, stores, timings: {}, left_behind: [], ...rest }
}

export function verdict(name, lost) {
  return { verdict: name, reason: `${lost} acknowledged records were gone.`, acknowledged: 200, lost }
}

/** Each content is a file: a.json, b.json and so on. */
export function inputs(...contents) {
  return contents.map((content, at) => ({ name: `${"abcdefghijklmnopqrstuvwxyz"[at] ?? at}.json`, content }))
}

export const rowOf = ({ rows }, id) => rows.find((row) => row.id === id)

export const judged = (id, ...contents) => rowOf(compare(inputs(...contents)), id)

/** Runs that lie within 1% a step of each other. */
export const around = (value, count) => Array.from({ length: count }, (_, at) => value * (1 + at / 100))

/** A result with every kind of finding, with `text` in every field that a user or a store can fill. */
export function everything(text = "bucket") {
  const step = (count, rate) => ({
    sandboxes: count,
    rows: {
      write: rate
        ? {
            status: "ok",
            unit: "MB/s",
            aggregate: rate,
            per_sandbox: [],
            start_spread_ms: 1,
            efficiency: rate / count / 100,
          }
        : { status: "failed", error: { code: "EIO", message: text } },
    },
  })
  const load = (...rates) => ({
    shared_store: true,
    steps: rates.map((rate, at) => step(2 ** at, rate)),
    flattens_at: { write: 2 },
  })
  const fate = (state, event, observed, documented = null) => ({
    ...{ state, event, observed, documented },
    differs: documented && observed !== "not measured" ? documented !== observed : null,
  })
  const matrix = [
    ...[fate("tools", "restart", "kept", "kept"), fate("tools", "recreate", "lost", "kept")],
    ...[fate("volume", "restart", "kept"), fate("volume", "recreate", "not measured", "kept")],
  ]
  const { create, write } = real.measurements
  const slow = ok("create", around(2, 100), { calls: create.calls, sandboxes: 1 })
  const stores = [
    store(
      "ext4",
      { create: slow, write: ok("write", around(300, 6), { sandboxes: 1 }), visibility: [40, 60, 70, 90, null] },
      { durability: verdict("kept", 0), load: load(100, 190, 200), extras: { checkpoint: ok("fork", [1, 2, 3]) } },
    ),
    store(
      text,
      {
        create,
        write: ok("write", around(700, 6), { sandboxes: 1, runs: write.runs }),
        npm_ci: broken("s", "timed-out", "NPM_TIMEOUT", text),
        visibility: broken("ms", "unsupported", "UNSUPPORTED", text),
      },
      { durability: verdict("lost", 150), load: load(100, 120, 0), warnings: [{ code: "unstable", message: text }] },
    ),
  ]
  return sandboxes(stores, { persistence: { matrix, export_before_removal: [text] } })
}

export function rival(name, state, ratio, rest) {
  return { name, state, ratio, rounds: 7, at_least: false, interval: null, range: null, ...rest }
}

/** A result of `choose` that the first store leads. */
export function chosen(stores, decision) {
  const leader = stores[0].name
  const facts = { by: "agent_task", rounds: 7, ruled_out: [], rivals: [], margin_pct: 10, budget_s: 300, seconds: 60 }
  const won = { verdict: "winner", winner: leader, leader, stopped: "decided", budget_needed_s: null }
  return sandboxes(stores, {
    command: "choose",
    settings: { size_bytes: 2 ** 30, jobs: 1, files: 200 },
    decision: { ...facts, ...won, ...decision },
  })
}

/** Four stores with every row of an agent's task, of which two are ruled out. */
export function fourStores() {
  const ids = ["git_clone", "tree_stat", "tree_read", "git_status", "git_commit", "git_checkout", "agent_task"]
  const rows = (make) => Object.fromEntries(ids.map((id) => [id, make(id)]))
  const timed = (seconds) =>
    rows((id) => ok(id, around(id === "agent_task" ? seconds : seconds / 8, 7), { files: 2000 }))
  const stores = [
    store("/mnt/nfs", timed(4)),
    store("juicefs", timed(9.2), { durability: verdict("kept", 0) }),
    store("rclone", timed(6), { durability: verdict("lost", 150) }),
    store(
      "s3",
      rows(() => broken("s", "unsupported", "UNSUPPORTED", "The store has no rename.")),
    ),
  ]
  return chosen(stores, {
    rivals: [rival("juicefs", "beaten", 2.3, { interval: [2, 2.6] })],
    ruled_out: [
      { name: "rclone", reason: "loses fsynced data" },
      { name: "s3", reason: "cannot run git (no rename)" },
    ],
  })
}
