import { createHash } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { brotliCompressSync, constants } from "node:zlib"
import type { PackedAddon } from "../../directory/engine/bundled"
import { packageRoot } from "../../directory/engine/installation"

const TARGETS = ["x64", "arm64"].flatMap((arch) => ["glibc", "musl"].map((libc) => ({ arch, libc })))

/** Where a checkout, and an installation from a git URL, have the addon that was compiled on this machine. */
const LOCAL_BUILDS = [
  "build/Release/archil_bench.node",
  `prebuilds/${process.platform}-${process.arch}/archil-bench.node`,
]

export interface Bundle {
  code: string
  /** The addons inside. */
  targets: string[]
  /** The Linux prebuilds that this copy of the package lacks. */
  missing: string[]
}

function pack(path: string, platform: string, arch: string, libc: string | null): PackedAddon {
  const binary = readFileSync(path)
  const data = brotliCompressSync(binary, { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } }).toString("base64")
  return { platform, arch, libc, sha256: createHash("sha256").update(binary).digest("hex"), data }
}

/** The code is bundled when the package is built. This function puts this installation's addons before that code. */
export function makeBundle(): Bundle {
  const root = packageRoot()
  const addons: PackedAddon[] = []
  const missing: string[] = []
  for (const { arch, libc } of TARGETS) {
    const path = join(root, "prebuilds", `linux-${arch}`, `archil-bench.${libc}.node`)
    if (existsSync(path)) addons.push(pack(path, "linux", arch, libc))
    else missing.push(`linux-${arch}-${libc}`)
  }
  const local = LOCAL_BUILDS.map((path) => join(root, path)).find(existsSync)
  // Last, as it needs the libraries of the machine that built it.
  if (local) addons.push(pack(local, process.platform, process.arch, null))
  const program = readFileSync(join(root, "dist", "standalone.txt"), "utf8")
  return {
    code: `#!/usr/bin/env node\nconst PACKED_ADDONS = ${JSON.stringify(addons)};\n${program}`,
    targets: addons.map(({ platform, arch, libc }) => `${platform}-${arch}${libc ? `-${libc}` : " (a local build)"}`),
    missing,
  }
}

let code: string | undefined

/** The bundle's code, which is made once. */
export function bundleCode(): string {
  code ??= makeBundle().code
  return code
}
