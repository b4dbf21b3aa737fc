import { resolve } from "node:path"
import { createFixture } from "./fixture.mjs"

/** Neither kill() nor stop() waits for write-back, so what is only in the cache never reaches `backing`. */
export function mountRclone({ cacheMode = "off", writeBack = "5s", backing } = {}) {
  return createFixture("rclone", async (fixture) => {
    backing ??= await fixture.folder("backing")
    const options = [
      "--config",
      "/dev/null",
      "--cache-dir",
      await fixture.folder("cache"),
      "--vfs-cache-mode",
      cacheMode,
      `--vfs-write-back=${writeBack}`,
    ]
    const { dir, kill } = await fixture.mountFuse((point) => ["rclone", "mount", resolve(backing), point, ...options])
    return { dir, backing, kill }
  })
}
