import { expect, it } from "vitest"
import { findUnmounted, looksUnmounted, parseFstab } from "../../../lib/directory/target/mount-point.ts"

it.each([
  ["/mnt/efs/app", "/", true],
  ["/Volumes/share", "/", true],
  ["/mnt/efs", "/mnt/efs", false],
  ["/mnt/folder", "/mnt", false],
  ["/mntx", "/", false],
  ["/var/tmp", "/", false],
])("%s on the mount at %s looks unmounted: %s", (path, point, expected) => {
  expect(looksUnmounted(path, point)).toBe(expected)
})

const FSTAB = [
  "# server:/old /old nfs defaults 0 0",
  "UUID=1 / ext4 defaults 0 1",
  "/swapfile none swap sw 0 0",
  "tmpfs /tmp tmpfs defaults 0 0",
  "  server:/a\t/data/   nfs4  nofail 0 0",
  "server:/b /data/my\\040share nfs4",
  "",
].join("\r\n")

it.each([
  ["/data/app", "/", "/data"],
  ["/data/app", "/data", undefined],
  ["/data/my share/app", "/data", "/data/my share"],
  ["/data/own/app", "/data/own", undefined],
  ["/database", "/", undefined],
  ["/old", "/", undefined],
  ["/tmp/app", "/", undefined],
])("fstab's missing mount for %s on the mount at %s is %s", (path, point, expected) => {
  expect(findUnmounted(parseFstab(FSTAB), path, point)).toBe(expected)
})
