import { describe, expect, test } from "vitest"
import { codes } from "../../../support/cli.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { bindStore, QUICK, workplace } from "../../../support/trial.mjs"

/** Replaces the bytes of the files that `pattern` names with zeros. */
const zero = (pattern) =>
  `for file in ${pattern}; do [ ! -f "$file" ] || { size=$(stat -c %s "$file"); : > "$file"; truncate -s "$size" "$file"; }; done`

describe.skipIf(missing("bind"))("data that a store zeroes fails the row of", () => {
  test("an upload that nothing downloads", async () => {
    const place = workplace()
    const commit = zero('"$BENCH_MOUNT"/archil-bench/transfer/large-*')
    const args = ["--only", "upload", "--size", "5MiB", "--runs", "1", "--rounds", "1", "--streams", "1"]
    const { code, result } = await place.run([
      "transfer",
      "--store",
      place.storeFile(bindStore("zeros", { commit })),
      ...args,
    ])
    expect([code, result.stores[0].measurements.upload.error?.code]).toEqual([1, "SHA_MISMATCH"])
  })

  test("fork", async () => {
    const place = workplace()
    const branch = `${bindStore().branch}; ${zero('"$BACKING/$BENCH_STORE/$BENCH_BRANCH"/archil-bench/seq.bin')}`
    const store = place.storeFile(bindStore("zeros", { branch }))
    const { code, result } = await place.run(["run", "--store", store, ...QUICK, "--only", "fork"])
    expect([code, result.stores[0].measurements.fork.error?.code]).toEqual([1, "SHA_MISMATCH"])
  })
})

describe.skipIf(missing("faultfs"))("a store that", () => {
  test("drops a marker fails visibility", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "write", match: "visible-", ignore: true }] })
    const args = ["run", "--store", `dir:${dir}`, ...QUICK, "--only", "visibility", "--timeout", "0.5"]
    const { code, result } = await workplace().run(args)
    expect([code, result.stores[0].measurements.visibility.status]).toEqual([1, "failed"])
  })

  test("drops writes behind the page cache fails transfer", async () => {
    const { dir } = await faultyStore({ keepCache: true, rules: [{ op: "write", match: ".part", ignore: true }] })
    const args = [
      "transfer",
      "--store",
      `dir:${dir}`,
      "--size",
      "1MiB",
      "--runs",
      "1",
      "--rounds",
      "1",
      "--streams",
      "1",
    ]
    const { code, result } = await workplace().run(args)
    const { measurements, extras } = result.stores[0]
    expect(code).toBe(1)
    expect(Object.values({ ...measurements, ...extras }).map(({ status }) => status)).toEqual(Array(4).fill("failed"))
  })
})

describe.skipIf(missing("faultfs") || missing("bind"))("a store that accepts O_DIRECT in its first mounts only", () => {
  /** Both kinds of mount show the same files. */
  async function directOnlyAtFirst(place, directMounts) {
    const { dir } = await faultyStore({ backing: place.backing, refuseDirect: "open" })
    const count = `echo >> ${place.home}/mounts; [ "$(wc -l < ${place.home}/mounts)" -le ${directMounts} ] || BACKING=${dir}`
    return ["--direct", "--store", place.storeFile(bindStore("fickle", { mount: `${count}; ${bindStore().mount}` }))]
  }

  test.each([
    ["read", 2],
    ["fork", 3],
  ])("gets a %s row of buffered samples alone", async (row, directMounts) => {
    const place = workplace()
    const { code, result } = await place.run([
      "run",
      ...(await directOnlyAtFirst(place, directMounts)),
      ...QUICK,
      "--only",
      row,
      "--rounds",
      "2",
    ])
    const measurement = result.stores[0].measurements[row]
    expect(code).toBe(0)
    expect(measurement).toMatchObject({ status: "ok", direct: false, n: 2 })
    expect(codes(measurement)).toContain("direct-unsupported")
    // The direct round is replaced by a third.
    expect(result.timings.mount).toHaveLength(directMounts + 2)
  })

  test("gets no load row that mixes the two", async () => {
    const place = workplace()
    const args = [
      "load",
      ...(await directOnlyAtFirst(place, 2)),
      "--sandboxes",
      "1,2",
      "--only",
      "write",
      "--size",
      "1MiB",
    ]
    const { code, result } = await place.run(args)
    expect(code).toBe(0)
    expect(result.stores[0].load.steps.map(({ rows }) => rows.write.status)).toEqual(["ok", "ok"])
    expect([result.stores[0].settings.direct, codes(result.stores[0])]).toEqual([
      false,
      expect.arrayContaining(["direct-unsupported"]),
    ])
    // Both steps are taken again.
    expect(result.timings.mount).toHaveLength(1 + 2 + 1 + 2)
  })
})
