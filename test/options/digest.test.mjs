import { chmodSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { parseSettings } from "../../lib/directory/runner/modes.ts"
import { digestOf } from "../../lib/options/digest.ts"
import { savedSettings } from "../../lib/options/settings.ts"
import { compare, render } from "../../lib/report.ts"
import { scratch } from "../support/folders.mjs"
import { around, directory, inputs, saved } from "../support/results.mjs"

function useState(folder = scratch()) {
  vi.stubEnv("XDG_STATE_HOME", folder)
  onTestFinished(() => vi.unstubAllEnvs())
  return join(folder, "archil-bench")
}

/** No folder can be made below a file, also by root. */
function useUnwritableState() {
  const file = join(scratch(), "file")
  writeFileSync(file, "")
  useState(file)
}

test("the key is made once, is private, and is all that decides a digest", () => {
  const key = join(useState(), "digest-key")
  const first = digestOf("1234")
  expect([statSync(key).mode & 0o777, readdirSync(join(key, ".."))]).toEqual([0o600, ["digest-key"]])
  chmodSync(key, 0o644)
  expect([digestOf("1234"), statSync(key).mode & 0o777]).toEqual([first, 0o600])
  useState()
  expect(digestOf("1234").split(":")[1]).not.toBe(first.split(":")[1])
})

test("an empty key, which anyone could guess, is not used", () => {
  const key = join(useState(), "digest-key")
  digestOf("")
  writeFileSync(key, "")
  expect(digestOf("1234")).toMatch(/^unsaved-/)
})

test("a command that hides nothing has no digest, and makes no key", () => {
  const state = scratch()
  useState(state)
  expect(savedSettings(parseSettings("write", { exec: "bench --keys 1000" }))).not.toHaveProperty("exec_digest")
  expect(readdirSync(state)).toEqual([])
})

const result = (options, seconds = 1) =>
  directory(
    { exec: around(seconds, 5) },
    { settings: savedSettings(parseSettings("write", { exec: "x", ...options })) },
  )

describe.each(["exec", "prepare"])("--%s with a hidden value", (flag) => {
  const hiding = (value, seconds) => result({ [flag]: `bench --key ${value}` }, seconds)

  function expectNotRanked(first, second, why) {
    const comparison = compare(inputs(first, second))
    expect(comparison.rows[0]).toMatchObject({ winner: null, conclusion: expect.stringContaining(why) })
    expect(render(comparison).replace(/\s+/g, " ")).toContain(why)
    expect(compare(inputs([first, second])).columns).toHaveLength(2)
  }

  test("is ranked and pooled with the same command", () => {
    useState()
    expect(JSON.stringify(hiding("hunter2"))).not.toContain("hunter2")
    expect(compare(inputs(hiding("a"), hiding("a", 2))).rows[0].winner).toBe(0)
    expect(compare(inputs([hiding("a"), hiding("a", 2)])).columns).toHaveLength(1)
  })

  test("is not ranked against another value", () => {
    useState()
    expectNotRanked(hiding("a"), hiding("b", 2), `the hidden values in --${flag} differ`)
  })

  test("is not ranked against a result of another key, or of none", () => {
    useState()
    const first = hiding("a")
    useState()
    expectNotRanked(first, hiding("a", 2), "different digest keys")
    useUnwritableState()
    expectNotRanked(first, hiding("a", 2), "could not keep a digest key")
  })
})

test("saved results that have no digest open, and are not ranked", () => {
  const comparison = compare(inputs(saved("exec-hidden-1000"), saved("exec-hidden-1000000")))
  expect(comparison.rows[0].cells[1]).toMatchObject({
    status: "ok",
    against_first: { verdict: "not comparable", reason: expect.stringContaining("no digest") },
  })
})

test("runs are pooled only if their commit commands hide the same value", () => {
  useState()
  const committing = (value) =>
    directory({ write: [1] }, { settings: savedSettings(parseSettings("write", { commit: `flush --key ${value}` })) })
  const columns = (...values) => compare(inputs(values.map(committing))).columns.length
  expect([columns("a", "a"), columns("a", "b")]).toEqual([1, 2])
})
