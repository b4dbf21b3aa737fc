import { createFixture } from "./fixture.mjs"

/** `size` is bytes, or a string such as "8m". */
export function mountTmpfs({ size, inodes, readOnly = false, noexec = false } = {}) {
  const options = [
    "mode=755",
    size && `size=${size}`,
    inodes && `nr_inodes=${inodes}`,
    readOnly && "ro",
    noexec && "noexec",
  ]
  return createFixture("tmpfs", async (fixture) => ({
    dir: await fixture.mount(["-t", "tmpfs", "-o", options.filter(Boolean).join(","), "tmpfs"]),
  }))
}
