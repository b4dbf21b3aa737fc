// Whether the agent rows rank stores as real commands do, on a tree that has nothing to do with the generated one.
import { formatCount, formatNumber } from "../dist/result/units.js"
import { mountRclone, mountS3fs, mountSshfs } from "../test/support/mounts/index.mjs"
import { makeRepository, realPass } from "./real-git.mjs"
import { cache, inFolder, median, tool, withFixture } from "./tool.mjs"

/** Each row, and the real command that it stands for. */
const PAIRS = { git_status: "git status", git_checkout: "git checkout", tree_read: "rg" }
const CLEAR_GAP = 1.5
const RUNS = 3

const STORES = {
  ext4: (use) => inFolder(cache, use),
  sshfs: (use) => withFixture(mountSshfs(), ({ dir }) => use(dir)),
  rclone: (use) => withFixture(mountRclone({ cacheMode: "full" }), ({ dir }) => use(dir)),
  s3fs: (use) => withFixture(mountS3fs(), ({ dir }) => use(dir)),
}

/** `{ row: { real, ours } }`, each the median of RUNS passes that take turns. */
async function measureStore(dir, origin, files) {
  const passes = []
  while (passes.length < RUNS) {
    const real = await realPass(dir, origin, files)
    const { measurements } = await tool([dir, "--only", Object.keys(PAIRS).join(), "--runs", 1]).catch((error) => {
      const result = JSON.parse(error.stdout)
      return Object.values(result.measurements).every(({ status }) => status === "ok") ? result : Promise.reject(error)
    })
    passes.push({ real, measurements })
  }
  const medians = (row) => ({
    real: median(passes.map(({ real }) => real[row])),
    ours: median(passes.map(({ measurements }) => measurements[row].median)),
  })
  return Object.fromEntries(Object.keys(PAIRS).map((row) => [row, medians(row)]))
}

export function measure() {
  return inFolder(cache, async (origin) => {
    const files = await makeRepository(origin)
    const stores = []
    for (const [name, on] of Object.entries(STORES))
      stores.push([name, await on((dir) => measureStore(dir, origin, files))])
    return Object.entries(PAIRS).map(([row, command]) => {
      const times = stores.map(([name, rows]) => ({ name, ...rows[row] }))
      const clear = times.flatMap((fast) =>
        times.filter((slow) => slow.real > CLEAR_GAP * fast.real).map((slow) => [fast, slow]),
      )
      const agreeing = clear.filter(([fast, slow]) => fast.ours < slow.ours)
      const figures = times.map(({ name, real, ours }) => `${name} ${formatNumber(ours)} / ${formatNumber(real)}`)
      return {
        what: `${row} / \`${command}\` on ${formatCount(files.length)} real files, in s`,
        figure: `${figures.join(", ")}; ${agreeing.length} of ${clear.length} pairs agree`,
        target: "the same order where the command differs by over 1.5 ×",
        met: agreeing.length === clear.length,
      }
    })
  })
}
