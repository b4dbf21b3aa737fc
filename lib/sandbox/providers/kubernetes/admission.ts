/** Finds out, with dry runs on the server, how the cluster's admission rules treat our Pods. */
import { mapValues, pick } from "es-toolkit"
import { Failure, toFailure, UsageError } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import { resourceName } from "../../core/names"
import type { ProviderOptions, SandboxSpec } from "../../core/provider"
import { sh } from "../../core/shell"
import type { Kubectl } from "./kubectl"
import { CONTAINER } from "./manifests"
import type { PodTemplate, Resources } from "./pod-template"
import { type Pod, runToEnd } from "./pods"
import { parseQuantity } from "./quantity"

const EMPTY: SandboxSpec = {
  name: resourceName("0".repeat(16), "box", 0),
  index: 0,
  attachments: [],
  mounts: false,
  lifetimeS: 60,
}

/** With less, the figures would be those of the Pod. It is the size of the published method's sandboxes. */
const ENOUGH: Record<string, string> = { cpu: "2", memory: "4Gi" }

function smallPod({ limits = {}, requests = {} }: Resources, { message }: Failure): Warning {
  const { cpu = "any", memory = "any" } = { ...requests, ...limits }
  return {
    code: "small-pod",
    message: `The cluster gives a Pod ${cpu} CPU and ${memory} of memory, which may limit the figures. Give --cpus and --memory as high as it allows. ${message}`,
  }
}

function atLeastEnough(amounts: Resources["limits"] = {}): Resources["limits"] {
  return mapValues(amounts, (amount, name) => {
    const enough = ENOUGH[name]
    return parseQuantity(enough) > parseQuantity(amount) ? enough : amount
  })
}

/**
 * Changes the template so that the cluster admits its Pods, and does not make them too small. Any other refusal is left
 * for the first real Pod to report, as `teardown` must still work.
 */
export async function adaptTemplate(kubectl: Kubectl, pods: PodTemplate, options: ProviderOptions): Promise<Warning[]> {
  const tryPod = (): Promise<Pod | Failure> => kubectl.admit<Pod>(pods.sandbox(EMPTY)).catch(toFailure)
  let pod = await tryPod()
  if (pod instanceof Failure && options.runAsUser === undefined && /runAsUser|runAsGroup|fsGroup/.test(pod.message)) {
    pods.clusterChoosesIds = true
    pod = await tryPod()
    pods.clusterChoosesIds = !(pod instanceof Failure)
  }
  if (
    pod instanceof Failure &&
    options.podOverrides &&
    /strict decoding error|cannot be handled as a Pod/.test(pod.message)
  ) {
    throw new UsageError(`${options.podOverrides} does not fit a Pod's manifest. ${pod.message}`)
  }
  if (pod instanceof Failure) return []

  const given = pod.spec.containers.find(({ name }) => name === CONTAINER)?.resources ?? {}
  const own = mapValues(given, (amounts = {}) => pick(amounts, ["cpu", "memory", "ephemeral-storage"])) as Resources
  // Autopilot gives a Pod what it requests. Elsewhere a larger request would only make it harder to schedule.
  const isAutopilot = Object.keys(pod.metadata.annotations ?? {}).some((key) => key.startsWith("autopilot.gke.io/"))
  if (!own.limits && !isAutopilot) return []
  pods.resources = {
    requests: isAutopilot ? atLeastEnough(own.requests) : own.requests,
    limits: atLeastEnough(own.limits),
  }
  const larger = await tryPod()
  if (!(larger instanceof Failure)) return []
  pods.resources = own
  return [smallPod(own, larger)]
}

/**
 * An admission rule or the user's overrides may add the fsGroup that we leave out. The kubelet then changes every file of
 * a volume, unless the volume is read-only or its top folder has that group and its mode already.
 */
export async function requireOwnersKept(kubectl: Kubectl, pods: PodTemplate, spec: SandboxSpec): Promise<void> {
  const attachments = spec.attachments.filter(({ source }) => pods.existingClaims.has(source))
  if (attachments.length === 0) return
  const { fsGroup, fsGroupChangePolicy } = (await kubectl.admit<Pod>(pods.sandbox(spec))).spec.securityContext ?? {}
  if (fsGroup === undefined) return
  const claims = attachments.map(({ source }) => source)
  const script = attachments.map(
    ({ path }) =>
      sh`find ${path} -maxdepth 0 -group ${fsGroup} -perm -2770 | grep -q . || { stat -c "Its top folder has the group %g and the mode %a." ${path}; exit 1; }`,
  )
  const looking = { ...spec, attachments: attachments.map((one) => ({ ...one, readOnly: true })) }
  const found =
    fsGroupChangePolicy === "OnRootMismatch"
      ? await runToEnd(kubectl, spec.name, pods.sandbox(looking, script.join("\n")), claims)
      : "The Pod's fsGroupChangePolicy is Always."
  if (found === undefined) return
  const message = `The claim ${claims.join(", ")} was not used: the Pod gets the fsGroup ${fsGroup}, so the kubelet could change the group of all its files. ${found} Use --pod-overrides to name a service account whose Pods need no fsGroup.`
  throw new Failure({ code: "WOULD_CHANGE_OWNER", message })
}
