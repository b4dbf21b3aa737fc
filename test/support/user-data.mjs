import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { scratch } from "./folders.mjs"

/** A folder of the user's, on the same file system as the other scratch folders. */
export function dataset() {
  const dir = scratch()
  mkdirSync(join(dir, "sub"))
  writeFileSync(join(dir, "sub", "file"), "precious")
  const expectIntact = () => {
    expect(readdirSync(dir, { recursive: true })).toEqual(["sub", "sub/file"])
    expect(readFileSync(join(dir, "sub", "file"), "utf8")).toBe("precious")
  }
  return { dir, expectIntact }
}

/** Returns a function that unmounts what a command has mounted under a test's folder. It also runs when the test ends. */
export function unmountUnder(folder, only = /^/) {
  const unmount = () => {
    const points = readFileSync("/proc/self/mountinfo", "latin1")
      .split("\n")
      .map((line) => line.split(" ")[4] ?? "")
      .filter((point) => point.startsWith(`${folder}/`) && only.test(point))
    for (const point of points.reverse()) {
      const escaped = point.replace(/[\x80-\xff]/g, (byte) => `\\${byte.charCodeAt(0).toString(8)}`)
      execFileSync("sh", ["-c", 'path=$(printf "$0"); ! mountpoint -q "$path" || umount "$path"', escaped])
    }
  }
  onTestFinished(unmount)
  return unmount
}
