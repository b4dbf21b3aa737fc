// Builds addons for prebuilds/: this machine's with its own compiler, or any of the released ones with zig.
import { spawnSync } from "node:child_process"
import { copyFileSync, cpSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { nodeHeaders } from "./node-headers.mjs"
import { fileOf, TARGETS } from "./prebuild-targets.mjs"

const USAGE = `usage: prebuild.mjs [--all | --target NAME...] [--out DIR]\ntargets: ${Object.keys(TARGETS).join(", ")}`
const root = fileURLToPath(new URL("..", import.meta.url))
const require = createRequire(import.meta.url)

function hostTarget() {
  const { platform, arch } = process
  if (platform !== "linux") return { platform, arch, libc: null }
  return { platform, arch, libc: process.report.getReport().header.glibcVersionRuntime ? "glibc" : "musl" }
}

function toolchainOf({ platform, zig }) {
  // Node has a C++ library of its own, and the one inside the addon must not bind to it.
  const ownSymbols = "-Wl,-Bsymbolic"
  if (!zig) {
    return platform === "linux"
      ? { LDFLAGS: `-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,--gc-sections ${ownSymbols}` }
      : {}
  }
  const tools = { CC: `zig cc -target ${zig}`, CXX: `zig c++ -target ${zig}`, CXXFLAGS: "-O3 -g0" }
  if (platform === "linux") return { ...tools, LDFLAGS: `-s ${ownSymbols}` }
  // On Linux, gyp ignores the Xcode settings, which leave Node's own symbols to be found at load time.
  return { ...tools, GYP_DEFINES: "OS=mac", LDFLAGS: "-s -undefined dynamic_lookup" }
}

/** In a copy of the sources, because node-gyp-build would load whatever is left in build/ before any prebuild. */
function build(target, out) {
  const copy = mkdtempSync(join(tmpdir(), "archil-bench-prebuild-"))
  try {
    for (const name of ["package.json", "binding.gyp", "native"]) {
      cpSync(join(root, name), join(copy, name), { recursive: true })
    }
    const addonApi = dirname(require.resolve("node-addon-api"))
    cpSync(addonApi, join(copy, "node_modules", "node-addon-api"), { recursive: true })

    const flags = [
      ...["--name", "archil-bench", "--platform", target.platform, "--arch", target.arch],
      ...["--target", process.versions.node, "--node-gyp", require.resolve("node-gyp/bin/node-gyp.js")],
      ...(target.libc ? ["--tag-libc", target.libc] : []),
      ...(target.zig ? [] : ["--strip"]),
    ]
    const { status, stdout, stderr } = spawnSync(process.execPath, [require.resolve("prebuildify/bin.js"), ...flags], {
      cwd: copy,
      env: { JOBS: "max", ...process.env, ...nodeHeaders(), ...toolchainOf(target) },
      encoding: "utf8",
      maxBuffer: 64 << 20,
    })
    if (status !== 0) throw new Error(`${stdout}${stderr}could not build ${fileOf(target)}`)

    // Writing over a binary that a process has loaded would crash that process.
    const file = join(out, fileOf(target))
    mkdirSync(dirname(file), { recursive: true })
    copyFileSync(join(copy, "prebuilds", fileOf(target)), `${file}.new`)
    renameSync(`${file}.new`, file)
    console.error(`built ${file}`)
  } finally {
    rmSync(copy, { recursive: true, force: true })
  }
}

function main() {
  const { values } = parseArgs({
    options: { all: { type: "boolean" }, target: { type: "string", multiple: true }, out: { type: "string" } },
  })
  const names = values.all ? Object.keys(TARGETS) : (values.target ?? [])
  const unknown = names.find((name) => !Object.hasOwn(TARGETS, name))
  if (unknown !== undefined) throw new Error(`unknown target ${unknown}\n${USAGE}`)
  if (names.length > 0 && process.platform !== "linux") throw new Error("--all and --target need a Linux machine")
  if (names.length > 0 && spawnSync("zig", ["version"]).status !== 0) {
    throw new Error("--all and --target need zig 0.15 on PATH")
  }
  const out = resolve(values.out ?? join(root, "prebuilds"))
  for (const target of names.length > 0 ? names.map((name) => TARGETS[name]) : [hostTarget()]) build(target, out)
}

try {
  main()
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
}
