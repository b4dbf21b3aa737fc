// What `explain --try` finds on sshfs 2 ms away. Each setting of the table of remedies has a case in which it must win.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { root } from "../scripts/steps.mjs"
import { delaySshd, mountSshfs, startSshd } from "../test/support/mounts/index.mjs"
import { sshOnPath } from "../test/support/programs.mjs"
import { COMMANDS, writeProject } from "./sample-project.mjs"
import { bin, cache, inFolder, json, withAll, withFixture } from "./tool.mjs"

const SSHFS = join(root, "examples", "stores", "sshfs.json")

const READ_SOURCES = `node -e 'for (const name of fs.readdirSync("lib", { recursive: true })) if (/[.]ts$/.test(name)) fs.promises.readFile("lib/" + name)'`

/** A cold case has the store file with its variants, and a warm one a plain folder of a mount. */
const CASES = [
  { command: "git status", cold: true, without: ["node_modules", ".venv"], wins: "setting:git-check-stat" },
  { command: "tsc", cold: true, without: [".venv"], wins: "local:node_modules" },
  { command: "git clone", without: ["node_modules", ".venv"], wins: "setting:git-parallel-checkout" },
  {
    command: "a Node script that reads lib",
    exec: READ_SOURCES,
    without: ["node_modules", ".venv"],
    wins: "setting:node-threads",
  },
  { command: "a Python import", without: ["node_modules"], wins: "setting:python-cache" },
]

function remedyText({ id, verdict, ratio, fill_s }) {
  const figures = [ratio && `${formatNumber(ratio)} ×`, fill_s && `filled in ${formatNumber(fill_s)} s`]
  return [`\`${id}\` ${verdict}`, ...figures.filter(Boolean)].join(", ")
}

function caseRow({ command, exec = COMMANDS[command], cold, without, wins }, { sshd, tools, remote, mount }) {
  return inFolder(cache, async (parent) => {
    const app = await writeProject(parent)
    for (const name of without) rmSync(join(app, name), { recursive: true })
    const env = { ...process.env, STORE_HOST: sshd.host, STORE_PATH: remote, PATH: sshOnPath(tools, sshd.sshConfig) }
    const flags = ["--workspace", app, "--exec", exec, "--try", "--budget=10m", "--json", "--quiet"]
    const candidate = cold ? [SSHFS, "--cold"] : [mount.dir]
    const { remedies } = (await json([process.execPath, bin, "explain", ...candidate, ...flags], { env })).explanation
    const isFaster = (id) => remedies.some((one) => one.id === id && one.verdict === "faster")
    return {
      what: `\`--try\` on ${command}, ${cold ? "cold" : "warm"}`,
      figure: remedies.map(remedyText).join("; "),
      target: `\`${wins}\`${cold ? ", and not `variant:long-cache`" : ""}`,
      met: isFaster(wins) && !isFaster("variant:long-cache"),
    }
  })
}

export function measure() {
  const disk = (use) => inFolder(cache, use)
  const starters = {
    ...{ tools: disk, remote: disk },
    near: (use) => withFixture(startSshd(), use),
    sshd: (use, { near }) => withFixture(delaySshd(near, 2), use),
    mount: (use) => withFixture(mountSshfs({ roundTripMs: 2 }), use),
  }
  return withAll(starters, async (started) => {
    const rows = []
    for (const one of CASES) rows.push(await caseRow(one, started))
    return rows
  })
}
