import { execFile } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { median } from "simple-statistics"
import { root } from "../scripts/steps.mjs"

export { median }

export const MIB = 2 ** 20
export const GIB = 2 ** 30
export const bin = join(root, "dist", "cli", "bin.js")
export const cache = join(root, ".cache")

export async function output([command, ...args], options = {}) {
  return (await promisify(execFile)(command, args, { maxBuffer: 1 << 28, ...options })).stdout
}

/** The product as a user runs it. Any measurement that is not ok ends the benchmark. */
export async function tool(args, { prefix = [], ...options } = {}) {
  return JSON.parse(
    await output([...prefix, process.execPath, bin, ...args.map(String), "--quiet", "--strict"], options),
  )
}

export async function json(argv, options) {
  return JSON.parse(await output(argv.map(String), options))
}

/** Compiles one of the C programs in bench/, and returns its path. */
export async function compile(name) {
  mkdirSync(cache, { recursive: true })
  await output(["cc", "-O2", "-o", join(cache, name), join(root, "bench", `${name}.c`)])
  return join(cache, name)
}

export async function inFolder(parent, use) {
  mkdirSync(parent, { recursive: true })
  const dir = mkdtempSync(join(parent, "archil-bench-bench-"))
  try {
    return await use(dir)
  } finally {
    rmSync(dir, { recursive: true, force: true })
  }
}

/**
 * A hypervisor takes free memory back within seconds, and the next use of it is several times slower. Memory that was
 * freed a moment ago gives every turn the same start.
 */
export function touchMemory(bytes) {
  return inFolder("/dev/shm", (dir) =>
    output(["dd", "if=/dev/zero", `of=${dir}/file`, "bs=1M", `count=${bytes / MIB}`]),
  )
}

export async function withFixture(starting, use) {
  const fixture = await starting
  try {
    return await use(fixture)
  } finally {
    await fixture.stop()
  }
}

/** Runs each contestant once a round, in an order that reverses each round. Gives each one's values by name. */
export async function interleave(contestants, rounds) {
  const entries = Object.entries(contestants)
  const values = Object.fromEntries(entries.map(([name]) => [name, []]))
  for (let round = 0; round < rounds; round++) {
    for (const [name, run] of entries) values[name].push(await run())
    entries.reverse()
  }
  return values
}

export async function seconds(work) {
  const began = performance.now()
  await work()
  return (performance.now() - began) / 1000
}

/** Returns fio's report of one direction. Later flags replace earlier ones. */
export async function fio(direction, flags, prefix = []) {
  // fio's own buffer is not page-aligned, which on some CPUs cuts its cached read to a fifth.
  // If a job's name is that of a folder here, as "bench" is, fio gives all jobs one file.
  const common = ["--name=fio-job", "--ioengine=psync", "--fallocate=none", "--iomem_align=4096", "--group_reporting"]
  const writing = direction === "write" ? ["--refill_buffers", "--end_fsync=1"] : []
  const argv = [
    ...prefix,
    "fio",
    ...common,
    `--rw=${direction}`,
    "--bs=1M",
    ...writing,
    ...flags,
    "--output-format=json",
  ]
  return JSON.parse(await output(argv)).jobs[0][direction]
}

/** Searches a tree with ripgrep, for a word that is not there. ripgrep then exits with 1. */
export function search(tree, ...flags) {
  const argv = ["rg", "--no-config", "--no-ignore", ...flags, "qzxjkvqzxjkv", tree]
  return output(argv).catch((error) => (error.code === 1 ? "" : Promise.reject(error)))
}

/** Starts each of these, and calls `use` with what they give, by name. A starter also gets the earlier ones. */
export function withAll(starters, use, started = {}) {
  const [[name, start] = [], ...others] = Object.entries(starters)
  if (!start) return use(started)
  return start((value) => withAll(Object.fromEntries(others), use, { ...started, [name]: value }), started)
}
