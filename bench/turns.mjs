// What `choose` spends around its turns: the time between two runs, and the memory of candidates that wait.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { bin, cache, inFolder, median, output } from "./tool.mjs"

function candidates(home, count) {
  return Array.from({ length: count }, (_, at) => mkdirSync(join(home, `s${at}`), { recursive: true }))
}

/** From the start of one run of a command that does almost nothing to the start of the next. */
async function betweenRuns(home) {
  const log = join(home, "log")
  const flags = ["--exec", `date +%s%N >> ${log}`, "--margin=100000", "-q"]
  await output([process.execPath, bin, "choose", ...candidates(home, 2), ...flags])
  const startsMs = readFileSync(log, "utf8")
    .trim()
    .split("\n")
    .map((ns) => Number(ns) / 1e6)
  const ms = median(startsMs.slice(1).map((start, at) => start - startsMs[at]))
  const figure = `${formatNumber(ms)} ms, the median of ${startsMs.length - 1}`
  return { what: "`choose --exec`, from one run to the next", figure, target: "under 100 ms", met: ms < 100 }
}

/** The resident memory of the processes that have `variable` in their environment. */
function residentMb(variable) {
  const mb = (pid) => {
    try {
      if (!readFileSync(`/proc/${pid}/environ`, "latin1").includes(variable)) return 0
      return Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024
    } catch {
      return 0
    }
  }
  return readdirSync("/proc").reduce((sum, pid) => sum + (/^\d+$/.test(pid) ? mb(pid) : 0), 0)
}

async function memory(home) {
  const args = [bin, "choose", ...candidates(home, 20), "--exec=true", "--margin=100000", "-q"]
  const child = spawn(process.execPath, args, { env: { ...process.env, BENCH_HOME: home }, stdio: "ignore" })
  const samples = []
  const timer = setInterval(() => samples.push(residentMb(`BENCH_HOME=${home}`)), 250)
  const [code] = await once(child, "exit").finally(() => clearInterval(timer))
  if (code !== 0) throw new Error(`choose exited with ${code}`)
  const figure = `${formatNumber(Math.max(...samples))} MB at most, and ${formatNumber(median(samples))} MB as a median`
  return { what: "`choose` on 20 directories, the memory of all its processes", figure }
}

export async function measure() {
  return [await inFolder(cache, betweenRuns), await inFolder(cache, memory)]
}
