import { execFileSync } from "node:child_process"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { root } from "../scripts/steps.mjs"

const RESULTS = 1000
const LIMIT_S = 5

/** A saved result of the write mode, with the default counts of samples, each a little different. */
function resultLines() {
  const model = JSON.parse(readFileSync(join(root, "test", "saved", "write.json"), "utf8"))
  return Array.from({ length: RESULTS }, (_, index) => {
    const result = { ...structuredClone(model), run_id: String(index) }
    for (const [id, one] of Object.entries(result.measurements)) {
      one.n = id === "create" ? 100 : 3
      one.samples = Array.from({ length: one.n }, (_, at) => one.median * (1 + Math.sin(index * 101 + at) / 5))
      if (one.runs) one.runs = Array(one.n).fill(one.runs[0])
    }
    return `${JSON.stringify(result)}\n`
  })
}

export async function measure() {
  const cwd = mkdtempSync(join(tmpdir(), "archil-bench-compare-"))
  try {
    const lines = resultLines()
    const files = lines.map((_, index) => `${index}.json`)
    for (const [index, file] of files.entries()) writeFileSync(join(cwd, file), lines[index])
    writeFileSync(join(cwd, "a.json"), lines.slice(0, RESULTS / 2).join(""))
    writeFileSync(join(cwd, "b.json"), lines.slice(RESULTS / 2).join(""))
    const shapes = { "pooled in two columns": ["a.json", "b.json"], "a column each": files }
    return Object.entries(shapes).flatMap(([shape, names]) =>
      ["table", "html"].map((format) => {
        const args = [join(root, "dist", "cli", "bin.js"), "compare", ...names, "--format", format]
        const start = performance.now()
        execFileSync(process.execPath, args, { cwd, maxBuffer: 2 ** 28 })
        const seconds = (performance.now() - start) / 1000
        const what = `compare 1,000 results, ${shape}, as ${format}`
        return { what, figure: `${seconds.toFixed(2)} s`, target: `under ${LIMIT_S} s`, met: seconds < LIMIT_S }
      }),
    )
  } finally {
    rmSync(cwd, { recursive: true })
  }
}
