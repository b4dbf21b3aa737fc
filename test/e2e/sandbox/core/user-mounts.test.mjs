import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { beforeEach, expect, it } from "vitest"
import { missing } from "../../../support/mounts/index.mjs"
import { need } from "../../../support/need.mjs"
import { bindStore, workplace } from "../../../support/trial.mjs"
import { dataset, unmountUnder } from "../../../support/user-data.mjs"

beforeEach((context) => need(context, !missing("bind"), missing("bind")))

const MOUNTING = ["--prepare", "mkdir in && mount --bind $DATA in", "--exec", "ls in", "--runs=1", "--settle=0"]

function folder(place, name) {
  mkdirSync(join(place.home, name))
  return join(place.home, name)
}

it.each([
  ["choose on directories", (place) => ["choose", folder(place, "a"), folder(place, "b"), "--json", "--budget=40"]],
  ["run on the sandbox's disk", () => ["run", "--store", "disk"]],
  ["run on a store file", (place) => ["run", "--store", place.storeFile(bindStore("bound"))]],
  [
    "run on a store file with no delete command",
    (place) => ["run", "--store", place.storeFile({ name: "lent", mount: 'mount --bind "$BACKING" "$BENCH_MOUNT"' })],
  ],
])("%s leaves the user's mount alone until it is gone", async (_, command) => {
  const data = dataset()
  const place = workplace({ DATA: data.dir })
  const unmount = unmountUnder(place.home, /\/in$/)
  const { code, result, stderr } = await place.run([...command(place), ...MOUNTING])
  data.expectIntact()
  expect(code).toBe(1)
  const named = result.left_behind.filter(({ name }) => name.endsWith("/in"))
  expect(named[0]).toMatchObject({ kind: "mount", error: { code: "FOREIGN_MOUNT" } })
  for (const { name } of named) expect(readFileSync(join(name, "sub", "file"), "utf8")).toBe("precious")

  const refused = await place.run(["teardown"])
  expect(refused.code).toBe(1)
  for (const text of [stderr, refused.stderr]) {
    expect(text.match(/unmount .*|teardown\b.+|left behind.*|were created/gi)).toEqual([
      expect.stringMatching(/^Unmount \/.*\/in, and then run archil-bench teardown\.$/),
    ])
    for (const { name } of named) expect(text).toContain(name)
  }
  data.expectIntact()
  unmount()
  const teardown = await place.run(["teardown"])
  expect(teardown.code, teardown.stderr).toBe(0)
  place.expectNothingLeft()
  expect(readdirSync(place.home, { recursive: true }).filter((name) => /^[ab]\//.test(name))).toEqual([])
  data.expectIntact()
})
