import { createFixture } from "./fixture.mjs"

export function mountRamfs() {
  return createFixture("ramfs", async (fixture) => ({ dir: await fixture.mount(["-t", "ramfs", "ramfs"]) }))
}
