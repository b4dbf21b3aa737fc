/** A sandbox on the user's machine, local or over ssh, is a folder and the processes that have the sandbox's mark. */
import { markCommand } from "../../process/descendants"
import { askHost } from "../core/agent-links"
import type { Connection } from "../core/connection"
import { connectionOver, type Launcher, shellOver } from "../core/launcher"
import { ownName } from "../core/names"
import { requireNoMounts } from "../core/own-folder"
import { sh, succeed } from "../core/shell"

export const TREE_CUT = {
  what: "SIGKILL to every process of the sandbox",
  cannotShow: "The kernel keeps running and still flushes its page cache, so this is not a power cut.",
}

export class ProcessTrees {
  constructor(
    private readonly launch: Launcher,
    private readonly parent: string,
    private readonly node: string,
  ) {}

  async create(name: string): Promise<Connection> {
    await this.run("make the sandbox's folder", sh`mkdir -m 700 ${this.home(name)}`)
    return this.connection(name)
  }

  async connect(name: string): Promise<Connection | null> {
    const script = sh`if [ -d ${this.home(name)} ] && [ -O ${this.home(name)} ]; then echo found; fi`
    const found = await this.run("look for the sandbox", script)
    return found.includes("found") ? this.connection(name) : null
  }

  async delete(name: string): Promise<void> {
    const home = this.home(name)
    await askHost(shellOver(this.launch), this.node, "removeHome", { home, mark: name }).then(
      requireNoMounts,
      async (error: unknown) => {
        // On a host without a usable Node, the sandbox holds only its empty folders.
        const script = sh`[ ! -L ${home} ] && cd ${home} && [ ! -e bench.mjs ] && rmdir work private; rmdir ${home}`
        if ((await shellOver(this.launch).exec(script)).code !== 0) throw error
      },
    )
  }

  private async run(what: string, script: string): Promise<string> {
    return succeed(what, await shellOver(this.launch).exec(script))
  }

  private home(name: string): string {
    return `${this.parent}/${ownName(name)}`
  }

  private connection(name: string): Connection {
    const marked: Launcher = (argv) => this.launch(["sh", "-c", `${markCommand(name)} && exec "$@"`, "sh", ...argv])
    marked.loginShell = this.launch.loginShell
    const cut = (): Promise<void> => askHost(shellOver(this.launch), this.node, "killMarked", { mark: name })
    return { ...connectionOver(marked, this.home(name)), node: this.node, cut }
  }
}
