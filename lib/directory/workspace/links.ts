/** Decides what each symlink and `.git` file of the workspace points to in the copy. All paths are byte text. */
import { promises as fs } from "node:fs"
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path"
import { toBytes, toText } from "../../options/workspace"
import { UsageError } from "../../result/failure"
import { contains } from "../target/mount-table"

/** How many entries of the folders outside the workspace are searched for a link back. */
const SEARCHED_ENTRIES = 50_000

/** As the kernel's limit. */
const MOST_LINKS = 40

function refuse(path: string, problem: string): never {
  throw new UsageError(`--workspace: ${toText(path)} ${problem}`)
}

/** As realpath, also where the end of the path is missing: a write through such a link would create it. */
async function destinationOf(path: string, followed = 0): Promise<string> {
  const real = await fs.realpath(toBytes(path), "latin1").catch(() => null)
  if (real !== null) return real
  const literal = join(await destinationOf(dirname(path), followed), basename(path))
  const target = followed < MOST_LINKS && (await fs.readlink(toBytes(literal), "latin1").catch(() => null))
  if (!target) return literal
  return destinationOf(isAbsolute(target) ? target : `${dirname(literal)}/${target}`, followed + 1)
}

export class Links {
  private readonly searched = new Set<string>()
  private seen = 0

  constructor(private readonly root: string) {}

  /** A link within the workspace stays within the copy, and a link out of it keeps its destination. */
  async targetInCopy(name: string): Promise<string> {
    const { root } = this
    const path = root + name
    const target = await fs.readlink(toBytes(path), "latin1")
    const staysInside = !isAbsolute(target) && !/^\.\.(\/|$)/.test(join(dirname(name).slice(1), target))
    const destination = await destinationOf(path)
    if (contains(root, destination)) return staysInside ? target : relative(dirname(path), destination) || "."
    if (basename(name) === ".git") this.refuseOutsideRepository(path, destination)
    await this.requireNoWayBack(path, destination)
    const named = resolve(dirname(path), target)
    if (contains(root, named)) return staysInside ? target : relative(dirname(path), named)
    return isAbsolute(target) ? target : destination
  }

  /** A linked work tree or a submodule has a `.git` file, which says where its index and branches are. */
  async checkGitFile(name: string): Promise<void> {
    const path = this.root + name
    const [, named] = /^gitdir: (.+?)\r?$/m.exec(await fs.readFile(toBytes(path), "latin1")) ?? []
    if (named === undefined) return
    const folder = resolve(dirname(path), named)
    if (!contains(this.root, folder)) this.refuseOutsideRepository(path, folder)
  }

  private refuseOutsideRepository(path: string, folder: string): never {
    refuse(path, `points to ${toText(folder)}, so git in the copy would change your own repository. Give a full clone`)
  }

  private async requireNoWayBack(link: string, destination: string): Promise<void> {
    const { root, searched } = this
    const advice =
      "so a command in the copy could change the original. Remove the link, or give a folder that holds both"
    if (contains(destination, root))
      refuse(link, `points to ${toText(destination)}, which holds the workspace, ${advice}`)
    const folders = [destination]
    for (const folder of folders) {
      if (searched.has(folder) || this.seen > SEARCHED_ENTRIES) continue
      searched.add(folder)
      const entries = await fs.readdir(toBytes(folder), { withFileTypes: true, encoding: "buffer" }).catch(() => [])
      this.seen += entries.length
      for (const entry of entries) {
        const path = join(folder, entry.name.toString("latin1"))
        if (entry.isDirectory()) folders.push(path)
        else if (entry.isSymbolicLink() && contains(root, await destinationOf(path))) {
          refuse(link, `leads to ${toText(path)}, which points back into the workspace, ${advice}`)
        }
      }
    }
  }
}
