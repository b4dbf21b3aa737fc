/** Finds the paths that reach the workspace through a symlink, as `/home/me/app` does where `/home` is one. All are byte text. */
import { promises as fs } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { escapeRegExp, uniq } from "es-toolkit"
import { type RootNames, toBytes, toByteText } from "../../options/workspace"
import { PATH_END, PATH_START } from "./relocate"

export class Aliases implements RootNames {
  readonly paths: string[] = []
  readonly others: string[] = []
  private readonly tried = new Map<string, Promise<void>>()

  private constructor(private readonly root: string) {}

  /** `given` is the path as the user wrote it. The shell's `PWD` keeps the symlinks that `process.cwd()` resolves. */
  static async of(root: string, given: string): Promise<Aliases> {
    const aliases = new Aliases(root)
    const written = [resolve(given), resolve(process.env.PWD ?? "", given)].map(toByteText)
    for (const path of [root, ...written]) await aliases.add(path)
    for (const value of Object.values(process.env)) await aliases.learnFrom(toByteText(value ?? ""))
    return aliases
  }

  /** Only a path with the last component of a known one is looked up, as any other could be on a mount that hangs. */
  async learnFrom(text: string): Promise<void> {
    for (const end of uniq(this.paths.map((path) => `/${basename(path)}`))) {
      if (!text.includes(end)) continue
      const pattern = `(?=/)${PATH_START}(?:/[^/\\s"'\`:;,=()<>]+){0,32}?${escapeRegExp(end)}${PATH_END}`
      for (const [path] of text.matchAll(new RegExp(pattern, "g"))) await this.add(path)
    }
  }

  private add(path: string): Promise<void> {
    const tried = this.tried.get(path) ?? this.addIfAlias(path)
    this.tried.set(path, tried)
    return tried
  }

  private async addIfAlias(path: string): Promise<void> {
    if ((await fs.realpath(toBytes(path), "latin1").catch(() => null)) !== this.root) return
    const beside = await fs.readdir(toBytes(dirname(path)), "latin1").catch(() => [])
    const longer = beside.map((name) => join(dirname(path), name)).filter((one) => one !== path && one.startsWith(path))
    this.others.push(...longer)
    this.paths.push(path)
  }
}
