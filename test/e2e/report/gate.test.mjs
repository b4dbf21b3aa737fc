import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { missing } from "../../support/mounts/index.mjs"
import { bindStore, workplace } from "../../support/trial.mjs"

test.skipIf(missing("bind")).for([
  ["durability", ["durability", "--records=5"]],
  ["probe", ["run", "--probe", "--only=create", "--creates=1"]],
  ["persistence", ["persistence", "--look-again=0"]],
])("%s fails the gate once its store cannot be mounted", async ([trial, args]) => {
  const place = workplace()
  const files = []
  for (const changes of [{}, { mount: "exit 3" }]) {
    const { stdout } = await place.run([...args, "--store", place.storeFile(bindStore("x", changes))])
    files.push(join(place.home, `${files.length}.json`))
    writeFileSync(files.at(-1), stdout)
  }
  const { code, stderr } = await place.run(["compare", ...files, "--fail-on-regression=20"])
  expect([code, stderr]).toEqual([1, expect.stringMatching(`regression: ${trial} on .* it worked and now fails`)])
})
