import { resolve } from "node:path"
import { createFixture } from "./fixture.mjs"

/** `negativeTimeout` is the seconds for which a missing name is remembered. */
export function mountBindfs({ backing, negativeTimeout = 0 } = {}) {
  return createFixture("bindfs", async (fixture) => {
    backing ??= await fixture.folder("backing")
    const options = ["-f", "-o", `negative_timeout=${negativeTimeout}`]
    const { dir, kill } = await fixture.mountFuse((point) => ["bindfs", ...options, resolve(backing), point])
    return { dir, backing, kill }
  })
}
