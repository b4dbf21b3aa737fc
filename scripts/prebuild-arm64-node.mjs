import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs"
import { dirname, join, relative } from "node:path"

/** qemu looks up a path under its root, but the kernel would follow an absolute link out of it. */
function makeLinksRelative(top, dir = top) {
  for (const entry of readdirSync(dir, { withFileTypes: true })) {
    const path = join(dir, entry.name)
    if (entry.isDirectory()) makeLinksRelative(top, path)
    const target = entry.isSymbolicLink() ? readlinkSync(path) : ""
    if (!target.startsWith("/")) continue
    rmSync(path)
    symlinkSync(relative(dirname(path), join(top, target)), path)
  }
}

/** apt gets a state folder of its own, so this needs no root and changes nothing on the machine. */
function unpackNode(sysroot) {
  const work = `${sysroot}.partial`
  rmSync(work, { recursive: true, force: true })
  for (const dir of ["lists/partial", "archives/partial", "root"]) mkdirSync(join(work, dir), { recursive: true })
  const options = Object.entries({
    "APT::Architecture": "arm64",
    "APT::Architectures": "arm64",
    "Dir::State": work,
    "Dir::State::status": "/dev/null",
    "Dir::Cache": work,
    "Debug::NoLocking": "true",
  }).flatMap(([name, value]) => ["-o", `${name}=${value}`])
  const apt = (...args) => execFileSync("apt-get", ["-qq", ...options, ...args], { stdio: "pipe" })
  apt("update")
  apt("install", "--download-only", "--no-install-recommends", "--yes", "nodejs")
  for (const name of readdirSync(join(work, "archives")).filter((file) => file.endsWith(".deb"))) {
    execFileSync("dpkg-deb", ["--extract", join(work, "archives", name), join(work, "root")])
  }
  makeLinksRelative(join(work, "root"))
  renameSync(join(work, "root"), sysroot)
  rmSync(work, { recursive: true })
}

/** The command that runs apt's arm64 Node under qemu-user. It is downloaded into `sysroot` the first time. */
export function arm64Node(sysroot) {
  if (!existsSync(sysroot)) unpackNode(sysroot)
  return ["qemu-aarch64", "-L", sysroot, join(sysroot, "usr", "bin", "node")]
}
