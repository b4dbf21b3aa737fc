// Before `npm pack`: builds this machine's prebuild anew. Nothing tells which sources an earlier binary came from.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { installDependencies, root, script } from "./steps.mjs"

installDependencies()
rmSync(join(root, "prebuilds"), { recursive: true, force: true })
script("prebuild.mjs")
