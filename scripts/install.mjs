// The package's install script. It compiles only where no prebuild loads, and never fails the install.
import { spawnSync } from "node:child_process"
import { dirname } from "node:path"
import { fileURLToPath } from "node:url"
import { compile } from "./compile.mjs"

const cwd = dirname(dirname(fileURLToPath(import.meta.url)))

// In a process of its own: a binary made for another system can crash the one that loads it.
const loads = spawnSync(process.execPath, ["-e", "require('node-gyp-build')(process.cwd())"], { cwd }).status === 0

if (!loads && !compile(cwd, "node-gyp")) {
  console.error(
    "archil-bench: no prebuild fits and the addon did not compile. The portable engine will run, and say so.",
  )
}
