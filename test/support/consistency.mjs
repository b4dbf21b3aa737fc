import { expect } from "vitest"

/** Each sandbox mounts a client of its own, which caches attributes and names for `seconds`. */
export function bindfsStore(seconds, options = "") {
  const caches = ["attr", "entry", "negative"].map((kind) => `${kind}_timeout=${seconds}`).join()
  return { name: "bindfs", shared: true, mount: `bindfs -o ${caches} ${options} "$BACKING" "$BENCH_MOUNT"` }
}

export function verdictsOf(results) {
  return Object.fromEntries(Object.entries(results).map(([id, { verdict }]) => [id, verdict]))
}

/** The trial's result for one store. `all` has every verdict by id, and `summary` is stderr on one line. */
export async function consistencyOf(place, store, flags = [], options) {
  const spec = typeof store === "string" ? store : place.storeFile(store)
  const { code, result, stderr } = await place.run(
    ["consistency", "--store", spec, "--look-again=0", ...flags],
    options,
  )
  expect(code, stderr).toBe(0)
  place.expectNothingLeft()
  const { consistency } = result.stores[0]
  const all = verdictsOf({ ...consistency.changes, ...consistency.checks })
  expect(Object.keys(all)).toHaveLength(14)
  return { ...consistency, all, summary: stderr.replace(/\s+/g, " ") }
}
