// Whether the smallest task of `choose` ranks distant stores as the largest does, and as real git does.
import { sortBy } from "es-toolkit"
import { formatNumber } from "../dist/result/units.js"
import { delayS3, mountRclone, mountS3fs, mountSshfs, startSeaweed } from "../test/support/mounts/index.mjs"
import { makeRepository, realPass } from "./real-git.mjs"
import { cache, inFolder, seconds, tool, withFixture } from "./tool.mjs"

const STORES = {
  "sshfs at 2 ms": (use) => withFixture(mountSshfs({ roundTripMs: 2 }), use),
  // rclone answers rmdir with EIO if an upload runs during the delete, so none may start.
  "rclone with its cache": (use) => withFixture(mountRclone({ cacheMode: "full", writeBack: "1h" }), use),
  "s3fs at 2 ms": (use) =>
    withFixture(startSeaweed(), (near) =>
      withFixture(delayS3(near, 2), (server) => withFixture(mountS3fs({ server }), use)),
    ),
}

async function task(dir, files) {
  const { measurements } = await tool([dir, "--only=agent_task", "--runs=1", "--files", files])
  return measurements.agent_task.median
}

export function measure() {
  return inFolder(cache, async (origin) => {
    const files = await makeRepository(origin)
    const ways = {
      "Real git": (dir) => seconds(() => realPass(dir, origin, files)),
      "`agent_task` of 2,000 files": (dir) => task(dir, 2000),
      "`agent_task` of 100 files": (dir) => task(dir, 100),
    }
    const times = []
    for (const [store, on] of Object.entries(STORES)) {
      for (const [way, time] of Object.entries(ways)) times.push({ store, way, took: await on(({ dir }) => time(dir)) })
    }
    const ranked = (way) =>
      sortBy(
        times.filter((one) => one.way === way),
        ["took"],
      )
    const order = (way) =>
      ranked(way)
        .map(({ store }) => store)
        .join()
    return Object.keys(ways).map((way, at) => ({
      what: `${way}, in s`,
      figure: ranked(way)
        .map(({ store, took }) => `${store} ${formatNumber(took)}`)
        .join(", "),
      ...(at > 0 && { target: "the order of real git", met: order(way) === order("Real git") }),
    }))
  })
}
