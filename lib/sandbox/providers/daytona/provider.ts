import { Failure, UsageError } from "../../../result/failure"
import { ownName } from "../../core/names"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import type { Store } from "../../core/store"
import { waitFor } from "../../core/vendor-calls"
import { countingRetries, creationLimit, HOSTED, lazy, USUAL_PERSISTENCE, volumeStore } from "../vendor"
import { daytonaConnection } from "./connection"
import {
  calls,
  type DaytonaClient,
  type DaytonaSandbox,
  type DaytonaVolume,
  openDaytona,
  type SandboxParams,
  WAIT_S,
} from "./sdk"

const GIB = 2 ** 30

/** As in the published recipe. */
const VOLUME_POLL_MS = 250

const CREATING = ["pending_create", "creating"]
const DELETING = ["pending_delete", "deleting", "deleted"]

function daytonaVolume(client: () => Promise<DaytonaClient>): Store {
  const find = async (id: string): Promise<DaytonaVolume | null> => {
    const { volume } = await client()
    return calls.find("look for the Volume", () => volume.get(id))
  }

  /** Waits until the creation has succeeded or failed. `known` saves the first request. */
  const waitUntilCreated = async (id: string, known?: DaytonaVolume): Promise<{ volume: DaytonaVolume | null }> => {
    const unread = [known]
    const ask = async (): Promise<{ volume: DaytonaVolume | null } | false> => {
      const volume = unread.pop() ?? (await find(id))
      return !CREATING.includes(volume?.state ?? "") && { volume }
    }
    return waitFor(ask, {
      seconds: WAIT_S,
      everyMs: VOLUME_POLL_MS,
      otherwise: "Daytona was still creating the Volume.",
    })
  }

  const create = async (id: string): Promise<void> => {
    const daytona = await client()
    const request = async (isRetry: boolean): Promise<DaytonaVolume> =>
      (isRetry && (await find(id))) || daytona.volume.create(id)
    const { volume } = await waitUntilCreated(id, await calls.call("create a Volume", request))
    if (volume?.state === "ready") return
    const message = `Daytona's Volume did not become ready: its state is ${volume?.state ?? "gone"}. ${volume?.errorReason ?? ""}`
    throw new Failure({ code: "NOT_READY", message: message.trim() })
  }

  const remove = async (id: string): Promise<void> => {
    const daytona = await client()
    const { volume } = await waitUntilCreated(id)
    if (!volume || DELETING.includes(volume.state)) return
    await calls.find("delete the Volume", () => daytona.volume.delete(volume), { busy: [409] })
  }

  return volumeStore(create, remove)
}

/** Returns no fields for Daytona's default snapshot. */
function machineOf({ image, cpus, memoryBytes }: ProviderOptions): Pick<SandboxParams, "image" | "resources"> {
  const memory = memoryBytes === undefined ? undefined : memoryBytes / GIB
  if (![cpus ?? 1, memory ?? 1].every(Number.isInteger)) {
    throw new UsageError("Daytona takes a whole number for --cpus, and --memory in whole GiB")
  }
  if (image) return { image, resources: { cpu: cpus, memory } }
  if (cpus === undefined && memory === undefined) return {}
  throw new UsageError(
    "Daytona's default snapshot has a fixed size: add --image, such as node:22, to --cpus and --memory",
  )
}

export function daytonaProvider(options: ProviderOptions): Provider {
  const { image, cpus, memoryBytes, region = "us" } = options
  const machine = machineOf(options)
  const open = lazy(() => openDaytona(region))
  const client = async (): Promise<DaytonaClient> => (await open()).client

  const find = async (name: string, what = "look for the sandbox"): Promise<DaytonaSandbox | null> => {
    const daytona = await client()
    const sandbox = await calls.find(what, () => daytona.get(name))
    return sandbox?.state === "destroyed" ? null : sandbox
  }

  const start = async ({ name, attachments, lifetimeS, template }: SandboxSpec): Promise<DaytonaSandbox> => {
    const daytona = await client()
    const volumes: SandboxParams["volumes"] = []
    for (const { source, path } of attachments) {
      const { id } = await calls.call("look for the Volume", () => daytona.volume.get(source))
      volumes.push({ volumeId: id, mountPath: path })
    }
    const params: SandboxParams = {
      ...(template ? { snapshot: template } : machine),
      name,
      labels: { "archil-bench": "true" },
      volumes,
      // A running command does not count as activity, so the default of 15 minutes would stop a slow npm ci.
      autoStopInterval: 0,
      autoPauseInterval: 0,
      ttlMinutes: Math.ceil(lifetimeS / 60),
    }
    return calls.call("create a sandbox", async (isRetry) => {
      const earlier = isRetry && (await find(name))
      if (!earlier) return daytona.create(params, { timeout: WAIT_S })
      await earlier.waitUntilStarted(WAIT_S)
      return earlier
    })
  }

  return {
    ...HOSTED,
    name: "daytona",
    options: { image, cpus, memoryBytes, region },
    rounds: { provision: 10, visibility: 10 },
    volume: daytonaVolume(client),
    cut: {
      what: "Daytona's forced stop, which is SIGKILL to the sandbox",
      cannotShow: "The host and its client for the Volume keep running, so this is not a power cut.",
    },
    documented: USUAL_PERSISTENCE,
    check: async () => {
      await find("archil-bench", "sign in")
      return (await open()).scope
    },
    beforeCreate: creationLimit(300, 60),
    create: countingRetries(async (spec) => daytonaConnection(await start(spec))),
    connect: async (name) => {
      const sandbox = await find(name)
      return sandbox?.state === "started" ? daytonaConnection(sandbox) : null
    },
    delete: async (name) => {
      // Unless it is told to wait, the SDK returns while the sandbox still holds its Volumes.
      const remove = async (): Promise<void> => (await find(ownName(name)))?.delete(WAIT_S, true)
      await calls.find("delete the sandbox", remove, { busy: [409] })
    },
    deleteTemplate: async (name) => {
      const { snapshot } = await client()
      await calls.find("delete the snapshot", () => snapshot.delete(ownName(name)))
    },
  }
}
