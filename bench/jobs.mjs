import { readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { onFaultFs } from "./accuracy.mjs"
import { fio, inFolder, interleave, median, medianOf, tool } from "./tool.mjs"

async function createScaling() {
  const rates = await onFaultFs({ fsyncDelayMs: 5 }, ({ dir }) => {
    const rate = (jobs) => async () =>
      (await tool([dir, "--only", "create", "--creates", 200, "--jobs", jobs])).measurements.create.per_second
    return interleave({ one: rate(1), many: rate(16) }, 3)
  })
  const ratio = median(rates.many) / median(rates.one)
  return {
    what: "creates a second, 16 jobs, 5 ms fsync",
    figure: `${ratio.toFixed(1)} × one job`,
    target: "at least 14 ×",
    met: ratio >= 14,
  }
}

export async function measure({ rounds }) {
  const ours = async (dir) => {
    const { write } = (await tool([dir, "--only", "write", "--jobs", 2])).measurements
    const read = async () => (await tool([dir, "read", "--jobs", 2])).measurements.read.median
    return { write: write.median, read: await medianOf(3, read) }
  }
  const theirs = async (dir) => {
    const args = { flags: [`--directory=${dir}`, "--size=1G", "--numjobs=2"] }
    const write = () => {
      for (const name of readdirSync(dir)) rmSync(join(dir, name))
      return fio("write", args)
    }
    return { write: await medianOf(3, write), read: await medianOf(3, () => fio("read", args)) }
  }
  const values = await interleave(
    { ours: () => inFolder("/dev/shm", ours), fio: () => inFolder("/dev/shm", theirs) },
    rounds,
  )
  const beside = (metric) => {
    const [own, other] = [values.ours, values.fio].map((runs) => median(runs.map((run) => run[metric])))
    const figure = `${formatNumber(own)} MB/s, ${(own / other).toFixed(2)} × fio`
    return { what: `${metric}, 2 jobs, tmpfs`, figure, target: "at least 0.95 × fio", met: own >= 0.95 * other }
  }
  return [await createScaling(), beside("write"), beside("read")]
}
