// `npm run release`: cross-builds and checks every prebuild, then writes the tarball and the bundle to .cache/release/.
import { mkdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { installDependencies, root, script, step, tool } from "./steps.mjs"

const { name, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
const out = join(root, ".cache", "release")
const tarball = join(out, `${name}-${version}.tgz`)
const unpacked = join(out, "package")
const bundle = join(out, "bench.mjs")

installDependencies()
for (const folder of [out, join(root, "prebuilds"), join(root, "dist")])
  rmSync(folder, { recursive: true, force: true })
mkdirSync(out, { recursive: true })
script("build.mjs", ["--no-addon"])
script("prebuild.mjs", ["--all"])

// Without scripts, as `prepack` would put this machine's prebuild in place of the full set.
step("npm", ["pack", "--ignore-scripts", "--loglevel=error", `--pack-destination=${out}`])
step(tool("publint"), ["run", tarball, "--strict"])
step(tool("attw"), [tarball])

// The checks and the bundle take their files from the tarball, so they hold for what is published.
step("tar", ["-xzf", tarball, "-C", out])
script("check-prebuilds.mjs", [join(unpacked, "prebuilds")])
step(process.execPath, [join(unpacked, "dist", "cli", "bin.js"), "bundle", bundle])

const nodes = [process.execPath, ...(process.env.ARCHIL_BENCH_NODES ?? "").split(":").filter(Boolean)]
const trial = join(out, "trial")
const flags = ["--engine=native", "--only=create,write,read", "--size=8MiB", "--runs=1", "--strict", "--quiet"]
for (const node of nodes) {
  for (const program of [join(unpacked, "dist", "cli", "bin.js"), bundle]) {
    step(node, [program, trial, ...flags], { stdio: ["ignore", "ignore", 2] })
  }
}
for (const folder of [unpacked, trial]) rmSync(folder, { recursive: true })
console.log(`${tarball}\n${bundle}`)
