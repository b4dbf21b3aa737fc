import { chmodSync } from "node:fs"
import { join } from "node:path"
import { cli, scratch } from "../cli.mjs"

export const NOBODY = 65534

/** Runs the command without root, from a bundle, as the checkout may be in a closed home folder. */
export async function cliAsNobody(args) {
  const home = scratch()
  chmodSync(home, 0o777)
  const bundle = join(home, "archil-bench.mjs")
  await cli(["bundle", bundle])
  return cli(args, {
    program: [process.execPath, bundle],
    uid: NOBODY,
    gid: NOBODY,
    cwd: home,
    env: { TMPDIR: home, HOME: home },
  })
}
