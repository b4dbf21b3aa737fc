import { readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { cli } from "../../../support/cli.mjs"
import { contentOf, newUser, PACKAGES, SET_UP_ONLY } from "../../../support/npm/cache.mjs"
import { startRegistry } from "../../../support/npm/registry.mjs"
import { filesHolding, prepare } from "../../../support/npm/set-up.mjs"
import { withWrappedNpm } from "../../../support/npm/wrapped-npm.mjs"

const plain = PACKAGES.find(({ name }) => name === "ms")

test("an empty cache is filled once, from the user's registry", { timeout: 300_000 }, async () => {
  const registry = await startRegistry()
  const user = await newUser({ filled: false, npmrc: `registry=http:${registry.place.slice(0, -1)}` })
  expect((await prepare(user)).stderr).toMatch(/filling the npm cache.*proving the npm cache offline/s)
  expect(new Set(registry.served)).toEqual(new Set(PACKAGES))

  registry.served.length = 0
  expect((await prepare(user)).stderr).not.toMatch(/filling|proving/)
  expect(registry.served).toEqual([])
  expect(readdirSync(join(user.cache, ".."))).toEqual(["npm-cache"])
})

test("credentials in a registry's URL reach no file, argument list or output", async () => {
  const basic = btoa("ann:100%hunter2")
  const registry = await startRegistry({ authorization: `Basic ${basic}` })
  const user = await newUser()
  const { program, env } = await withWrappedNpm('{ echo "$@"; cat slice/*.json; } >> "$HOME/seen" 2>/dev/null')
  const as = (login) => ({ ...env, npm_config_registry: `http://${login}@${registry.place.slice(2)}` })
  rmSync(contentOf(user.cache, plain))

  const refused = await cli([user.dir, ...SET_UP_ONLY], { program, env: { ...user.env, ...as("bob:100%hunter2") } })
  expect(refused.result.measurements.npm_ci.error).toMatchObject({
    code: "NPM_SETUP",
    message: expect.stringContaining("403"),
  })
  const accepted = await prepare(user, { program, env: as("ann:100%hunter2") })
  expect(readFileSync(join(user.home, "seen"), "utf8")).toContain(`${registry.place}ms/-/ms-`)
  for (const secret of ["hunter2", basic]) {
    expect(filesHolding(user.home, secret)).toEqual([])
    expect(refused.stdout + refused.stderr + accepted.stdout + accepted.stderr).not.toContain(secret)
  }
})

test("when the cache cannot be filled, the other measurements still run", async () => {
  const registry = await startRegistry({ authorization: "Bearer unknown" })
  const user = await newUser({ filled: false, npmrc: `registry=http:${registry.place}` })
  const { code, result } = await cli([user.dir, "--size=1MiB", "--runs=1"], { env: user.env })
  expect(code).toBe(1)
  expect(result.measurements).toMatchObject({
    create: { status: "ok" },
    write: { status: "ok" },
    npm_ci: { status: "failed", error: { code: "NPM_SETUP" } },
  })
  expect(result.npm_ci_s).toMatchObject({ failed: true, timed_out: false })
  expect(result).not.toHaveProperty("rm_rf_s")
})

test.for([
  ["reports success and caches nothing", "[[ $1 == ci ]] && exit 0", /did not put ms@/],
  ["cannot plan the project offline", '[[ " $* " == *" --dry-run "* ]] && exit 1', /proving the npm cache offline/],
  [
    "cannot install offline",
    '[[ " $* " == *" --offline "* && $* != *dry-run* ]] && exit 1',
    /proving the npm cache offline/,
  ],
])("an npm that %s is a failed set-up, not a finding about the store", async ([, lines, message]) => {
  const registry = await startRegistry()
  const user = await newUser({ npmrc: `registry=http:${registry.place}` })
  rmSync(contentOf(user.cache, plain))
  const { program, env } = await withWrappedNpm(lines)
  const { code, result } = await cli([user.dir, ...SET_UP_ONLY], { program, env: { ...user.env, ...env } })
  expect([code, result.error]).toMatchObject([1, { code: "NPM_SETUP", message: expect.stringMatching(message) }])
})
