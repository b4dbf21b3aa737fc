import { UsageError } from "../../../result/failure"
import type { Connection } from "../../core/connection"
import { ownName } from "../../core/names"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import { sh, succeed } from "../../core/shell"
import type { Store } from "../../core/store"
import { countingRetries, HOSTED, lazy, volumeStore } from "../vendor"
import { modalConnection } from "./connection"
import { calls, type ModalClient, type ModalSandbox, openModal } from "./sdk"

const APP = "archil-bench"
const IMAGE = "node:22.20.0-slim"
const PACKAGES =
  "RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl fuse3 git sqlite3"
const MIB = 1 << 20

function modalVolume(client: () => Promise<ModalClient>): Store {
  const create = async (id: string): Promise<void> => {
    const { volumes } = await client()
    await calls.call("create a Volume", () => volumes.fromName(id, { createIfMissing: true, version: 2 }))
  }
  const remove = async (id: string): Promise<void> => {
    const { volumes } = await client()
    await calls.call("delete the Volume", () => volumes.delete(id, { allowMissing: true }))
  }
  return {
    ...volumeStore(create, remove),
    commit: ({ path }) => sh`sync ${path}`,
    whyNoVisibility:
      "A sandbox sees others' writes only after it reloads the Volume, and Modal's VM sandboxes cannot reload.",
  }
}

export function modalProvider(options: ProviderOptions): Provider {
  const { image = IMAGE, cpus = 2, memoryBytes = 4096 * MIB, region = "us-west" } = options
  if (memoryBytes % MIB !== 0) throw new UsageError("Modal takes --memory in whole MiB, such as 4GiB")
  const sandboxes = new Map<string, ModalSandbox>()
  let opened: ModalClient | undefined
  const open = lazy(openModal)
  const client = async (): Promise<ModalClient> => (opened = (await open()).client)

  const build = lazy(async () => {
    const { apps, images } = await client()
    return calls.call(`build the image ${image}`, async () => {
      const app = await apps.fromName(APP, { createIfMissing: true })
      const base = images.fromRegistry(image)
      return { app, image: await (image === IMAGE ? base.dockerfileCommands([PACKAGES]) : base).build(app) }
    })
  })

  const start = async ({ name, attachments, lifetimeS, template }: SandboxSpec): Promise<Connection> => {
    const modal = await client()
    const base = await build()
    const sandbox = await calls.call("create a sandbox", async () => {
      const volumes: Record<string, object> = {}
      for (const { source, path } of attachments) volumes[path] = await modal.volumes.fromName(source, { version: 2 })
      return modal.sandboxes.create(base.app, template ? await modal.images.fromName(template) : base.image, {
        name,
        command: ["sleep", "infinity"],
        runtime: "vm",
        cpu: cpus,
        memoryMiB: memoryBytes / MIB,
        regions: [region],
        volumes,
        timeoutMs: Math.ceil(lifetimeS) * 1000,
      })
    })
    sandboxes.set(name, sandbox)
    const connection = modalConnection(sandbox)
    // The create call returns before the sandbox has a machine.
    succeed("start the sandbox", await connection.exec("true"))
    return connection
  }

  /** Modal finds only sandboxes that have not ended. */
  const find = async (name: string): Promise<ModalSandbox | null> => {
    const modal = await client()
    const found = await calls.find("look for the sandbox", () => modal.sandboxes.fromName(APP, name))
    if (found && !sandboxes.has(name)) sandboxes.set(name, found)
    return found && (sandboxes.get(name) as ModalSandbox)
  }

  const onDisk = { recreate: "lost", template: "kept" } as const
  return {
    ...HOSTED,
    name: "modal",
    options: { image, cpus, memoryBytes, region },
    volume: modalVolume(client),
    cut: {
      what: "Modal's terminate, the only stop it has",
      cannotShow: "Modal commits a Volume when a sandbox ends, so this is not a host failure.",
    },
    documented: { tools: onDisk, files: onDisk, volume: { recreate: "kept" } },
    check: async () => {
      const { volumes } = await client()
      await calls.find("sign in", () => volumes.fromName(APP))
      return (await open()).scope
    },
    prepare: async () => void (await build()),
    create: countingRetries(start),
    connect: async (name) => {
      const sandbox = await find(name)
      return sandbox && modalConnection(sandbox)
    },
    delete: async (name) => {
      // A lookup by name misses a sandbox that is ending, and its last Volume commit would not be waited for.
      const sandbox = sandboxes.get(ownName(name)) ?? (await find(name))
      if (sandbox) await calls.find("terminate the sandbox", () => sandbox.terminate({ wait: true }))
      sandboxes.get(name)?.detach()
      sandboxes.delete(name)
    },
    deleteTemplate: async (name) => {
      const { images } = await client()
      await calls.find("delete the snapshot", async () => images.delete((await images.fromName(ownName(name))).imageId))
    },
    close: async () => {
      for (const sandbox of sandboxes.values()) sandbox.detach()
      sandboxes.clear()
      opened?.close()
    },
  }
}
