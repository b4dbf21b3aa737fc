import { join } from "node:path"
import { bin, inFolder, interleave, median, output, seconds } from "./tool.mjs"

export function measure() {
  return inFolder("/dev/shm", async (dir) => {
    const bundle = join(dir, "bench.mjs")
    await output([process.execPath, bin, "bundle", bundle])
    const node =
      (...args) =>
      () =>
        seconds(() => output([process.execPath, ...args]))
    const { bare, ...commands } = await interleave(
      {
        bare: node("-e", "0"),
        "`--version`": node(bin, "--version"),
        "`mark`": node(bin, join(dir, "target"), "mark"),
        "`mark`, from the bundle": node(bundle, join(dir, "target"), "mark"),
      },
      30,
    )
    const twice = 2000 * median(bare)
    return Object.entries(commands).map(([name, samples]) => {
      const ms = 1000 * median(samples)
      const figure = `${ms.toFixed(0)} ms; starting Node twice takes ${twice.toFixed(0)}`
      return { what: `start-up, ${name}`, figure, target: "at most 100 ms more", met: ms <= twice + 100 }
    })
  })
}
