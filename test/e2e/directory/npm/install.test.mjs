import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { cli, root } from "../../../support/cli.mjs"
import { newUser } from "../../../support/npm/cache.mjs"
import { nodeWithoutNpm, withInstalledTree, withWrappedNpm } from "../../../support/npm/wrapped-npm.mjs"
import { isRunning } from "../../../support/process.mjs"

const ONCE = ["--only=npm_ci", "--runs=1"]
const TREE = '"$HOME"/store/archil-bench/scratch-app-*/node_modules'
const SLOW = { timeout: 300_000 }

test("an install that lacks one file gives no number", SLOW, async () => {
  const user = await newUser()
  const { program, env } = await withInstalledTree()
  const args = [user.dir, ...ONCE, "--commit", `rm ${TREE}/lodash/map.js`]
  const { code, result } = await cli(args, { program, env: { ...user.env, ...env } })
  expect(code).toBe(0)
  expect(result.npm_ci_s).toMatchObject({ failed: true, error: expect.stringContaining("10,537 of its 10,538") })
  for (const key of ["npm_files", "rm_rf_s", "npm_ci_s.median"]) expect(result).not.toHaveProperty(key)
})

test("the limit stops npm's whole process tree, and is a finding", async () => {
  const user = await newUser()
  const hang = `if [[ $* == *scratch-app* ]]; then trap '' TERM; sleep 600 & echo $$ $! > "$HOME/pids"; wait; fi`
  const { program, env } = await withWrappedNpm(hang)
  const { code, result } = await cli([user.dir, ...ONCE], { program, env: { ...user.env, ...env, NPM_TIMEOUT_S: "2" } })
  expect([code, result.npm_ci_s]).toMatchObject([0, { failed: true, timed_out: true }])
  const pids = readFileSync(join(user.home, "pids"), "utf8").trim().split(" ")
  await expect.poll(() => pids.map(isRunning), { timeout: 30_000 }).toEqual([false, false])
  expect(readdirSync(user.dir)).toEqual([])
})

async function timeRemove(user, node, env) {
  const source = `require("archil-bench").timeRemove(process.argv[1], { runs: 1 }).then(JSON.stringify).then(console.log)`
  const { stdout } = await cli(["-e", source, user.dir], { program: [node], cwd: root, env: { ...user.env, ...env } })
  return JSON.parse(stdout)
}

test("timeRemove removes a tree of its own, never the caller's", SLOW, async () => {
  const user = await newUser()
  mkdirSync(join(user.dir, "node_modules"))
  const { program, env } = await withInstalledTree()
  expect(await timeRemove(user, program[0], env)).toMatchObject({ status: "ok", unit: "s", n: 1, files: 10_538 })
  expect(readdirSync(user.dir)).toEqual(["node_modules"])
})

test("without npm, timeRemove says why it had no tree", async () => {
  const user = await newUser({ filled: false })
  const { error } = await timeRemove(user, await nodeWithoutNpm(), { PATH: user.dir })
  expect(error.message).toContain("npm was not found")
})
