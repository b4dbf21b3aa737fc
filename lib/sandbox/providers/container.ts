import { runProgram } from "../../process/spawn"
import { UsageError } from "../../result/failure"
import type { Connection } from "../core/connection"
import { connectionOver, localShell } from "../core/launcher"
import { ownName } from "../core/names"
import type { Provider, ProviderOptions, SandboxSpec } from "../core/provider"
import { requireProgram } from "../core/require-program"
import { succeed } from "../core/shell"
import type { Attachment } from "../core/store"
import { IDLE_SCRIPT, ON_SANDBOX_DISK, SANDBOX_HOME, volumeStore } from "./vendor"

type Engine = "docker" | "podman"

const LABEL = "--label=archil-bench=true"

const IDENTITY: Record<Engine, string> = {
  docker: "{{if .DockerRootDir}}{{.Name}}:{{.DockerRootDir}}{{end}}",
  podman: "{{.Host.Hostname}}:{{.Store.GraphRoot}}",
}

/** The option is a line of CSV. */
function mountOption({ kind, source, path }: Attachment): string {
  const fields = [`type=${kind === "folder" ? "bind" : "volume"}`, `source=${source}`, `target=${path}`]
  return `--mount=${fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(",")}`
}

/** Docker and podman, through their common command line. */
export function containerProvider(engine: Engine, { image = "node:22", cpus, memoryBytes }: ProviderOptions): Provider {
  if (!/^\w/.test(image)) throw new UsageError(`--image must name an image; got ${JSON.stringify(image)}`)
  const run = async (what: string, ...args: string[]): Promise<string> =>
    succeed(what, await runProgram([engine, ...args]))
  const isListed = async (name: string, ...args: string[]): Promise<boolean> =>
    (await run(`ask ${engine} for ${name}`, ...args))
      .split("\n")
      .some((line) => line.replace(/^localhost\//, "") === name)
  const isContainer = (name: string, ...flags: string[]): Promise<boolean> =>
    isListed(name, "ps", ...flags, `--filter=name=${name}`, "--format={{.Names}}")

  const connection = (name: string): Connection => ({
    ...connectionOver((argv) => [engine, "exec", "--interactive", name, ...argv], SANDBOX_HOME),
    cut: async () => void (await run("kill the container", "kill", name)),
    restart: async () => {
      await run("stop the container", "stop", name)
      await run("start the container", "start", name)
      return connection(name)
    },
    bytesOnHost: async () =>
      JSON.parse(
        await run("measure the container", "container", "inspect", "--size", "--format={{json .SizeRw}}", name),
      ),
    saveTemplate: async (template) => void (await run("commit the container", "commit", name, template)),
  })

  const create = async ({ name, attachments, mounts, lifetimeS, template }: SandboxSpec): Promise<Connection> => {
    const options = ["--detach", `--name=${name}`, LABEL, "--user=0", "--entrypoint=sh"]
    if (cpus !== undefined) options.push(`--cpus=${cpus}`)
    if (memoryBytes !== undefined) options.push(`--memory=${memoryBytes}`)
    if (mounts) options.push("--device=/dev/fuse", "--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined")
    options.push(...attachments.map(mountOption))
    await run("start a container", "run", ...options, template ?? image, "-c", IDLE_SCRIPT, String(lifetimeS))
    return connection(name)
  }

  const volume = volumeStore(
    (id) => run("create a volume", "volume", "create", LABEL, id),
    async (id) =>
      (await isListed(id, "volume", "ls", "--format={{.Name}}")) && run("remove the volume", "volume", "rm", id),
  )

  const onMount = { restart: "kept", recreate: "kept", template: "lost" } as const
  return {
    name: engine,
    options: { image, cpus, memoryBytes },
    disposable: true,
    oneMachine: true,
    billed: false,
    host: { ...localShell, samePath: false, local: true },
    volume,
    cut: {
      what: `${engine} kill, which is SIGKILL to the container`,
      cannotShow: "The host's kernel keeps running and still flushes its page cache, so this is not a power cut.",
    },
    documented: { tools: ON_SANDBOX_DISK, files: ON_SANDBOX_DISK, workspace: onMount, volume: onMount },
    nodeAdvice: "Choose an image that has Node 18 or later, such as --image node:22.",
    check: async () => {
      const argv = [engine, "info", `--format=${IDENTITY[engine]}`]
      const identity = await requireProgram(argv, `Install ${engine} and check that "${engine} info" works.`)
      if (!identity) throw new UsageError(`${engine} has no engine to talk to. Check that "${engine} info" works.`)
      return `the ${engine} engine ${identity}`
    },
    version: async () => (await run(`ask ${engine} for its version`, "--version")).trim(),
    prepare: async () => {
      if ((await runProgram([engine, "image", "inspect", image])).code !== 0) await run(`pull ${image}`, "pull", image)
    },
    create,
    connect: async (name) => ((await isContainer(name)) ? connection(name) : null),
    delete: async (name) => {
      if (await isContainer(name, "--all"))
        await run("remove the container", "rm", "--force", "--volumes", ownName(name))
    },
    deleteTemplate: async (name) => {
      if (await isListed(name, "images", "--format={{.Repository}}"))
        await run("remove the image", "rmi", ownName(name))
    },
  }
}
