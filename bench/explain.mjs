// The tracer of `explain` beside a known delay, beside the time that a command loses on sshfs, and beside strace.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { mapValues } from "es-toolkit"
import { formatCount, formatNumber } from "../dist/result/units.js"
import { mountFaultFs, mountSshfs } from "../test/support/mounts/index.mjs"
import { COMMANDS, writeProject } from "./sample-project.mjs"
import { bin, cache, inFolder, interleave, json, median, output, seconds, withFixture } from "./tool.mjs"

const ROUNDS = 3
const LOCAL_ROUNDS = 9
const STRACE = ["strace", "-f", "--seccomp-bpf", "-T", "-y", "-e", "trace=%file,%desc"]

/** strace's classes also hold these, which do not reach a file system. */
const NO_FILE_CALL = /^(getcwd|dup|poll|ppoll|epoll_ctl|pselect6)\(|^fcntl\(.*F_(GETF[DL]|SETF[DL]|DUPFD)/

const percent = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.round(100 * Math.abs(ratio - 1))}%`

async function trace(script, cwd) {
  return (await json([process.execPath, bin, "explain", "--json", "--", "sh", "-c", script], { cwd })).explanation
}

/** 200 calls of one kind take 20 ms each, among 2,000 quick ones in another folder. */
function knownDelayRow([call, op, line]) {
  const rules = [{ op, match: "slow/f", delayMs: 20 }]
  return inFolder("/dev/shm", (backing) =>
    withFixture(mountFaultFs({ backing, rules }), async ({ dir }) => {
      for (const folder of ["slow", "quick"]) mkdirSync(join(backing, folder))
      for (let at = 1; at <= 200 && op === "unlink"; at++) writeFileSync(join(backing, "slow", `f${at}`), "")
      const script = `for i in $(seq 2000); do test -d quick; done; cd slow; ${line}`
      const { by_call, by_folder } = await trace(script, dir)
      const [first] = by_call
      const isFirst = first.call === call && by_folder[0].folder === "slow"
      return {
        what: `200 calls of \`${call}\`, delayed by 4 s in all`,
        figure: `\`${first.call}\` in \`${by_folder[0].folder}\` first: ${first.count} calls, ${formatNumber(first.seconds)} s`,
        target: "first, exact, within 10%",
        met: isFirst && first.count === 200 && Math.abs(first.seconds / 4 - 1) <= 0.1,
      }
    }),
  )
}

const KNOWN_DELAYS = [
  ["missing", "getattr", "for i in $(seq 200); do test -e f$i; done; true"],
  ["remove", "unlink", "rm $(seq -f f%g 200)"],
  ["sync", "fsync", "touch f; sync $(yes f | head -200)"],
]

/** Whether a line of strace names a file under `store`. A path with no folder before it is relative to a folder there. */
function isOnStore(line, store) {
  if (!/^\w+\(/.test(line) || NO_FILE_CALL.test(line)) return false
  const [, folder, path] = /^\w+\((?:[\w-]+(?:<(.*?)>)?(?=[,)])(?:, )?)?(?:"(.*?)")?/.exec(line)
  const isPath = path !== undefined && /^\w*at2?\(|^statx\(|^\w+\("/.test(line)
  const other = /^(?:mmap|dup2|dup3|copy_file_range)\(.*, \d+<(.*?)>/.exec(line)?.[1]
  const named = /^(mmap|dup2|dup3)/.test(line) ? [other] : [isPath ? resolve(folder ?? store, path) : folder, other]
  return named.some((one) => `${one}/`.startsWith(`${store}/`))
}

function straceCount(script, cwd, store) {
  return inFolder(cache, async (logs) => {
    await output([...STRACE, "-ff", "-o", join(logs, "log"), "sh", "-c", script], { cwd })
    const lines = readdirSync(logs).flatMap((name) => readFileSync(join(logs, name), "utf8").split("\n"))
    return lines.filter((line) => isOnStore(line, store)).length
  })
}

async function commandRows(name, script, { local, backing }) {
  const inFresh = (app, use) => {
    rmSync(join(app, "out"), { recursive: true, force: true })
    return use()
  }
  const near = (use) => () => inFresh(local, () => use(local))
  const far = (use) => () =>
    inFresh(join(backing, "app"), () =>
      withFixture(mountSshfs({ backing, roundTripMs: 2 }), ({ dir }) => use(join(dir, "app"), dir)),
    )
  const timed = (prefix) => (cwd) => seconds(() => output([...prefix, "sh", "-c", script], { cwd }))
  const traced = (cwd) => trace(script, cwd)
  const onDisk = { local: timed([]), localTraced: traced, localStrace: timed([...STRACE, "-o", "/dev/null"]) }
  const onStore = { far: timed([]), farTraced: traced, straced: (cwd, store) => straceCount(script, cwd, store) }
  const runs = {
    ...(await interleave(mapValues(onDisk, near), LOCAL_ROUNDS)),
    ...(await interleave(mapValues(onStore, far), ROUNDS)),
  }
  const [localS, farS, straceS] = [runs.local, runs.far, runs.localStrace].map(median)
  const of = (all, key) => median(all.map((one) => one[key]))
  const [storeS, faultS, wallS] = ["store_s", "page_faults_s", "wall_s"].map((key) => of(runs.farTraced, key))
  const [lostS, localTracedS] = [farS - localS, of(runs.localTraced, "wall_s")]
  const [ours, theirs] = [runs.farTraced.map(({ calls }) => calls), runs.straced].map((all) => [
    Math.min(...all),
    Math.max(...all),
  ])
  const range = (ends) => [...new Set(ends)].map(formatCount).join(" to ")
  const s = (value) => `${formatNumber(value)} s`
  return [
    {
      what: `${name}: \`store_s\``,
      figure: `${s(storeS)}, and ${s(faultS)} of page faults; it loses ${s(lostS)} (${percent(storeS / lostS)})`,
      target: "within 15%",
      met: Math.abs(storeS / lostS - 1) <= 0.15,
    },
    {
      what: `${name}: calls`,
      figure: `${range(ours)}; strace ${range(theirs)}`,
      target: "within 1%",
      met: ours[0] <= 1.01 * theirs[1] && theirs[0] <= 1.01 * ours[1],
    },
    {
      what: `${name}: traced on sshfs`,
      figure: `${s(wallS)}; untraced ${s(farS)} (${percent(wallS / farS)})`,
      target: "under +15%",
      met: wallS < 1.15 * farS,
    },
    {
      what: `${name}: traced on the disk`,
      figure: `${s(localTracedS)}; untraced ${s(localS)}, strace ${s(straceS)}`,
      target: "under strace",
      met: localTracedS < straceS,
    },
  ]
}

/** The tracer's peak memory, which the command reads as it ends. */
async function memoryRow(cwd) {
  const peakKib = async (calls) => {
    const tracer = "$(awk '/^TracerPid/ { print $2 }' /proc/self/status)"
    const script = `python3 -c 'import os\nfor i in range(${calls}): os.path.exists(f"{i}/a")'; grep VmHWM /proc/${tracer}/status > peak`
    await trace(script, cwd)
    return Number(/\d+/.exec(readFileSync(join(cwd, "peak"), "utf8"))[0])
  }
  const [few, many] = [await peakKib(10_000), await peakKib(10_000_000)]
  return {
    what: "The tracer's peak memory",
    figure: `${formatNumber(few / 1024)} MiB at 10,000 calls, ${formatNumber(many / 1024)} MiB at 10 million`,
    target: "within 5%",
    met: many <= 1.05 * few,
  }
}

export async function measure() {
  const rows = []
  for (const delay of KNOWN_DELAYS) rows.push(await knownDelayRow(delay))
  await inFolder(cache, (near) =>
    inFolder(cache, async (backing) => {
      const local = await writeProject(near)
      await writeProject(backing)
      for (const [name, script] of Object.entries(COMMANDS)) {
        rows.push(...(await commandRows(name, script, { local, backing })))
      }
    }),
  )
  return [...rows, await inFolder("/dev/shm", memoryRow)]
}
