import { resolve } from "node:path"
import { UsageError } from "../../result/failure"
import { type Launcher, shellOver } from "../core/launcher"
import { loginCommand } from "../core/login-shell"
import type { Provider, ProviderOptions } from "../core/provider"
import { requireProgram } from "../core/require-program"
import { ProcessTrees, TREE_CUT } from "./process-tree"

/** These override the user's config, which supplies everything else. */
const SSH_OPTIONS = [
  // A run cannot answer a prompt, and must notice a dead connection and report why it ended.
  ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "LogLevel=INFO"],
  // OpenSSH before 8.7 lacks some of the options below. This replaces the user's own list, so it has to cover that too.
  ["IgnoreUnknown=*"],
  // Settings for interactive logins must not replace the command or take its input.
  ["RemoteCommand=none", "SessionType=default", "StdinNull=no", "ForkAfterAuthentication=no"],
  // Nothing may add to the command's output, or interpret its input.
  ["PermitLocalCommand=no", "EscapeChar=none"],
  // Many connections are open at once, and only one could listen on a forwarded port.
  ["ClearAllForwardings=yes", "ForwardX11=no"],
  // An existing master is used. A command that became the master could not end before the others.
  ["ControlMaster=no"],
].flat()

/** Sandboxes are process trees, on the hosts in turn. `dir:` stores are made on the first. */
export function sshProvider({ hosts = [], scratch = "/var/tmp", sshConfig }: ProviderOptions): Provider {
  const [first] = hosts
  if (first === undefined) throw new UsageError("ssh needs at least one --host")
  const bad = hosts.find((host) => !/^[^-\s][^\s]*$/.test(host))
  if (bad !== undefined) throw new UsageError(`--host takes a host as ssh does; got ${JSON.stringify(bad)}`)
  if (!scratch.startsWith("/")) throw new UsageError("--scratch must be an absolute path on the host")

  const ssh = ["ssh", "-T", ...SSH_OPTIONS.flatMap((option) => ["-o", option]), ...(sshConfig ? ["-F", sshConfig] : [])]
  const launcher = (host: string): Launcher =>
    Object.assign((argv: string[]) => [...ssh, "--", host, loginCommand(argv)], { loginShell: true })
  const trees = hosts.map((host) => new ProcessTrees(launcher(host), scratch, "node"))
  // A name ends in its sandbox's number, so teardown can find the host after a crash.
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
        const argv = ["sh", "-c", 'echo "$(id -un)@$(uname -n)"']
        accounts.push(await requireProgram(argv, `"ssh ${host} true" must work without a prompt.`, launcher(host)))
      }
      return accounts.join(", ")
    },
    create: ({ name }) => treesOf(name).create(name),
    connect: (name) => treesOf(name).connect(name),
    delete: (name) => treesOf(name).delete(name),
  }
}
