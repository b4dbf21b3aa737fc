import { existsSync } from "node:fs"
import { dirname, join } from "node:path"

/**
 * The environment that points node-gyp at the headers beside this Node, unless npm's `nodedir` names others. Without
 * either it downloads them, which a sandbox without a network cannot do.
 */
export function nodeHeaders() {
  const prefix = dirname(dirname(process.execPath))
  const usable = !process.env.npm_config_nodedir && existsSync(join(prefix, "include", "node", "node_api.h"))
  return usable ? { npm_config_nodedir: prefix } : {}
}
