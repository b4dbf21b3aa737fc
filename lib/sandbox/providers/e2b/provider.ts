import { Failure } from "../../../result/failure"
import { redactExcerpt } from "../../../result/redact"
import type { Connection } from "../../core/connection"
import { ownName } from "../../core/names"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import type { Store } from "../../core/store"
import { countingRetries, creationLimit, HOSTED, lazy, PlanLimit, USUAL_PERSISTENCE, volumeStore } from "../vendor"
import { e2bConnection } from "./connection"
import { allPages, calls, diagnose, type E2b, openE2b, type SandboxInfo } from "./sdk"

/** A sandbox has no name at E2B, so the name in the ledger is kept under this metadata key. */
const NAME_KEY = "archil-bench"

/** Connecting can only lengthen a sandbox's lifetime. This is enough to unmount its stores. */
const RECONNECT_LIFETIME_MS = 300_000

function secondsAllowedBy({ message }: Error): number {
  return Number(/Timeout cannot be greater than (\d+) hours/.exec(message)?.[1] ?? 0) * 3600
}

async function findSandboxes(e2b: E2b, name: string, what = "look for the sandbox"): Promise<SandboxInfo[]> {
  const query = { metadata: { [NAME_KEY]: name }, state: ["running" as const, "paused" as const] }
  const listed = await calls.call(what, () => allPages(e2b.Sandbox.list({ ...e2b.access, query })))
  // These sandboxes may be killed, so the service's filter is checked again.
  return listed.filter(({ metadata }) => metadata[NAME_KEY] === name)
}

async function findSnapshots({ Sandbox, access }: E2b, name: string): Promise<string[]> {
  const listed = await calls.call("look for the snapshot", () => allPages(Sandbox.listSnapshots({ ...access, name })))
  // A full name is team/name:tag.
  const matches = (fullName: string): boolean => fullName.replace(/^.*\/|:.*$/g, "") === name
  return listed.filter(({ names }) => names.some(matches)).map(({ snapshotId }) => snapshotId)
}

async function findVolumes({ Volume, access }: E2b, id: string): Promise<string[]> {
  const volumes = await calls.call("list the volumes", () => Volume.list(access))
  return volumes.filter(({ name }) => name === id).map(({ volumeId }) => volumeId)
}

/** The key has passed the sign-in, so a 403 here is about volumes. Older servers answer 400. */
function isNotEnabled(error: Error): boolean {
  return diagnose(error).status === 403 || /volumes is not enabled/.test(error.message)
}

function e2bVolume(open: () => Promise<E2b>): Store {
  /** These were never created, and the listing that would show it may be refused too. */
  const refused = new Set<string>()
  const create = async (id: string): Promise<void> => {
    const e2b = await open()
    await calls.call("create a volume", async (isRetry) => {
      if (isRetry && (await findVolumes(e2b, id)).length > 0) return
      await e2b.Volume.create(id, e2b.access).catch((error: Error) => {
        if (!isNotEnabled(error)) throw error
        refused.add(id)
        const message = `E2B has not enabled volumes for this team (${redactExcerpt(error.message)}). Ask E2B for them, or use --store disk.`
        throw new Failure({ code: "NOT_ENABLED", message })
      })
    })
  }
  const remove = async (id: string): Promise<void> => {
    if (refused.has(id)) return
    const e2b = await open()
    for (const volumeId of await findVolumes(e2b, id)) {
      await calls.call("delete the volume", () => e2b.Volume.destroy(volumeId, e2b.access))
    }
  }
  return volumeStore(create, remove)
}

export function e2bProvider({ image = "base" }: ProviderOptions): Provider {
  const open = lazy(openE2b)
  const plan = new PlanLimit(secondsAllowedBy)

  const start = async ({ name, attachments, lifetimeS, template }: SandboxSpec): Promise<Connection> => {
    const e2b = await open()
    const [source] = template ? await findSnapshots(e2b, template) : [image]
    if (!source) throw new Failure({ code: "NO_TEMPLATE", message: `E2B does not list the snapshot ${template}.` })
    const mounts = attachments.map(({ path, source: volume }) => [path, volume])
    // The account may have no volumes, so an empty list is not sent.
    const volumeMounts = mounts.length > 0 ? Object.fromEntries(mounts) : undefined
    return calls.call("create a sandbox", async (isRetry) => {
      const [earlier] = isRetry ? await findSandboxes(e2b, name) : []
      return plan.apply(lifetimeS, async (seconds) => {
        const options = { ...e2b.access, timeoutMs: Math.ceil(seconds) * 1000 }
        const sandbox = earlier
          ? await e2b.Sandbox.connect(earlier.sandboxId, options)
          : await e2b.Sandbox.create(source, { ...options, metadata: { [NAME_KEY]: name }, volumeMounts })
        return e2bConnection(e2b, sandbox, options.timeoutMs)
      })
    })
  }

  return {
    ...HOSTED,
    name: "e2b",
    options: { image },
    volume: e2bVolume(open),
    volumesAreOptional: true,
    cut: {
      what: "E2B's kill, which ends the sandbox's virtual machine",
      cannotShow: "The host and the volume's service keep running, so this is not a failure of either.",
    },
    documented: USUAL_PERSISTENCE,
    check: async () => {
      const e2b = await open()
      await findSandboxes(e2b, NAME_KEY, "sign in")
      return e2b.scope
    },
    beforeCreate: creationLimit(1, 1),
    create: countingRetries(start),
    connect: async (name) => {
      const e2b = await open()
      // Connecting to a paused sandbox would resume it.
      const running = (await findSandboxes(e2b, name)).find(({ state }) => state === "running")
      if (!running) return null
      const options = { ...e2b.access, timeoutMs: RECONNECT_LIFETIME_MS }
      const sandbox = await calls.find("connect to the sandbox", () => e2b.Sandbox.connect(running.sandboxId, options))
      return sandbox && e2bConnection(e2b, sandbox, RECONNECT_LIFETIME_MS)
    },
    delete: async (name) => {
      const e2b = await open()
      for (const { sandboxId } of await findSandboxes(e2b, ownName(name))) {
        await calls.find("kill the sandbox", () => e2b.Sandbox.kill(sandboxId, e2b.access))
      }
    },
    deleteTemplate: async (name) => {
      const e2b = await open()
      for (const id of await findSnapshots(e2b, ownName(name))) {
        await calls.find("delete the snapshot", () => e2b.Sandbox.deleteSnapshot(id, e2b.access))
      }
    },
  }
}
