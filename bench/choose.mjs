// How long `choose` takes to reach an answer: on a known gap, and on real stores that are milliseconds away.
import { join } from "node:path"
import { formatNumber } from "../dist/result/units.js"
import { root } from "../scripts/steps.mjs"
import { delayS3, delaySshd, mountFaultFs, mountSshfs, startSeaweed, startSshd } from "../test/support/mounts/index.mjs"
import { sshOnPath } from "../test/support/programs.mjs"
import { bin, cache, inFolder, output, seconds, withAll, withFixture } from "./tool.mjs"

const GAP = 1.5

const folder = (parent) => (use) => inFolder(parent, use)
const paced = (fsyncDelayMs) => (use) =>
  inFolder("/dev/shm", (backing) => withFixture(mountFaultFs({ backing, fsyncDelayMs }), ({ dir }) => use(dir)))
const sshfs = (roundTripMs) => (use) => withFixture(mountSshfs({ roundTripMs }), ({ dir }) => use(dir))

/** Without `expected`, a leader and a figure or bound for each rival meet the target. `candidates` maps the name to show to the argument. */
async function row(what, candidates, { flags = [], env, expected, limitS }) {
  let printed
  const wall = await seconds(async () => {
    const argv = [process.execPath, bin, "choose", ...Object.values(candidates), ...flags, "--json", "-q"]
    printed = await output(argv, { env: { ...process.env, ...env } })
  })
  const nameOf = (_, value) => Object.keys(candidates).find((name) => candidates[name] === value) ?? value
  const { decision, settings } = JSON.parse(printed, nameOf)
  const rivals = decision.rivals.map(
    ({ name, ratio, at_least }) => `${name} ${at_least ? "over " : ""}${formatNumber(ratio ?? Number.NaN)} ×`,
  )
  const excluded = [...decision.ruled_out, ...decision.unmeasured].map(({ name, reason }) => `${name} ${reason}`)
  const outcome = decision.winner ?? `${decision.verdict}, led by ${decision.leader},`
  const size = decision.by === "agent_task" ? ` of ${settings.files} files` : ""
  const isKnown = decision.leader !== null && excluded.length === 0 && decision.rivals.every(({ ratio }) => ratio)
  return {
    what,
    figure: `${outcome} after ${decision.rounds} rounds${size} and ${formatNumber(wall)} s; ${[...rivals, ...excluded].join(", ")}`,
    target: `${expected ?? "a leader, and a figure or bound for each,"} within ${limitS} s`,
    met: (expected ? decision.winner === expected : isKnown) && wall <= limitS,
  }
}

/** The example store files, against servers that are 2 ms away. The README's picture is of the result that this saves. */
function realStores({ sshd, s3, tools, remote }) {
  const example = (name) => [name, join(root, "examples", "stores", `${name}.json`)]
  const candidates = { ext4: "loop:ext4", ...Object.fromEntries(["sshfs", "rclone", "s3fs"].map(example)) }
  const env = {
    ...{ STORE_HOST: sshd.host, STORE_PATH: remote, PATH: sshOnPath(tools, sshd.sshConfig) },
    ...{ STORE_REMOTE: `:s3,provider=Other,env_auth=true,endpoint="${s3.endpoint}":${s3.bucket}` },
    ...{ RCLONE_CONFIG: "/dev/null", AWS_CA_BUNDLE: undefined },
    ...{ STORE_BUCKET: s3.bucket, STORE_URL: s3.endpoint },
    ...{ AWS_ACCESS_KEY_ID: s3.accessKey, AWS_SECRET_ACCESS_KEY: s3.secretKey },
  }
  const flags = ["--out", join(cache, "choose.json")]
  return row("`choose` on ext4, and three stores at 2 ms", candidates, { flags, env, expected: "ext4", limitS: 120 })
}

export async function measure() {
  const disk = folder(cache)
  const servers = {
    nearSshd: (use) => withFixture(startSshd(), use),
    nearS3: (use) => withFixture(startSeaweed(), use),
    sshd: (use, { nearSshd }) => withFixture(delaySshd(nearSshd, 2), use),
    s3: (use, { nearS3 }) => withFixture(delayS3(nearS3, 2), use),
  }
  return [
    await withAll({ slow: paced(6 * GAP), fast: paced(6) }, (dirs) =>
      row("`choose --by create`, fsync of 9 and 6 ms", dirs, { flags: ["--by=create"], expected: "fast", limitS: 60 }),
    ),
    await withAll({ "5 ms": sshfs(5), "2 ms": sshfs(2) }, (dirs) =>
      row("`choose` on sshfs at 5 and 2 ms", dirs, { expected: "2 ms", limitS: 150 }),
    ),
    await withAll({ ...servers, tools: disk, remote: disk }, realStores),
    await withAll({ "20 ms": sshfs(20), "10 ms": sshfs(10) }, (dirs) =>
      row("`choose` on sshfs at 20 and 10 ms", dirs, { limitS: 300 }),
    ),
  ]
}
