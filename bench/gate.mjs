// Runs the manual's nightly check on a busy machine: against an unchanged sshfs mount, and one with twice the round trip.
import { spawn } from "node:child_process"
import { readFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { root } from "../scripts/steps.mjs"
import { mountSshfs } from "../test/support/mounts/index.mjs"
import { bin, cache, inFolder, output, withFixture } from "./tool.mjs"

const ROUND_TRIP_MS = 2
const BUSY_LOOPS = availableParallelism()

const RECIPE = /^## A nightly check.*?```sh\n(.*?)```/ms.exec(readFileSync(join(root, "docs", "compare.md"), "utf8"))[1]

/** Returns the recipe's exit code, and the median of its last try. Its pauses are cut to a thirtieth. */
async function night(cwd, mount) {
  const script = `archil-bench() { "$NODE" "$BIN" "$@"; }\nsleep() { command sleep $(($1 / 30)); }\n${RECIPE.replaceAll("/mnt/ws", '"$MOUNT"')}`
  const env = { ...process.env, NODE: process.execPath, BIN: bin, MOUNT: mount.dir }
  const code = await output(["bash", "-c", script], { cwd, env }).then(
    () => 0,
    (error) => (/^regression: .* ms, /m.test(error.stderr) ? error.code : Promise.reject(error)),
  )
  const { measurements } = JSON.parse(readFileSync(join(cwd, "tonight.json"), "utf8"))
  return { code, ms: measurements.create.median }
}

async function whileBusy(work) {
  const loops = Array.from({ length: BUSY_LOOPS }, () =>
    spawn("setpriv", ["--pdeathsig", "KILL", "sh", "-c", "while :; do :; done"], { stdio: "ignore" }),
  )
  try {
    return await work()
  } finally {
    for (const loop of loops) loop.kill()
  }
}

function row(what, nights, wanted) {
  const medians = nights.map(({ ms }) => ms)
  const range = [Math.min(...medians), Math.max(...medians)].map(formatNumber).join(" to ")
  const count = nights.filter(({ code }) => code === wanted).length
  return {
    what: `The nightly check, ${what}`,
    figure: `exit ${wanted} on ${count} of ${nights.length} nights; a create took ${range} ms`,
    target: "every night",
    met: count === nights.length,
  }
}

/** The first baseline is taken before the busy loops start, so their cost counts against the unchanged mount. */
async function compareNights(cwd, near, far, rounds) {
  const first = await night(cwd, near)
  const [unchanged, doubled] = [[], []]
  await whileBusy(async () => {
    for (let round = 0; round < rounds; round++) {
      unchanged.push(await night(cwd, near))
      doubled.push(await night(cwd, far))
    }
  })
  const { measurements } = JSON.parse(readFileSync(join(cwd, "baseline.json"), "utf8"))
  const [from, to] = [first.ms, measurements.create.median].map(formatNumber)
  return [
    { what: "The nightly check's baseline", figure: `${from} ms at first, and ${to} ms at the end` },
    row("unchanged mount", unchanged, 0),
    row("doubled round trip", doubled, 1),
  ]
}

export function measure({ rounds }) {
  const withMount = (roundTripMs, use) =>
    inFolder("/dev/shm", (backing) => withFixture(mountSshfs({ backing, roundTripMs }), use))
  return withMount(ROUND_TRIP_MS, (near) =>
    withMount(2 * ROUND_TRIP_MS, (far) => inFolder(cache, (cwd) => compareNights(cwd, near, far, rounds))),
  )
}
