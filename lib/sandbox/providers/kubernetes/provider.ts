import { Failure } from "../../../result/failure"
import { withChecksums } from "../../core/checksums"
import type { Connection } from "../../core/connection"
import { connectionOver } from "../../core/launcher"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import { SANDBOX_HOME } from "../vendor"
import { claimStore } from "./claims"
import { awaitReady } from "./events"
import { Kubectl, VERBS } from "./kubectl"
import { CONTAINER, DEFAULT_IMAGE, sandboxPod } from "./manifests"

interface Reason {
  reason?: string
  message?: string
}

interface Pod {
  metadata: { name: string; deletionTimestamp?: string }
  spec: { nodeName?: string }
  status?: Reason & {
    phase?: string
    containerStatuses?: { name: string; state: { running?: object; waiting?: Reason; terminated?: Reason } }[]
  }
}

/** The reasons for which a container waits while all is well. */
const STARTING = ["ContainerCreating", "PodInitializing"]

function stateOf({ status }: Pod): { running?: object; waiting?: Reason; terminated?: Reason } {
  return status?.containerStatuses?.find(({ name }) => name === CONTAINER)?.state ?? {}
}

function isRunning(pod: Pod): boolean {
  const { running, waiting, terminated } = stateOf(pod)
  const stuck = waiting?.reason && !STARTING.includes(waiting.reason) ? waiting : undefined
  const cause = stuck ?? terminated ?? (pod.status?.phase === "Failed" ? pod.status : undefined)
  if (!cause) return Boolean(running)
  const message = `The Pod ${pod.metadata.name} cannot start. ${[cause.reason, cause.message].filter(Boolean).join(": ")}`
  throw new Failure({ code: "NOT_STARTED", message })
}

/** A sandbox is a Pod, and a store is a PersistentVolumeClaim. */
export function kubernetesProvider(given: ProviderOptions): Provider {
  const options = { ...given, image: given.image ?? DEFAULT_IMAGE }
  const kubectl = new Kubectl(options)
  const cluster = { kubectl, options, boundOn: new Map<string, string>() }

  const connection = ({ metadata: { name }, spec }: Pod): Connection => ({
    ...withChecksums(connectionOver(kubectl.launcher(name, CONTAINER), SANDBOX_HOME)),
    machine: spec.nodeName,
    cut: () => kubectl.delete(["pods"], name, "--force", "--grace-period=0"),
  })

  const create = async (spec: SandboxSpec): Promise<Connection> => {
    await kubectl.create("create a Pod", sandboxPod(options, spec))
    const dependsOn = spec.attachments.map(({ source }) => source)
    const wait = { resource: "pods", name: spec.name, isReady: isRunning, dependsOn } as const
    const { object, events } = await awaitReady(kubectl, wait)
    const pulled = events.some(
      ({ reason, involvedObject }) => reason === "Pulling" && involvedObject.name === spec.name,
    )
    return { ...connection(object), pulledImage: pulled }
  }

  return {
    name: "kubernetes",
    options,
    disposable: true,
    oneMachine: false,
    billed: false,
    shortLived: true,
    volume: claimStore(cluster, { spec: "volume" }),
    claim: (recipe) => claimStore(cluster, recipe),
    cut: {
      what: "a forced deletion of the Pod",
      cannotShow:
        "The node keeps running and flushes its page cache as it unmounts the volume, so this is not a power cut.",
    },
    documented: { tools: { recreate: "lost" }, files: { recreate: "lost" }, volume: { recreate: "kept" } },
    nodeAdvice: `Choose an image that has Node 18 or later, such as --image ${DEFAULT_IMAGE}.`,
    check: async () => {
      const scope = await kubectl.pin()
      await kubectl.requireRights([...VERBS.map((verb) => `${verb} pods`), "create pods/exec", "list events"])
      return scope
    },
    version: async () => (await kubectl.run("ask for the version", ["version"])).trim().replaceAll("\n", ", "),
    manifests: (spec) => [sandboxPod(options, spec)],
    create,
    connect: async (name) => {
      const pod = await kubectl.get<Pod>("pods", name)
      return pod && stateOf(pod).running && !pod.metadata.deletionTimestamp ? connection(pod) : null
    },
    delete: (name) => kubectl.delete(["pods"], name),
  }
}
