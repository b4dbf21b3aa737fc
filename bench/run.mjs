// `npm run bench -- [suite...] [--reference bench.mjs] [--rounds N]` measures the tool itself, and prints Markdown.
import { cpus, release } from "node:os"
import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { installAndBuild } from "../scripts/steps.mjs"

/** Each suite's file, and the fixture or program that it cannot do without. */
const SUITES = {
  speed: [],
  ext4: ["ext4"],
  io: [],
  paced: ["faultfs"],
  session: [],
  tree: [],
  ranking: ["sshfs", "rclone", "s3fs"],
  choose: ["faultfs", "sshfs", "rclone", "s3fs"],
  size: ["sshfs", "rclone", "s3fs"],
  turns: [],
  workspace: ["sshfs"],
  explain: ["faultfs", "sshfs"],
  remedies: ["sshfs"],
  footprint: [],
  startup: [],
  accuracy: ["faultfs"],
  visibility: ["bindfs"],
  jobs: ["faultfs"],
  load: ["faultfs"],
  kubernetes: ["kubernetes"],
  controller: [],
  transfer: ["sshd"],
  compare: [],
  gate: ["sshfs"],
}

const VERDICTS = new Map([
  [true, "met"],
  [false, "missed"],
  [null, "not resolved"],
  [undefined, ""],
])

const options = { reference: { type: "string" }, rounds: { type: "string", default: "20" } }
const { values, positionals } = parseArgs({ options, allowPositionals: true })
const rounds = Number(values.rounds)
if (positionals.some((name) => !Object.hasOwn(SUITES, name)) || !Number.isInteger(rounds) || rounds < 1) {
  console.error(`usage: npm run bench -- [${Object.keys(SUITES).join(" ")}] [--reference FILE] [--rounds N]`)
  process.exit(2)
}
const reference = values.reference && resolve(process.env.INIT_CWD ?? ".", values.reference)

installAndBuild()
const { missing } = await import("../test/support/mounts/index.mjs")

console.log(`${cpus().length} × ${cpus()[0].model}, kernel ${release()}, Node ${process.version}\n`)
console.log("| What | Figure | Target | Verdict |\n|---|---|---|---|")
for (const name of positionals.length > 0 ? positionals : Object.keys(SUITES)) {
  const reason = SUITES[name].map(missing).find(Boolean)
  const suite = reason ? null : await import(`./${name}.mjs`)
  const rows = await suite?.measure({ reference, rounds }).catch((error) => {
    process.exitCode = 1
    const absent = error.code === "ENOENT" && error.path
    return [{ what: name, figure: `failed: ${absent ? `install ${error.path}` : error.message.replace(/\s+/g, " ")}` }]
  })
  for (const { what, figure, target = "", met } of rows ?? [{ what: name, figure: `skipped: ${reason}` }]) {
    console.log(`| ${what} | ${figure} | ${target} | ${VERDICTS.get(met)} |`)
  }
}
