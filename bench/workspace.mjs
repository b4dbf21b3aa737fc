// On sshfs 2 ms away: the copy of a workspace beside `cp` and `rsync`, and the cold rows beside a plain shell script.
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { contentOf, sourceFiles } from "../dist/directory/workloads/repository/source.js"
import { openSession } from "../dist/index.js"
import { formatNumber } from "../dist/result/units.js"
import { root } from "../scripts/steps.mjs"
import { delaySshd, mountSshfs, startSshd } from "../test/support/mounts/index.mjs"
import { sshOnPath } from "../test/support/programs.mjs"
import { cache, inFolder, interleave, median, output, seconds, tool, withAll, withFixture } from "./tool.mjs"

const FILES = 1000
const ROUNDS = 3
const SEARCH = "grep -r qzxjkvqzxjkv . || test $? = 1"

/** Prints the seconds of the mount and of the command. */
const BY_HAND = `set -e; now() { date +%s.%N; }
a=$(now); sshfs "$STORE_HOST:$STORE_PATH" "$1"; cd "$1/by-hand"; b=$(now); (eval "$2") >/dev/null; c=$(now)
cd /; fusermount3 -u "$1"; echo "$a $b $c"`

function writeProject(path, nameOf) {
  for (const file of sourceFiles(FILES)) {
    mkdirSync(dirname(join(path, nameOf(file))), { recursive: true })
    writeFileSync(join(path, nameOf(file)), contentOf(file, "main"))
  }
}

/** From the start of the copy to the start of its check, and to the end of that. */
async function copyTimes(dir, workspace) {
  const began = new Map()
  const onProgress = ({ phase }) => began.has(phase) || began.set(phase, performance.now() / 1000)
  const session = await openSession(dir)
  const { status } = await session.measure("exec", { workspace, exec: "true", runs: 1, onProgress })
  await session.close()
  if (status !== "ok") throw new Error(`The copy was ${status}`)
  const since = (phase) => began.get(phase) - began.get("copying the workspace")
  return { copy: since("checking the copy"), checked: since("running the command") }
}

async function copyRow(what, workspace, dir) {
  let count = 0
  const other =
    (...argv) =>
    () =>
      seconds(() => output([...argv, `${workspace}/`, join(dir, `copy-${count++}`)]))
  const times = await interleave(
    { ours: () => copyTimes(dir, workspace), cp: other("cp", "-r"), rsync: other("rsync", "-a") },
    ROUNDS,
  )
  const [copy, checked] = ["copy", "checked"].map((key) => median(times.ours.map((one) => one[key])))
  const others = `\`cp -r\` ${formatNumber(median(times.cp))} s, \`rsync -a\` ${formatNumber(median(times.rsync))} s`
  return {
    what,
    figure: `${formatNumber(copy)} s, ${formatNumber(checked)} s with its check; ${others}`,
    target: "under 3 s",
    met: copy < 3,
  }
}

async function coldRows({ sshd, tools, remote, point, project }) {
  const env = { ...process.env, STORE_HOST: sshd.host, STORE_PATH: remote, PATH: sshOnPath(tools, sshd.sshConfig) }
  await output(["cp", "-a", project, join(remote, "by-hand")])
  const byHand = async (command) => {
    const [a, b, c] = (await output(["sh", "-c", BY_HAND, "sh", point, command], { env })).split(" ").map(Number)
    return { exec: c - b, attach: c - a }
  }
  const row = async (what, id, command, flags) => {
    const args = ["run", "--store", join(root, "examples", "stores", "sshfs.json"), "--runs=1", "--rounds=1", ...flags]
    const ours = async () => (await tool(args, { env })).stores[0].measurements[id].median
    const times = await interleave({ ours, script: async () => (await byHand(command))[id] }, ROUNDS)
    const [measured, truth] = [median(times.ours), median(times.script)]
    const figure = `${formatNumber(measured)} s; the script ${formatNumber(truth)} s`
    return { what, figure, target: "within 10%", met: Math.abs(measured / truth - 1) <= 0.1 }
  }
  const search = await row("A cold `--exec` of `grep -r`", "exec", SEARCH, [
    "--workspace",
    project,
    "--exec",
    SEARCH,
    "--cold",
  ])
  const commit =
    "git init -q --template= && git add -A && git -c user.name=a -c user.email=a@a.invalid commit -qm a && git gc -q"
  await output(["sh", "-c", commit], { cwd: join(remote, "by-hand") })
  return [
    search,
    await row("`attach`", "attach", "git --no-optional-locks status --porcelain", [
      "--only=attach",
      `--files=${FILES}`,
    ]),
  ]
}

export function measure() {
  const disk = (use) => inFolder(cache, use)
  const starters = {
    ...{ project: disk, flat: disk, tools: disk, remote: disk, point: disk },
    near: (use) => withFixture(startSshd(), use),
    sshd: (use, { near }) => withFixture(delaySshd(near, 2), use),
  }
  return withAll(starters, async (started) => {
    writeProject(started.project, ({ path }) => path)
    writeProject(started.flat, ({ index }) => `f${index}`)
    const copies = await withFixture(mountSshfs({ roundTripMs: 2 }), async ({ dir }) => [
      await copyRow("Copying a source tree of 1,000 files", started.project, dir),
      await copyRow("Copying 1,000 files of one folder", started.flat, dir),
    ])
    return [...copies, ...(await coldRows(started))]
  })
}
