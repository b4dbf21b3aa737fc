// The create, write and read loops on tmpfs, beside a bare C loop, fio and, with --reference, Archil's script.
import { mkdirSync } from "node:fs"
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { ratioRow } from "./ratio.mjs"
import { cache, compile, fio, GIB, inFolder, interleave, json, MIB, median, tool, touchMemory } from "./tool.mjs"

const CREATES = 1000
const SIZE = 128 * MIB
const UNITS = { create: "ms", write: "MB/s", read: "MB/s" }

/** Each takes an empty folder, and gives the median create, the write and the read. */
export function contestants(bare, { prefix = [], size = SIZE } = {}) {
  const ours = (engine) => async (dir) => {
    const flags = ["--engine", engine, "--runs", 1, "--creates", CREATES, "--size", size, "--only", "create,write,read"]
    const { create, write, read } = (await tool([dir, ...flags], { prefix })).measurements
    return { create: create.median, write: write.median, read: read.median }
  }
  return {
    bare: async (dir) => {
      const [small, file] = [join(dir, "small"), join(dir, "file")]
      mkdirSync(small)
      const run = (...args) => json([...prefix, bare, ...args])
      const create = (await run("create", small, CREATES)).p50_ms
      return { create, write: (await run("write", file, size)).mb_s, read: (await run("read", file)).mb_s }
    },
    native: ours("native"),
    fio: async (dir) => {
      const rate = async (direction) =>
        (await fio(direction, [`--directory=${dir}`, `--size=${size}`], prefix)).bw_bytes / 1e6
      return { write: await rate("write"), read: await rate("read") }
    },
    portable: ours("js"),
  }
}

/** One row for each `[row, contestant, other contestant, target]`. */
export function compareRows(place, values, wanted) {
  return wanted.map(([row, name, other, target]) => {
    const [own, others] = [values[name], values[other]].map((runs) => runs.map((run) => run[row]))
    const what = `${row} ${place}, ${name} over ${other} (${formatNumber(median(others))} ${UNITS[row]})`
    return ratioRow(what, own, others, target)
  })
}

function onTmpfs(runners, rounds) {
  const entries = Object.entries(runners).map(([name, run]) => [
    name,
    () => touchMemory(3 * SIZE).then(() => inFolder("/dev/shm", run)),
  ])
  return interleave(Object.fromEntries(entries), rounds)
}

/** The script always writes 1 GiB. It cannot leave npm out, but it gives up on npm at once with this limit. */
async function besideReference(bare, script, rounds, TMPDIR) {
  const env = { ...process.env, TMPDIR, NPM_TIMEOUT_S: "0.001", npm_config_omit_lockfile_registry_resolved: "false" }
  const reference = async (dir) => {
    const run = (...args) => json([process.execPath, script, dir, ...args], { env })
    const { create_4k_fsync_ms, write_1gib_fsync_mb_s } = await run("--runs", 1, "--creates", CREATES)
    return {
      create: create_4k_fsync_ms.p50,
      write: write_1gib_fsync_mb_s.median,
      read: (await run("read")).read_1gib_mb_s,
    }
  }
  const values = await onTmpfs({ bare: contestants(bare, { size: GIB }).bare, reference }, Math.ceil(rounds / 3))
  return compareRows(
    "on tmpfs",
    values,
    Object.keys(UNITS).map((row) => [row, "reference", "bare"]),
  )
}

export async function measure({ reference, rounds }) {
  const bare = await compile("bare")
  const { portable, ...onOneCpu } = contestants(bare, { prefix: ["taskset", "-c", "0"] })
  const all = contestants(bare)
  return [
    // These differences are small beside the noise, so they take more rounds.
    ...compareRows("on tmpfs", await onTmpfs({ bare: all.bare, native: all.native }, 10 * rounds), [
      ["create", "native", "bare", { most: 1.05 }],
      ["write", "native", "bare", { least: 0.95 }],
      ["read", "native", "bare", { least: 0.95 }],
    ]),
    ...compareRows("on tmpfs", await onTmpfs(all, rounds), [
      ["write", "native", "fio", { least: 1 }],
      ["read", "native", "fio", { least: 0.95 }],
      ...Object.keys(UNITS).map((row) => [row, "portable", "bare"]),
    ]),
    ...compareRows("on tmpfs and one CPU", await onTmpfs(onOneCpu, 2 * rounds), [
      ["write", "native", "bare", { least: 0.9 }],
      ["write", "native", "fio", { least: 1 }],
    ]),
    ...(reference ? await inFolder(cache, (temporary) => besideReference(bare, reference, rounds, temporary)) : []),
  ]
}
