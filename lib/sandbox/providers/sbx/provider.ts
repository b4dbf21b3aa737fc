import { UsageError } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import type { Connection } from "../../core/connection"
import { localShell } from "../../core/launcher"
import { ownName } from "../../core/names"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import { requireProgram } from "../../core/require-program"
import { isAtLeast } from "../../core/sdk"
import type { Store } from "../../core/store"
import { waitFor } from "../../core/vendor-calls"
import { lazy, ON_SANDBOX_DISK, volumeStore } from "../vendor"
import { Sbx } from "./command"
import { holdSession, type Session } from "./session"

const GIB = 2 ** 30
const FUSE_SINCE = "0.51"
const LONGEST_TTL_MINUTES = 24 * 60

const SAVED_AT_EXIT: Warning = {
  code: "saved-at-exit",
  message:
    "A cloud volume is saved only when its sandbox exits, and the last exit wins. The write rows leave that saving out, so do not rank them against a store whose fsync is durable.",
}

function cloudVolume(sbx: Sbx): Store {
  const volume = volumeStore(
    (id) => sbx.run("create a volume", "volume", "create", id),
    async (id) => (await sbx.hasVolume(id)) && sbx.run("remove the volume", "volume", "rm", "--force", id),
  )
  return { ...volume, prepare: async () => ({ warnings: [SAVED_AT_EXIT] }) }
}

function localArguments({ attachments, template }: SandboxSpec, limits: string[], image?: string): string[] {
  const from = template ?? image
  const workspaces = attachments.map(({ source, readOnly }) => (readOnly ? `${source}:ro` : source))
  return [...limits, "--skills", "off", ...(from ? ["--template", from] : []), "shell", ...workspaces]
}

/** A cloud template has its own size and agent, and sbx refuses either as an argument. */
function cloudArguments({ attachments, lifetimeS, template }: SandboxSpec, limits: string[], image?: string): string[] {
  return [
    ...["--ttl", `${Math.min(Math.ceil(lifetimeS / 60), LONGEST_TTL_MINUTES)}m`, "--on-timeout", "delete"],
    ...attachments.flatMap(({ source, path }) => ["--volume", `${source}:${path}`]),
    ...(template ? ["--template", template] : [...limits, ...(image ? ["--image-ref", image] : ["shell"])]),
  ]
}

/** Docker Sandboxes: microVMs on this machine, or with `cloud` at Docker. */
export function sbxProvider(options: ProviderOptions): Provider {
  // The cloud sells fixed sizes, and the one with 2 CPUs has 4 GiB.
  const { cloud = false, image, cpus = 2, memoryBytes = (cloud ? 2 * cpus : 2) * GIB } = options
  if (!Number.isInteger(cpus)) throw new UsageError(`sbx takes a whole number for --cpus; got ${cpus}`)
  if (image?.startsWith("-")) throw new UsageError(`--image must name an image; got ${JSON.stringify(image)}`)
  const limits = ["--cpus", String(cpus), "--memory", `${Math.ceil(memoryBytes / 2 ** 20)}m`]
  const sbx = new Sbx(cloud)
  const sessions = new Map<string, Session>()

  const release = (name: string): void => {
    sessions.get(name)?.release()
    sessions.delete(name)
  }

  /** A cloud command returns before it has taken effect, and a volume is saved only when its sandbox ends. */
  const waitForStatus = async (name: string, status: "stopped" | "gone"): Promise<void> => {
    const hasStatus = async (): Promise<boolean> => ((await sbx.find(name))?.status ?? "gone") === status
    if (cloud) await waitFor(hasStatus, { seconds: 100, everyMs: 500, otherwise: `${name} is still not ${status}.` })
  }

  const stop = async (name: string): Promise<void> => {
    release(name)
    await sbx.run("stop the sandbox", "stop", name)
    await waitForStatus(name, "stopped")
  }

  const remove = async (name: string): Promise<void> => {
    try {
      await sbx.run("remove the sandbox", "rm", "--force", ownName(name))
    } finally {
      release(name)
    }
    await waitForStatus(name, "gone")
  }

  /** Version 0.53 removed the flag. */
  const hasPrivileged = lazy(async () => !cloud && sbx.hasFlag("--privileged", "exec"))

  const version = async (): Promise<string> => (await new Sbx(false).run("ask sbx for its version", "version")).trim()

  const connect = async (name: string, mounts: boolean, stoppable: boolean): Promise<Connection> => {
    const session = await holdSession(sbx, name, mounts && (await hasPrivileged()))
    release(name)
    sessions.set(name, session)
    const restart = async (): Promise<Connection> => {
      await stop(name)
      return connect(name, mounts, stoppable)
    }
    return {
      ...session.connection,
      ...(stoppable && { restart }),
      cut: () => remove(name),
      saveTemplate: async (template) => {
        if (!cloud) await stop(name)
        await sbx.run("save a template", "template", "save", name, template)
      },
    }
  }

  return {
    name: "sbx",
    options: { cloud, image, cpus, memoryBytes },
    disposable: true,
    oneMachine: !cloud,
    billed: cloud,
    ...(cloud ? { volume: cloudVolume(sbx) } : { host: { ...localShell, samePath: true, local: true } }),
    cut: {
      what: "sbx rm --force on the running sandbox",
      cannotShow: cloud
        ? "A volume is saved when its sandbox is removed, so this is not a crash."
        : "The VM may shut down cleanly, and the host still flushes its page cache, so this is not a power cut.",
    },
    documented: cloud
      ? { tools: ON_SANDBOX_DISK, files: ON_SANDBOX_DISK, volume: { recreate: "kept" } }
      : {
          tools: ON_SANDBOX_DISK,
          files: ON_SANDBOX_DISK,
          engine: { ...ON_SANDBOX_DISK, template: "lost" },
          workspace: { restart: "kept", recreate: "kept", template: "lost" },
        },
    check: async () => {
      await requireProgram(["sbx", "version"], "Install Docker Sandboxes: https://docs.docker.com/ai/sandboxes/")
      return sbx.account()
    },
    checkFuse: async () => {
      const [found] = /\d+\.\d+\.\d+/.exec(await version()) ?? []
      if (cloud || !found || isAtLeast(found, FUSE_SINCE)) return
      throw new UsageError(`FUSE needs sbx ${FUSE_SINCE} or later, and this is ${found}. Upgrade Docker Sandboxes.`)
    },
    version,
    // The help is read here so that no timed step includes it.
    prepare: async () => void (await hasPrivileged()),
    create: async (spec) => {
      const args = (cloud ? cloudArguments : localArguments)(spec, limits, image)
      // A saved template is in no registry, and sbx would try to pull it.
      const noPull = spec.template && !cloud && (await sbx.hasFlag("--pull", "create")) ? ["--pull", "never"] : []
      await sbx.run("create a sandbox", "create", "--name", spec.name, ...noPull, ...args)
      // A cloud sandbox that has a volume cannot be stopped.
      return connect(spec.name, spec.mounts, !cloud || spec.attachments.length === 0)
    },
    connect: async (name) => ((await sbx.find(name))?.status === "running" ? connect(name, true, !cloud) : null),
    delete: async (name) => ((await sbx.find(name)) ? remove(name) : release(name)),
    deleteTemplate: async (name) => {
      const listed = await sbx.run("list the templates", "template", "ls")
      if (!listed.split(/[^\w-]+/).includes(name)) return
      // Older versions neither ask for a confirmation nor know the flag that skips it.
      const hasForce = await sbx.hasFlag("--force", "template", "rm")
      await sbx.run("remove the template", "template", "rm", ...(hasForce ? ["--force"] : []), ownName(name))
    },
    close: async () => {
      for (const name of [...sessions.keys()]) release(name)
    },
  }
}
