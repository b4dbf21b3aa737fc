/** The remover for systems where no addon loads. It follows the rules of native/loops/remove_tree.cc. */
import { constants, type Dirent, existsSync, promises as fs } from "node:fs"
import { basename, dirname } from "node:path"
import { readKernelFile } from "../../process/kernel-file"
import { hasCode } from "../../result/failure"
import { type Files, O_PATH } from "./files"
import { inThreadPool } from "./tree"

const BATCH = 1024

interface Folder {
  path: Buffer
  /** Node has no `openat`. On Linux this path leads through a descriptor, which has the same effect. */
  handle: Buffer
  /** The mount's id, or else the device. */
  mount: string
  isOurs: boolean
  close?(): Promise<void>
}

const below = (folder: Buffer, name: Buffer): Buffer => Buffer.concat([folder, Buffer.from("/"), name])

class Removal {
  readonly mounts: string[] = []
  firstError: unknown
  private readonly hasDescriptorPaths = process.platform === "linux" && existsSync("/proc/self/fd")

  constructor(
    private readonly files: Files,
    private readonly mountPoints: Buffer[],
  ) {}

  async open(path: Buffer, at: Buffer, isOurs: boolean): Promise<Folder> {
    if (!this.hasDescriptorPaths) {
      const stats = await (isOurs ? fs.lstat(at) : fs.stat(at))
      if (!stats.isDirectory()) throw Object.assign(new Error(`${path} is no folder`), { code: "ENOTDIR" })
      return { path, handle: at, mount: String(stats.dev), isOurs }
    }
    const file = await fs.open(at, O_PATH | constants.O_DIRECTORY | (isOurs ? constants.O_NOFOLLOW : 0))
    const id = /^mnt_id:\s*(\d+)/m.exec(readKernelFile(`/proc/self/fdinfo/${file.fd}`))?.[1]
    const mount = id ?? String((await file.stat()).dev)
    return { path, handle: Buffer.from(`/proc/self/fd/${file.fd}`), mount, isOurs, close: () => file.close() }
  }

  /** Returns whether the entry is gone. */
  async remove(parent: Folder, name: Buffer, isFolder: boolean): Promise<boolean> {
    const [path, at] = [below(parent.path, name), below(parent.handle, name)]
    if (this.mountPoints.some((point) => point.equals(path))) return this.keepMount(path)
    try {
      if (isFolder && !(await this.empty(parent, path, at))) return false
      await this.callIn(parent, isFolder ? "rmdir" : "unlink", path, () => (isFolder ? fs.rmdir(at) : fs.unlink(at)))
      return true
    } catch (error) {
      if (isFolder && hasCode(error, "ENOTDIR", "ELOOP")) return this.remove(parent, name, false)
      if (hasCode(error, "ENOENT")) return true
      this.firstError ??= error
      return false
    }
  }

  private async empty(parent: Folder, path: Buffer, at: Buffer): Promise<boolean> {
    const folder = await this.callIn(parent, "open", path, () => this.open(path, at, true))
    try {
      return folder.mount === parent.mount ? await this.removeEntries(folder) : this.keepMount(path)
    } finally {
      await folder.close?.()
    }
  }

  /** Lists the folder a part at a time, as a million names at once take a gigabyte. */
  private async removeEntries(folder: Folder): Promise<boolean> {
    const options = { bufferSize: BATCH, encoding: "buffer" as BufferEncoding }
    const stream = await this.callIn(folder, "readdir", folder.path, () => fs.opendir(folder.handle, options))
    const read = (): Promise<Dirent | null> => this.callIn(folder, "readdir", folder.path, () => stream.read())
    const [fileNames, folderNames]: [Buffer[], Buffer[]] = [[], []]
    let isEmpty = true
    const removeFiles = (): Promise<void> =>
      inThreadPool(fileNames.splice(0), async (name) => {
        if (!(await this.remove(folder, name, false))) isEmpty = false
      })
    try {
      for (let entry = await read(); entry; entry = await read()) {
        ;(entry.isDirectory() ? folderNames : fileNames).push(entry.name as unknown as Buffer)
        if (fileNames.length === BATCH) await removeFiles()
      }
    } finally {
      await stream.close()
    }
    await removeFiles()
    for (const name of folderNames) if (!(await this.remove(folder, name, true))) isEmpty = false
    return isEmpty
  }

  /** Makes a watched call. If the mode of `folder` forbids it, this changes the mode and tries again. */
  private callIn<T>(folder: Folder, syscall: string, path: Buffer, call: () => Promise<T>): Promise<T> {
    return this.files.calls.track(syscall, String(path), () =>
      call().catch(async (error: unknown) => {
        if (!hasCode(error, "EACCES") || !folder.isOurs) throw error
        await fs.chmod(folder.handle, 0o700).catch(() => Promise.reject(error))
        return call()
      }),
    )
  }

  private keepMount(path: Buffer): false {
    this.mounts.push(String(path))
    return false
  }
}

/** Removes a folder, and returns the mount points that it left alone. */
export async function removePortably(files: Files, path: string, mountPoints: Buffer[]): Promise<string[]> {
  const removal = new Removal(files, mountPoints)
  const parent = Buffer.from(dirname(path))
  const holder = await files.calls.track("open", dirname(path), () => removal.open(parent, parent, false))
  await removal.remove(holder, Buffer.from(basename(path)), true).finally(holder.close)
  if (removal.firstError) throw removal.firstError
  return removal.mounts
}
