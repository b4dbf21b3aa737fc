import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { bin, cli } from "../../support/cli.mjs"
import { NODES, needNode } from "../../support/nodes.mjs"
import { contentOf, newUser, PACKAGES } from "../../support/npm/cache.mjs"
import { startRegistry } from "../../support/npm/registry.mjs"
import { filesHolding, prepare } from "../../support/npm/set-up.mjs"
import { schemaErrors } from "../../support/schema.mjs"

const ONCE = ["--only=npm_ci", "--runs=1"]
const TREE = '"$HOME"/store/archil-bench/scratch-app-*/node_modules'
const SLOW = { timeout: 300_000 }

const [plain, scoped] = ["ms", "@babel/helper-plugin-utils"].map((name) => PACKAGES.find((one) => one.name === name))

test.for(NODES)("Node $major: lost and damaged packages come from their own registries", async (entry, context) => {
  needNode(entry, context)
  const main = await startRegistry({ authorization: "Bearer token-of-the-machine" })
  const babel = await startRegistry({ authorization: `Basic ${btoa("ann:pass/w0rd")}` })
  const user = await newUser({
    globalNpmrc: `registry=http:${main.place}\n${main.place}:_authToken=token-of-the-machine`,
    npmrc: `@babel:registry=http://ann:pass%2Fw0rd@${babel.place.slice(2)}\noffline=true\ndry-run=true\nglobal=true`,
  })
  rmSync(contentOf(user.cache, plain))
  rmSync(contentOf(user.cache, scoped))
  writeFileSync(contentOf(user.cache, scoped), "damaged")

  await prepare(user, { program: [entry.node, bin] })
  expect([main.served, babel.served]).toEqual([[plain], [scoped]])
  for (const secret of ["w0rd", "token-of-the-machine"]) expect(filesHolding(user.temporary, secret)).toEqual([])
})

test.for(NODES)("Node $major: no setting of the user's changes the timed install", SLOW, async (entry, context) => {
  needNode(entry, context)
  const registry = await startRegistry()
  const npmrc = `registry=http:${registry.place}\nbin-links=false\ndry-run=true\nprefer-online=true\nglobal=true`
  const user = await newUser({ npmrc, globalNpmrc: "install-strategy=nested\npackage-lock=false" })
  writeFileSync(join(user.home, "package.json"), JSON.stringify({ workspaces: ["store/**"] }))
  writeFileSync(join(user.home, "preload.cjs"), 'if (process.argv[2] === "ci") process.exit(9)')
  const hostile = {
    npm_config_package_lock_only: "true",
    NPM_CONFIG_BIN_LINKS: "false",
    npm_config_cache: join(user.home, "no-cache"),
    NODE_ENV: "production",
    NODE_OPTIONS: `--require ${JSON.stringify(join(user.home, "preload.cjs"))}`,
  }
  const commit = `find ${TREE} -type l 2>/dev/null | wc -l >> "$HOME/links"`
  const { code, stderr, result } = await cli([user.dir, ...ONCE, "--strict", "--commit", commit], {
    program: [entry.node, bin],
    env: { ...user.env, ...hostile },
  })

  expect(code, stderr).toBe(0)
  expect(schemaErrors(result)).toEqual([])
  const asKey = ({ median }) => ({ runs: [Number(median.toFixed(2))], median: Number(median.toFixed(2)) })
  const { npm_ci, rm_rf } = result.measurements
  expect(result).toMatchObject({ npm_files: 10_538, npm_ci_s: asKey(npm_ci), rm_rf_s: asKey(rm_rf) })
  expect(readFileSync(join(user.home, "links"), "utf8").match(/\d+/g)).toEqual(["32", "0"])
  expect([registry.served, readdirSync(user.dir)]).toEqual([[], []])
})
