/** Decides what each symlink and `.git` file of the workspace points to in the copy. All paths are byte text. */
import { promises as fs } from "node:fs"
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path"
import { toBytes, toByteText, toText } from "../../options/workspace"
import { UsageError } from "../../result/failure"
import { contains } from "../target/mount-table"
import type { Aliases } from "./aliases"
import { namesRoot } from "./relocate"

/** How many entries of the folders outside the workspace are searched for a link back. */
const SEARCHED_ENTRIES = 50_000

/** The files in which an editable install tells Python where the project is. */
const EDITABLE_INSTALL = /\/site-packages\/([^/]*\.(pth|egg-link)|__editable__[^/]*\.py)$/

/** The variables that name an active Python environment. */
const ENVIRONMENTS = ["VIRTUAL_ENV", "CONDA_PREFIX"]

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

/** Empty for anything but a folder that can be read. */
async function listing(folder: string): Promise<{ path: string; isFolder: boolean; isLink: boolean }[]> {
  const entries = await fs.readdir(toBytes(folder), { withFileTypes: true, encoding: "buffer" }).catch(() => [])
  return entries.map((entry) => ({
    path: join(folder, entry.name.toString("latin1")),
    isFolder: entry.isDirectory(),
    isLink: entry.isSymbolicLink(),
  }))
}

export class Links {
  private readonly searched = new Set<string>()
  private seen = 0

  constructor(
    private readonly root: string,
    private readonly aliases: Aliases,
  ) {}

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

  /** Whether this folder is git's record of a linked work tree outside the workspace, which git in the copy could change. */
  async isOutsideWorkTree(name: string): Promise<boolean> {
    if (!/\/\.git(\/modules\/.+)?\/worktrees\/[^/]+$/.test(name)) return false
    const path = this.root + name
    const named = await fs.readFile(toBytes(`${path}/gitdir`), "latin1").catch(() => null)
    return named !== null && !contains(this.root, await destinationOf(resolve(path, named.trimEnd())))
  }

  /** An active environment outside the workspace is not copied. */
  async checkEnvironments(): Promise<void> {
    for (const variable of ENVIRONMENTS.filter((name) => process.env[name])) {
      const folder = await destinationOf(toByteText(resolve(process.env[variable] as string, "lib")))
      if (contains(this.root, folder)) continue
      const pythons = (await listing(folder)).filter(({ path }) => basename(path).startsWith("python"))
      for (const python of pythons) {
        for (const { path } of await listing(join(python.path, "site-packages"))) await this.checkInstall(path)
      }
    }
  }

  private async checkInstall(path: string): Promise<void> {
    if (!EDITABLE_INSTALL.test(path)) return
    const text = await fs.readFile(toBytes(path), "latin1").catch(() => "")
    await this.aliases.learnFrom(text)
    if (!namesRoot(text, this.aliases)) return
    refuse(
      path,
      "is an editable install of the workspace, so Python would run and write in the original. Use an environment inside the workspace",
    )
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
      const entries = await listing(folder)
      this.seen += entries.length
      for (const { path, isFolder, isLink } of entries) {
        const next = isLink ? await destinationOf(path) : path
        if (contains(root, next) || contains(next, root))
          refuse(link, `leads to ${toText(path)}, which points back into the workspace, ${advice}`)
        if (isFolder || isLink) folders.push(next)
        await this.checkInstall(path)
      }
    }
  }
}
