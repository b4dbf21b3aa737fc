import { lstatSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { cli } from "../cli.mjs"
import { SET_UP_ONLY } from "./cache.mjs"

/** Prepares the npm cache of a `newUser`, and installs nothing. */
export async function prepare(user, { env, program } = {}) {
  const run = await cli([user.dir, ...SET_UP_ONLY], { program, env: { ...user.env, ...env } })
  expect(run.result.measurements.npm_ci.error.code, run.stderr).toBe("NPM_TIMEOUT")
  return run
}

export function filesHolding(folder, text) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => join(folder, name))
  return paths.filter((path) => lstatSync(path).isFile() && readFileSync(path).includes(text))
}
