import { readdirSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { startCli } from "../../../support/cli.mjs"
import { faultyStore, forTest } from "../../../support/mounts/for-test.mjs"
import { missing, mountRclone } from "../../../support/mounts/index.mjs"

test.skipIf(missing("rclone"))("no file of the probe is uploaded after its clean-up", async () => {
  const { dir, backing } = await forTest(mountRclone({ cacheMode: "full", writeBack: "2s" }))
  expect((await startCli([dir, "probe"]).finished).code).toBe(0)
  await sleep(4000)
  expect(readdirSync(backing, { recursive: true })).toEqual([])
})

test.skipIf(missing("faultfs"))("a file that is lost in only one rename of a folder is a finding", async () => {
  const { dir } = await faultyStore({ rules: [{ op: "open", match: "/rename_dir-b/file", errno: "EIO" }] })
  const { code, result } = await startCli([dir, "probe"]).finished
  expect(code).toBe(0)
  expect(result.capabilities.rename_dir).toMatchObject({ works: false, detail: expect.stringContaining("EIO") })
})
