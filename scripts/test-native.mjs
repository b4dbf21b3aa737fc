// Runs the C++ tests under AddressSanitizer with UndefinedBehaviorSanitizer, then under ThreadSanitizer.
import { spawnSync } from "node:child_process"
import { createRequire } from "node:module"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const cmakeJs = createRequire(import.meta.url).resolve("cmake-js/bin/cmake-js")

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options })
  if (status === 0) return
  console.error(`failed: ${command} ${args.join(" ")}${error ? ` (${error.message})` : ""}`)
  process.exit(1)
}

for (const [name, sanitize] of Object.entries({ asan: "address,undefined", tsan: "thread" })) {
  // Not build/, where node-gyp-build looks for the addon.
  const out = join(root, ".cache", `native-${name}`)
  run(process.execPath, [cmakeJs, "build", "--debug", "--log-level=warn", `--out=${out}`, `--CDSANITIZE=${sanitize}`])
  // The tests make their files in the working directory.
  run(join(out, "engine_tests"), process.argv.slice(2), { cwd: out })
}
