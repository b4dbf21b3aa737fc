import { spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"

/** Unless it is told of headers, node-gyp downloads them, which a sandbox without a network cannot do. */
function localHeaders() {
  const prefix = dirname(dirname(process.execPath))
  const usable = !process.env.npm_config_nodedir && existsSync(join(prefix, "include", "node", "node_api.h"))
  return usable ? [`--nodedir=${prefix}`] : []
}

/** Compiles the addon into `root`/build/, and tells whether that worked. */
export function compile(root, nodeGyp) {
  const args = ["rebuild", "--jobs=max", "--loglevel=error", ...localHeaders()]
  return spawnSync(nodeGyp, args, { cwd: root, stdio: ["ignore", 2, 2] }).status === 0
}
