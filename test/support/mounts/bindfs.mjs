import { resolve } from "node:path"
import { createFixture } from "./fixture.mjs"

/** `negativeTimeout` is the seconds for which a missing name is remembered. `flags` are more of bindfs's own. */
export function mountBindfs({ backing, negativeTimeout = 0, flags = [] } = {}) {
  return createFixture("bindfs", async (fixture) => {
    backing ??= await fixture.folder("backing")
    const options = ["-f", ...flags, "-o", `negative_timeout=${negativeTimeout}`]
    const { dir, kill } = await fixture.mountFuse((point) => ["bindfs", ...options, resolve(backing), point])
    return { dir, backing, kill }
  })
}
