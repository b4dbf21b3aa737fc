import { join } from "node:path"

/** The oldest glibc that a released prebuild must load on. */
export const GLIBC_LIMIT = "2.17"

export const TARGETS = {
  "linux-x64-glibc": { platform: "linux", arch: "x64", libc: "glibc", zig: `x86_64-linux-gnu.${GLIBC_LIMIT}` },
  "linux-x64-musl": { platform: "linux", arch: "x64", libc: "musl", zig: "x86_64-linux-musl" },
  "linux-arm64-glibc": { platform: "linux", arch: "arm64", libc: "glibc", zig: `aarch64-linux-gnu.${GLIBC_LIMIT}` },
  "linux-arm64-musl": { platform: "linux", arch: "arm64", libc: "musl", zig: "aarch64-linux-musl" },
  "darwin-arm64": { platform: "darwin", arch: "arm64", libc: null, zig: "aarch64-macos.11.0" },
  "darwin-x64": { platform: "darwin", arch: "x64", libc: null, zig: "x86_64-macos.11.0" },
}

/** Where node-gyp-build looks for a target's binary, under `prebuilds/`. */
export function fileOf({ platform, arch, libc }) {
  return join(`${platform}-${arch}`, libc ? `archil-bench.${libc}.node` : "archil-bench.node")
}
