/** The manifests of one provider's Pods. */
import { basename } from "node:path"
import { pickBy } from "es-toolkit"
import { TAINT } from "../../../options/table"
import type { ProviderOptions, SandboxSpec } from "../../core/provider"
import { IDLE_SCRIPT } from "../vendor"
import { CONTAINER, metadata, RUN_LABEL, runOf } from "./manifests"
import { type Json, withOverrides } from "./overrides"
import { formatQuantity, parseQuantity } from "./quantity"

/** The user `node` of the default image. */
const DEFAULT_USER = 1000

/** Without these, Karpenter and the cluster autoscaler may evict a Pod in order to free its node. */
const NO_EVICTION = {
  "karpenter.sh/do-not-disrupt": "true",
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}

const DISK = "ephemeral-storage"

export type Resources = Partial<Record<"requests" | "limits", Record<string, string | undefined>>>

/** The user's own claim, in which nothing may change. */
export interface ExistingClaim {
  /** The node that has it attached, if no other node can mount it meanwhile. */
  node?: string
}

function toleration(text: string): object {
  const [, key = text, value, effect] = TAINT.exec(text) ?? []
  return { key, operator: value === undefined ? "Exists" : "Equal", value, effect }
}

function nodeTerm(operator: "In" | "NotIn", node: string): object {
  return { matchFields: [{ key: "metadata.name", operator, values: [node] }] }
}

function preferNodes(operator: "In" | "NotIn", nodes: string[]): object | undefined {
  const terms = nodes.map((node) => ({ weight: 100, preference: nodeTerm(operator, node) }))
  return nodes.length > 0 ? { preferredDuringSchedulingIgnoredDuringExecution: terms } : undefined
}

/** About the other Pods of the run. It is a preference, so that any cluster can schedule the Pod. */
function preferPods(name: string, ...topologyKeys: string[]): object {
  const labelSelector = { matchLabels: { [RUN_LABEL]: runOf(name) } }
  const terms = topologyKeys.map((topologyKey) => ({ weight: 100, podAffinityTerm: { labelSelector, topologyKey } }))
  return { preferredDuringSchedulingIgnoredDuringExecution: terms }
}

export class PodTemplate {
  /** Whether the cluster chooses each Pod's user and group, as OpenShift does. */
  clusterChoosesIds = false
  /** They replace the small ones that this cluster gives a Pod which asks for none. */
  resources: Resources = {}
  readonly existingClaims = new Map<string, ExistingClaim>()

  constructor(
    private readonly options: ProviderOptions,
    readonly overrides: Json | undefined,
  ) {}

  /** With `script`, the Pod runs that and ends. */
  sandbox(spec: SandboxSpec, script?: string): object {
    const { name, nearMachine, avoidMachines = [] } = spec
    const apart = {
      nodeAffinity: preferNodes("NotIn", avoidMachines),
      podAntiAffinity: preferPods(name, "kubernetes.io/hostname"),
    }
    return this.pod(spec, nearMachine ? { nodeAffinity: preferNodes("In", [nearMachine]) } : apart, script)
  }

  /**
   * A Pod for the claim of the same name alone, if possible on one of `nodes`, and beside the run's other Pods. The
   * claims of several classes then land in one zone, where one sandbox can mount them all.
   */
  forClaim(name: string, nodes: string[], script?: string): object {
    const attachments = [{ kind: "volume", source: name, path: `/mnt/${name}`, readOnly: false } as const]
    const podAffinity = preferPods(name, "kubernetes.io/hostname", "topology.kubernetes.io/zone")
    const spec = { name, index: 0, attachments, mounts: false, lifetimeS: 3600 }
    return this.pod(spec, { nodeAffinity: preferNodes("In", nodes), podAffinity }, script)
  }

  /** The `restricted` Pod Security level. FUSE needs root in a privileged container, as no other may open /dev/fuse. */
  private security(needsFuse: boolean, hasExistingClaim: boolean): { pod: object; container: object } {
    const user = this.options.runAsUser ?? DEFAULT_USER
    const choosesIds = needsFuse || !this.clusterChoosesIds
    // The kubelet gives every file of every volume to the fsGroup.
    const volumes = { ...(choosesIds && !hasExistingClaim && { fsGroup: user }), fsGroupChangePolicy: "OnRootMismatch" }
    if (needsFuse) return { pod: { runAsUser: 0, ...volumes }, container: { privileged: true } }
    const identity = { ...(choosesIds && { runAsUser: user, runAsGroup: user }), runAsNonRoot: user !== 0 }
    return {
      pod: { ...identity, ...volumes, seccompProfile: { type: "RuntimeDefault" } },
      container: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    }
  }

  private resourcesFor(diskBytes: number | undefined): Resources {
    const { cpus, memoryBytes } = this.options
    const { requests, limits } = this.resources
    const given = pickBy({ cpu: cpus?.toString(), memory: memoryBytes && formatQuantity(memoryBytes) }, Boolean)
    const disk = (least: string | undefined): object | undefined =>
      diskBytes ? { [DISK]: formatQuantity(Math.max(diskBytes, parseQuantity(least))) } : undefined
    return {
      requests: { ...requests, ...(given as object), ...disk(requests?.[DISK]) },
      limits: { ...limits, ...(given as object), ...(limits?.[DISK] && disk(limits[DISK])) },
    }
  }

  private pod(
    spec: SandboxSpec,
    affinity: { nodeAffinity?: object; [kind: string]: unknown },
    script?: string,
  ): object {
    const { options } = this
    const { name, attachments, lifetimeS } = spec
    const existing = attachments.flatMap(({ source }) => this.existingClaims.get(source) ?? [])
    const security = this.security(spec.mounts, existing.length > 0)
    const node = existing.find((claim) => claim.node)?.node
    const onNode = node && {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [nodeTerm("In", node)] },
    }
    // A watcher's mount is as a writer's. Only a script's may be read-only, which keeps the kubelet from changing owners.
    const readOnly = (wanted: boolean): object | undefined => (wanted && script ? { readOnly: true } : undefined)
    const container = {
      name: CONTAINER,
      image: options.image,
      imagePullPolicy: "IfNotPresent",
      command: script ? ["sh", "-c", script] : ["sh", "-c", IDLE_SCRIPT, String(lifetimeS)],
      terminationMessagePolicy: "FallbackToLogsOnError",
      // A user whom the image does not know has no home folder, and npm needs one.
      env: [{ name: "HOME", value: "/tmp" }],
      resources: this.resourcesFor(spec.diskBytes),
      securityContext: security.container,
      volumeMounts: attachments.map(({ path }) => ({ name: basename(path), mountPath: path })),
    }
    const manifest = {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...metadata(name), annotations: NO_EVICTION },
      spec: {
        restartPolicy: "Never",
        activeDeadlineSeconds: lifetimeS,
        terminationGracePeriodSeconds: 5,
        automountServiceAccountToken: false,
        enableServiceLinks: false,
        runtimeClassName: options.runtimeClass,
        nodeSelector: options.nodeSelector && Object.fromEntries(options.nodeSelector.map((pair) => pair.split("="))),
        tolerations: options.tolerations?.map(toleration),
        imagePullSecrets: options.pullSecret && [{ name: options.pullSecret }],
        affinity: onNode ? { nodeAffinity: onNode } : affinity,
        securityContext: security.pod,
        containers: [container],
        volumes: attachments.map((one) => ({
          name: basename(one.path),
          persistentVolumeClaim: { claimName: one.source, ...readOnly(one.readOnly) },
        })),
      },
    }
    return withOverrides(withOverrides(manifest, this.overrides), { metadata: metadata(name) })
  }
}
