import { setMaxListeners } from "node:events"
import { resolve } from "node:path"
import * as v from "valibot"
import { digestOf } from "../../../options/digest"
import { succeeds } from "../../../process/retry"
import { COMMAND_VARIABLE, RUN_COMMAND } from "../../../process/shell-command"
import { timeoutSignal } from "../../../process/timeout"
import { UsageError } from "../../../result/failure"
import { askHost } from "../../core/agent-links"
import { withChecksums } from "../../core/checksums"
import type { Connection } from "../../core/connection"
import { checkDescription, mayBeSaved, parseDescription, readDescription, Text } from "../../core/description-file"
import { runLabelled, stopLabelled } from "../../core/labelled-script"
import { ownName } from "../../core/names"
import type { Provider, ProviderOptions } from "../../core/provider"
import { detachable, type Exit, enterFolder, exportsOf, succeed } from "../../core/shell"
import { connectionThroughSh } from "./connection"

const ProviderFileSchema = v.object(
  { name: Text, create: Text, exec: Text, delete: Text, local: v.optional(v.boolean("must be true or false")) },
  "is missing",
)

const CLEAN_UP_S = 10

export function isProviderFile(name: string): boolean {
  return /\.jsonc?$/i.test(name)
}

function read(path: string): unknown {
  const value = parseDescription(readDescription("provider", path), path)
  if (Object.hasOwn(Object(value), "mount")) throw new UsageError(`${path} is a store file. Give it as --store ${path}`)
  return value
}

/** Whether a failed command says that this very sandbox does not exist. A refused sign-in does not name it. */
function saysMissing({ stdout, stderr }: Exit, name: string): boolean {
  const lines = `${stdout}\n${stderr}`.split("\n")
  return lines.some((line) => line.includes(name) && /not found|no such|not exist/i.test(line))
}

/** A provider described by three shell commands, which run on the user's machine in `cwd`. */
export function fileProvider({ path, cwd, content }: NonNullable<ProviderOptions["file"]>): Provider {
  const file = checkDescription(ProviderFileSchema, content ?? read(path), path)
  let closed = new AbortController()
  const run = (step: "create" | "delete", env: Record<string, string> & { BENCH_SANDBOX: string }): Promise<Exit> => {
    setMaxListeners(0, closed.signal)
    const script = exportsOf(env) + enterFolder(cwd) + detachable(file[step])
    return runLabelled(`${env.BENCH_SANDBOX}-${step}`, script, closed.signal)
  }
  const connection = (name: string): Connection => {
    const env = { BENCH_SANDBOX: name, [COMMAND_VARIABLE]: enterFolder(cwd) + file.exec }
    return withChecksums(connectionThroughSh(["sh", "-c", RUN_COMMAND], env, `/var/tmp/${ownName(name)}`))
  }

  return {
    name: file.name,
    options: { file: { path: resolve(path), cwd, ...(mayBeSaved(file) && { content: file }) } },
    describe: () => ({ file: { name: file.name, path: resolve(path), cwd, digest: digestOf(JSON.stringify(file)) } }),
    disposable: true,
    oneMachine: file.local === true,
    billed: !file.local,
    nodeAdvice: `Make the create command of ${path} use an image that has Node 18 or later.`,
    check: async () => "its provider file",
    create: async ({ name, lifetimeS, mounts }) => {
      const env = { BENCH_SANDBOX: name, BENCH_LIFETIME: String(lifetimeS), BENCH_FUSE: mounts ? "1" : "" }
      succeed(`run the create command of ${file.name}`, await run("create", env))
      return connection(name)
    },
    connect: async (name) => ((await connection(name).exec("true")).code === 0 ? connection(name) : null),
    delete: async (name) => {
      // A command that a killed run left running could otherwise create the sandbox again.
      stopLabelled([`${name}-create`, `${name}-delete`])
      // The sandbox may share /var/tmp with its host. If this fails, the sandbox is gone or its deletion does the same.
      const inside = connection(name)
      const input = { home: inside.home, mark: name }
      await succeeds(askHost(inside, "node", "removeHome", input, timeoutSignal(CLEAN_UP_S)))
      const exit = await run("delete", { BENCH_SANDBOX: name })
      if (!saysMissing(exit, name)) succeed(`run the delete command of ${file.name}`, exit)
    },
    close: async () => {
      closed.abort()
      closed = new AbortController()
    },
  }
}
