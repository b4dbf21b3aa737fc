// Options for `cli` that put a script in front of the real npm. A whole install takes most of the suite's CPU time, so
// a test that needs only its tree, or only its first error, uses `withInstalledTree` or `withOnePackage`.
import { copyFileSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect } from "vitest"
import { quote } from "../../../dist/sandbox/core/shell.js"
import { bin, cli, scratch } from "../cli.mjs"
import { sharedFolder } from "../shared.mjs"
import { filledCache } from "./cache.mjs"

/** A copy of `node`, because the command uses the npm that is beside it. */
async function copyOfNode(node, { withNpm }) {
  const folder = await sharedFolder(`node-${withNpm}-${encodeURIComponent(node)}`, (dir) => {
    mkdirSync(join(dir, "bin"))
    copyFileSync(node, join(dir, "bin", "node"))
    // Some builds of Node find their libraries relative to the binary.
    symlinkSync(join(node, "..", "..", "lib"), join(dir, "lib"))
    if (!withNpm) return
    const npm = realpathSync(join(dirname(node), "npm"))
    // bash, because dash drops variables with names such as npm's for credentials.
    const script = `#!/usr/bin/env bash\neval "$TEST_BEFORE_NPM"\nexec node ${quote(npm)} "$@"\n`
    writeFileSync(join(dir, "bin", "npm"), script, { mode: 0o755 })
  })
  return join(folder, "bin", "node")
}

/** Each call of npm runs the shell `lines` first. */
export async function withWrappedNpm(lines, node = process.execPath) {
  return { program: [await copyOfNode(node, { withNpm: true }), bin], env: { TEST_BEFORE_NPM: lines } }
}

export function nodeWithoutNpm() {
  return copyOfNode(process.execPath, { withNpm: false })
}

/** Runs `command` before the timed install, with `$project` in the `backing` folder of a store that has one. */
async function beforeTimedInstall(command, { dir = "", backing = "", node } = {}) {
  await filledCache()
  const lines = `for word; do
    if [[ $word == --prefix=*/scratch-app-* ]]; then
      project=${quote(backing)}\${word#--prefix=${quote(dir)}}
      ${command}
    fi
  done`
  return withWrappedNpm(lines, node)
}

/** The timed install copies the tree of one real install, which all tests share. */
export async function withInstalledTree(store) {
  const folder = await sharedFolder("npm-tree", async (copy) => {
    await filledCache()
    const dir = scratch({ memory: true })
    const keep = `for tree in ${quote(dir)}/*/*/node_modules; do [ ! -d "$tree" ] || cp -RP "$tree" ${quote(copy)}; done`
    const { code, stderr } = await cli([dir, "--only=npm_ci", "--runs=1", "--strict", "--commit", keep])
    expect(code, stderr).toBe(0)
  })
  return beforeTimedInstall(`exec cp -RP ${quote(join(folder, "node_modules"))} "$project"`, store)
}

/** The timed install is real, but of typescript alone: 23 MB, with two programs to link. */
export function withOnePackage(store) {
  const script = fileURLToPath(new URL("keep-one-package.mjs", import.meta.url))
  return beforeTimedInstall(`node ${quote(script)} "$project" typescript || exit`, store)
}
