import { digestOf } from "../../../options/digest"
import type { Warning } from "../../../result/measurement-schema"
import { withChecksums } from "../../core/checksums"
import type { Connection } from "../../core/connection"
import { connectionOver } from "../../core/launcher"
import type { Provider, ProviderOptions, SandboxSpec } from "../../core/provider"
import { rememberSecrets } from "../../core/sandbox"
import { SANDBOX_HOME } from "../vendor"
import { adaptTemplate, requireOwnersKept } from "./admission"
import { classStore } from "./claims"
import { awaitReady } from "./events"
import { existingClaimStore } from "./existing-claim"
import { Kubectl, VERBS } from "./kubectl"
import { CONTAINER } from "./manifests"
import { type Json, readOverrides, secretValues } from "./overrides"
import { PodTemplate } from "./pod-template"
import { isRunning, type Pod, stateOf, whyEnded } from "./pods"

const DEFAULT_IMAGE = "node:22"

/** The ledger keeps the file's content for `teardown`, unless that may hold a secret. */
function overridesOf(options: ProviderOptions): Json | undefined {
  if (options.podOverrides === undefined) return undefined
  if (options.savedOverrides) return options.savedOverrides
  const { path, content } = readOverrides(options.podOverrides)
  const values = secretValues(content)
  rememberSecrets(Object.fromEntries(values.entries()))
  Object.assign(options, { podOverrides: path }, values.length === 0 && { savedOverrides: content })
  return content
}

/** A sandbox is a Pod, and a store is a PersistentVolumeClaim. */
export function kubernetesProvider(given: ProviderOptions): Provider {
  const options = { ...given, image: given.image ?? DEFAULT_IMAGE }
  const overrides = overridesOf(options)
  const kubectl = new Kubectl(options)
  const pods = new PodTemplate(options, overrides)
  const cluster = { kubectl, options, pods, boundOn: new Map<string, string>() }
  const warnings: Warning[] = []

  const connection = ({ metadata: { name }, spec }: Pod): Connection => ({
    ...withChecksums(connectionOver(kubectl.launcher(name, CONTAINER), SANDBOX_HOME)),
    machine: spec.nodeName,
    cut: () => kubectl.delete(["pods"], name, "--force", "--grace-period=0"),
    whyLost: () => whyEnded(kubectl, name),
  })

  const create = async (spec: SandboxSpec): Promise<Connection> => {
    await kubectl.create("create a Pod", pods.sandbox(spec))
    const dependsOn = spec.attachments.flatMap(({ source }) => (pods.existingClaims.has(source) ? [] : source))
    const wait = { resource: "pods", name: spec.name, isReady: isRunning, dependsOn } as const
    const { object, events } = await awaitReady(kubectl, wait)
    const pulled = events.some(
      ({ reason, involvedObject }) => reason === "Pulling" && involvedObject.name === spec.name,
    )
    return { ...connection(object), pulledImage: pulled }
  }

  const check = async (): Promise<string> => {
    const scope = await kubectl.pin()
    await kubectl.requireRights([...VERBS.map((verb) => `${verb} pods`), "create pods/exec", "list events"])
    warnings.push(...(await adaptTemplate(kubectl, pods, options)))
    return scope
  }

  return {
    name: "kubernetes",
    options,
    describe: () => {
      const { savedOverrides: _, ...shown } = options
      return { ...shown, ...(overrides && { podOverridesDigest: digestOf(JSON.stringify(overrides)) }) }
    },
    warnings,
    disposable: true,
    oneMachine: false,
    billed: false,
    shortLived: true,
    // Each sample of these is a new volume, and a driver may round its size up to a terabyte.
    rounds: { provision: 3 },
    volume: classStore(cluster, { spec: "volume" }),
    claim: (recipe) => (recipe.spec.startsWith("claim:") ? existingClaimStore : classStore)(cluster, recipe),
    cut: {
      what: "a forced deletion of the Pod",
      cannotShow:
        "The node keeps running and flushes its page cache as it unmounts the volume, so this is not a power cut.",
    },
    documented: { tools: { recreate: "lost" }, files: { recreate: "lost" }, volume: { recreate: "kept" } },
    nodeAdvice: `Choose an image that has Node 18 or later, such as --image ${DEFAULT_IMAGE}.`,
    check,
    version: async () => (await kubectl.run("ask for the version", ["version"])).trim().replaceAll("\n", ", "),
    manifests: (spec) => [pods.sandbox(spec)],
    beforeCreate: (spec) => requireOwnersKept(kubectl, pods, spec),
    create,
    whyWaiting: (name) => kubectl.waits.get(name),
    connect: async (name) => {
      const pod = await kubectl.get<Pod>("pods", name)
      return pod && stateOf(pod).running && !pod.metadata.deletionTimestamp ? connection(pod) : null
    },
    delete: (name) => kubectl.delete(["pods"], name),
  }
}
