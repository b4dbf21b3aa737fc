import { readdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { startCli } from "../../../support/cli.mjs"
import { forTest } from "../../../support/mounts/for-test.mjs"
import { missing, mountRclone } from "../../../support/mounts/index.mjs"

test.skipIf(missing("rclone"))("no file of the probe is uploaded after its clean-up", async () => {
  const { dir, backing } = await forTest(mountRclone({ cacheMode: "full", writeBack: "2s" }))
  expect((await startCli([dir, "probe"]).finished).code).toBe(0)
  await sleep(4000)
  expect(readdirSync(backing, { recursive: true })).toEqual([])
})
