import { createFixture } from "./fixture.mjs"

/** `source` stays the caller's: stop() leaves it and its files alone. */
export function mountBind(source) {
  return createFixture("bind", async (fixture) => ({ dir: await fixture.mount(["--bind", source]) }))
}
