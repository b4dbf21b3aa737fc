import { spawnSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { fixturesAreRequired } from "../need.mjs"
import { findProgram } from "../programs.mjs"
import { memoryParent } from "./cgroup.mjs"
import { ROOT_FS_PROGRAMS } from "./root-fs.mjs"

const programs = (...names) => names.map((name) => () => !findProgram(name) && `${name} is not on PATH`)
const device = (path) => () => !existsSync(path) && `${path} does not exist`
const kernel = (type) => () =>
  !readFileSync("/proc/filesystems", "utf8").includes(`\t${type}\n`) &&
  spawnSync("modprobe", ["--dry-run", type]).status !== 0 &&
  `the kernel has no ${type}`
const libfuse = () =>
  spawnSync("pkg-config", ["--atleast-version=3.12", "fuse3"]).status !== 0 &&
  "the headers of libfuse 3.12 or later are not installed"

const MOUNT = programs("mount", "umount")
const FUSE = [...MOUNT, device("/dev/fuse"), ...programs("setpriv")]
const SSHD = programs("setpriv", "sshd", "ssh", "ssh-keygen")
const ENGINE = [
  () => !existsSync("/sys/fs/cgroup/memory") && "the kernel does not use cgroup v1",
  ...programs("apt-get", "unshare", "flock", "ip", "git", "sqlite3"),
]
const loop = (type) => [...MOUNT, device("/dev/loop-control"), ...programs(`mkfs.${type}`), kernel(type)]

// Each check returns a reason, or false.
const NEEDS = {
  faultfs: [...FUSE, ...programs("c++", "pkg-config"), libfuse],
  tmpfs: MOUNT,
  ramfs: MOUNT,
  ext4: loop("ext4"),
  xfs: loop("xfs"),
  btrfs: loop("btrfs"),
  bind: MOUNT,
  overlay: [...MOUNT, kernel("overlay")],
  bindfs: [...FUSE, ...programs("bindfs")],
  sshd: SSHD,
  sshfs: [...FUSE, ...SSHD, ...programs("sshfs", "cc")],
  rclone: [...FUSE, ...programs("rclone")],
  seaweed: programs("setpriv", "weed"),
  s3fs: [...FUSE, ...programs("s3fs", "weed")],
  nfs: [
    () => process.arch !== "x64" && "User-mode Linux needs x86-64",
    ...programs("apt-get", "unshare", "mkfs.ext4", "ip"),
  ],
  gvisor: programs("runsc"),
  pty: programs("script"),
  setpriv: programs("setpriv"),
  cgroup: [() => !memoryParent() && "this process's cgroup does not pass the memory controller to its children"],
  docker: ENGINE,
  kubernetes: [...ENGINE, ...programs("micromamba", "openssl", "nsenter")],
  podman: [...programs("podman", "runc", "npm", "ldd", ...ROOT_FS_PROGRAMS), kernel("overlay")],
}

function obstacle(checks) {
  if (process.platform !== "linux") return "this is not Linux"
  if (process.getuid() !== 0) return "this user is not root"
  for (const check of checks) {
    const reason = check()
    if (reason) return reason
  }
  return null
}

/** `[name, reason]` for each fixture that cannot run here. */
export function obstacles() {
  return Object.entries(NEEDS)
    .map(([name, checks]) => [name, obstacle(checks)])
    .filter(([, reason]) => reason !== null)
}

/** Why fixture `name` cannot run here, or null. With ARCHIL_BENCH_REQUIRE_FIXTURES=1 it throws, so CI skips nothing. */
export function missing(name) {
  if (!Object.hasOwn(NEEDS, name))
    throw new Error(`No fixture is named "${name}". Use ${Object.keys(NEEDS).join(", ")}`)
  const reason = obstacle(NEEDS[name])
  if (reason === null) return null
  const message = `The ${name} fixture cannot run: ${reason}`
  if (fixturesAreRequired()) throw new Error(message)
  return message
}
