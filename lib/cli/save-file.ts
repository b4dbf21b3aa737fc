import { randomBytes } from "node:crypto"
import { accessSync, constants, lstatSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { systemFailure, toFailure, UsageError } from "../result/failure"

/** Writes a file that the user named. The old content stays until the new is whole. */
export function saveFile(path: string, text: string): void {
  try {
    const entry = lstatSync(path, { throwIfNoEntry: false })
    // A symlink, a device or a pipe is written through, never replaced.
    if (entry && !entry.isFile()) {
      writeFileSync(path, text)
      return
    }
    const partial = `${path}.${randomBytes(4).toString("hex")}.partial`
    try {
      writeFileSync(partial, text, { flag: "wx" })
      renameSync(partial, path)
    } finally {
      rmSync(partial, { force: true })
    }
  } catch (error) {
    const { code = "ERROR", syscall = "write" } = error as NodeJS.ErrnoException
    throw systemFailure(code, syscall, path)
  }
}

/** Finds out before a long run that its result could not be saved. */
export function checkSavable(path: string): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false })
    if (path === "" || stats?.isDirectory()) throw new Error("it is not a file name")
    accessSync(stats && !stats.isFile() ? path : dirname(path), constants.W_OK)
  } catch (error) {
    throw new UsageError(`--out ${path} cannot be written: ${toFailure(error).message}`)
  }
}
