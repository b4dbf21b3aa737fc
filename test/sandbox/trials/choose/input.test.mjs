import { writeFileSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, it } from "vitest"
import { time } from "../../../../lib/options/values.ts"
import { placeCandidates } from "../../../../lib/sandbox/trials/choose/candidates.ts"
import { otherRows, parseChooseSettings } from "../../../../lib/sandbox/trials/choose/settings.ts"
import { scratch } from "../../../support/folders.mjs"
import { forAll } from "../../../support/property.mjs"

const placed = (specs, options = {}) =>
  placeCandidates(specs, options).map(({ store, provider }) => [store.name, store.recipe.spec, provider.name])

it("names a candidate as typed, and splits only at a provider", () => {
  expect(placed(["/mnt/me@host", "/mnt/a@b@podman", "volume@vercel", "dir:/mnt/c"])).toEqual([
    ["/mnt/me@host", "dir:/mnt/me@host", "local"],
    ["/mnt/a@b@podman", "dir:/mnt/a@b", "podman"],
    ["volume@vercel", "volume", "vercel"],
    ["dir:/mnt/c", "dir:/mnt/c", "local"],
  ])
})

it("names a store file by its name, with the provider if it is on several", () => {
  const file = join(scratch(), "nfs.json")
  writeFileSync(file, JSON.stringify({ name: "nfs", mount: "true" }))
  expect(placed([file, "/mnt/a"])[0][0]).toBe("nfs")
  expect(placed([file, `${file}@podman`]).map(([name]) => name)).toEqual(["nfs@local", "nfs@podman"])
})

it("splits at a provider file, and not inside the name of a store file", () => {
  const [provider, store] = ["me@p1.json", "nfs@office.json"].map((name) => join(scratch(), name))
  writeFileSync(provider, JSON.stringify({ name: "p1", create: "true", exec: "sh", delete: "true" }))
  writeFileSync(store, JSON.stringify({ name: "nfs", mount: "true" }))
  expect(placed([`disk@${provider}`, `${store}@${provider}`, store]).map((one) => one.slice(1))).toEqual([
    ["disk", "p1"],
    [store, "p1"],
    [store, "local"],
  ])
  for (const folder of ["/a", "dir:/a", "/b@c"])
    expect(() => placed([`${folder}@${provider}`, store])).toThrow("p1 has no host for a dir: store")
})

it("gives each provider the options that it takes", () => {
  const [local, podman] = placeCandidates(["/mnt/a", "disk@podman"], { image: "node:22" })
  expect([local.provider.options.image, podman.provider.options.image]).toEqual([undefined, "node:22"])
})

it.each([
  [["/mnt/a"], {}, "two or more candidates"],
  [["/mnt/a", "/mnt/a"], {}, 'two stores are named "/mnt/a"'],
  [["/mnt/a", "volume@vercl"], {}, 'got "vercl"'],
  [["/mnt/a", "/mnt/b@absent.json"], {}, "the provider file absent.json cannot be read"],
  [["/mnt/a", "dir:/mnt/b@absent.json"], {}, "the provider file absent.json cannot be read"],
  [["/mnt/a", "/me@host/absent.json"], {}, "the store file /me@host/absent.json cannot be read"],
  [["/mnt/a", ""], {}, "a candidate is a directory or a store"],
  [["/mnt/a", "/mnt/b"], { image: "node" }, "a use for --image"],
])("refuses %j %j", (specs, options, message) => {
  expect(() => placeCandidates(specs, options)).toThrow(message)
})

it.each([
  [{}, "agent_task", []],
  [{ exec: "make" }, "exec", []],
  [{ exec: "make", by: "create" }, "create", [["exec"]]],
  [{ by: "rm_rf", only: "npm_ci,fork" }, "rm_rf", [["fork"]]],
  [{ only: "agent" }, "agent_task", [["agent_resume"], ["sqlite_commit"]]],
])("with %j, %s decides and %j follow", (options, by, others) => {
  const settings = parseChooseSettings(options)
  expect([settings.by, otherRows(settings)]).toEqual([by, others])
})

it("refuses a deciding row that the portable engine cannot measure", () => {
  expect(() => parseChooseSettings({ engine: "js" })).toThrow("--engine js cannot measure agent_task")
  expect(parseChooseSettings({ engine: "js", by: "create" }).by).toBe("create")
})

it("reads a budget in any unit", () => {
  const units = fc.constantFrom(["", 1], ["s", 1], ["m", 60], [" min", 60], ["H", 3600])
  forAll([fc.integer({ min: 1, max: 24 }), units], (amount, [unit, seconds]) => {
    expect(time.parse("--budget", `${amount}${unit}`)).toBe(amount * seconds)
  })
  for (const bad of ["", "m", "0", "-5", "5x", "1h30m", "25h"])
    expect(() => time.parse("--budget", bad)).toThrow("--budget")
})
