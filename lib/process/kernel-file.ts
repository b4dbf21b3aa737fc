import { readFileSync } from "node:fs"

/** A file under /proc or /sys, which never blocks; empty where this system has none. */
export function readKernelFile(path: string): string {
  try {
    return readFileSync(path, "utf8").trim()
  } catch {
    return ""
  }
}
