import { resolve } from "node:path"
import { UsageError } from "../result/failure"
import { type Launcher, requireProgram, shellOver } from "../sandbox/program"
import type { Provider, ProviderOptions } from "../sandbox/provider"
import { quote } from "../sandbox/shell"
import { ProcessTrees, TREE_CUT } from "./process-tree"

/** A run cannot answer a prompt, and must notice a dead connection. All else is the user's own config. */
const SSH_OPTIONS = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15"]

/** Sandboxes are process trees, on the hosts in turn. `dir:` stores are made on the first. */
export function sshProvider({ hosts = [], scratch = "/var/tmp", sshConfig }: ProviderOptions): Provider {
  const [first] = hosts
  if (first === undefined) throw new UsageError("ssh needs at least one --host")
  const bad = hosts.find((host) => !/^[^-\s][^\s]*$/.test(host))
  if (bad !== undefined) throw new UsageError(`--host takes a host as ssh does; got ${JSON.stringify(bad)}`)
  if (!scratch.startsWith("/")) throw new UsageError("--scratch must be an absolute path on the host")

  const ssh = ["ssh", ...SSH_OPTIONS, ...(sshConfig ? ["-F", sshConfig] : [])]
  const launcher =
    (host: string): Launcher =>
    (argv) => [...ssh, "--", host, argv.map(quote).join(" ")]
  const trees = hosts.map((host) => new ProcessTrees(launcher(host), scratch))
  // A name ends in its sandbox's number, so the host is known again after a crash.
  const treesOf = (name: string): ProcessTrees =>
    trees[(Number(/\d+$/.exec(name)?.[0]) - 1) % trees.length] as ProcessTrees

  return {
    name: "ssh",
    options: { hosts, scratch, ...(sshConfig && { sshConfig: resolve(sshConfig) }) },
    disposable: false,
    oneMachine: new Set(hosts).size === 1,
    billed: false,
    host: { ...shellOver(launcher(first)), samePath: true, local: false },
    cut: TREE_CUT,
    nodeAdvice: "Install Node 18 or later on the host, where a command run by ssh finds it: ssh HOST node --version.",
    check: async () => {
      const accounts: string[] = []
      for (const host of new Set(hosts)) {
        const argv = launcher(host)(["sh", "-c", 'echo "$(id -un)@$(uname -n)"'])
        const printed = await requireProgram(argv, `"ssh ${host} true" must work without a prompt.`)
        accounts.push(printed.split("\n").at(-1) as string)
      }
      return accounts.join(", ")
    },
    create: ({ name }) => treesOf(name).create(name),
    connect: (name) => treesOf(name).connect(name),
    delete: (name) => treesOf(name).delete(name),
  }
}
