// The random rows beside a bare C loop and fio. Every turn writes its own files first, as the rows do.
import { join } from "node:path"
import { formatCount } from "../dist/result/units.js"
import { ratioRow } from "./ratio.mjs"
import { cache, compile, fio, inFolder, interleave, json, MIB, median, output, tool } from "./tool.mjs"

const TURN_MS = 300

/** Each takes an empty folder, and gives IOPS. `size` is that of all the jobs' files together. */
export function contestants(row, { bare, jobs = 1, depth = 1, size }) {
  const each = size / jobs
  const viaFio =
    (...flags) =>
    async (dir) => {
      const direction = row === "rand_read" ? "read" : "write"
      const files = [`--directory=${dir}`, `--size=${each}`, `--numjobs=${jobs}`]
      await fio("write", files)
      const io = row === "rand_read" ? ["--direct=1"] : ["--fdatasync=1", "--end_fsync=0"]
      const timing = ["--time_based", `--runtime=${TURN_MS}ms`, `--ramp_time=${TURN_MS / 10}ms`]
      return (await fio(direction, [...files, `--rw=rand${direction}`, "--bs=4k", ...io, ...timing, ...flags])).iops
    }
  const viaBare = (mode) => async (dir) => {
    const file = join(dir, "file")
    await json([bare, "write", file, each])
    await output(["dd", `if=${file}`, "iflag=nocache", "count=0", "status=none"])
    return (await json([bare, mode, file, TURN_MS])).iops
  }
  return {
    bare: viaBare(row),
    "bare that checks each block": viaBare("checked_read"),
    native: async (dir) => {
      const flags = [
        "--only",
        row,
        "--size",
        each,
        "--jobs",
        jobs,
        "--runs",
        1,
        "--duration",
        TURN_MS / 1000,
        "--depth",
        depth,
      ]
      return (await tool([dir, ...flags])).measurements[row].median
    },
    "fio psync": viaFio(),
    "fio io_uring at depth 16": viaFio("--ioengine=io_uring", "--iodepth=16", "--numjobs=1", `--size=${size}`),
  }
}

/** `targets` has the contestants to compare with, by name. */
export async function compareRows(what, parent, all, targets, rounds) {
  const names = ["native", ...Object.keys(targets)]
  const values = await interleave(
    Object.fromEntries(names.map((name) => [name, () => inFolder(parent, all[name])])),
    rounds,
  )
  return Object.entries(targets).map(([name, target]) =>
    ratioRow(`${what}, over ${name} (${formatCount(median(values[name]))} IOPS)`, values.native, values[name], target),
  )
}

export async function measure({ rounds }) {
  const inMemory = contestants("rand_read", { bare: await compile("bare"), size: 256 * MIB })
  const rows = await compareRows(
    "rand_read on tmpfs",
    "/dev/shm",
    inMemory,
    { bare: { least: 0.95 }, "bare that checks each block": {}, "fio psync": { least: 1 } },
    3 * rounds,
  )
  for (const row of ["rand_read", "rand_write"]) {
    for (const jobs of [1, 16]) {
      const targets = { "fio psync": { least: 0.95 } }
      const what = `${row} on the disk, ${jobs === 1 ? "1 job" : `${jobs} jobs`}`
      rows.push(...(await compareRows(what, cache, contestants(row, { jobs, size: 128 * MIB }), targets, rounds)))
    }
  }
  const deep = contestants("rand_read", { depth: 16, size: 128 * MIB })
  const beside = { "fio io_uring at depth 16": { least: 0.95 } }
  return [...rows, ...(await compareRows("rand_read on the disk, --depth 16", cache, deep, beside, 3 * rounds))]
}
