/** Reads the state of a Pod, and waits for it. */
import { Failure } from "../../../result/failure"
import { awaitReady } from "./events"
import type { Kubectl } from "./kubectl"
import { CONTAINER } from "./manifests"
import type { Resources } from "./pod-template"

interface Reason {
  reason?: string
  message?: string
}

interface State {
  running?: object
  waiting?: Reason
  terminated?: Reason & { exitCode: number }
}

export interface Pod {
  metadata: { name: string; deletionTimestamp?: string; annotations?: Record<string, string> }
  spec: {
    nodeName?: string
    securityContext?: { fsGroup?: number; fsGroupChangePolicy?: string }
    containers: { name: string; resources?: Resources }[]
    volumes?: { persistentVolumeClaim?: { claimName: string } }[]
  }
  status?: Reason & {
    phase?: string
    conditions?: (Reason & { type: string; status: string })[]
    containerStatuses?: { name: string; state: State }[]
  }
}

/** The reasons for which a container waits while all is well. */
const STARTING = ["ContainerCreating", "PodInitializing"]

export function stateOf({ status }: Pod): State {
  return status?.containerStatuses?.find(({ name }) => name === CONTAINER)?.state ?? {}
}

function textOf({ reason, message }: Reason): string {
  return [reason, message?.trim()].filter(Boolean).join(": ")
}

function requireNotStuck(pod: Pod): void {
  const { waiting, terminated } = stateOf(pod)
  const stuck = waiting?.reason && !STARTING.includes(waiting.reason) ? waiting : undefined
  const cause = stuck ?? terminated ?? (pod.status?.phase === "Failed" ? pod.status : undefined)
  if (!cause) return
  throw new Failure({ code: "NOT_STARTED", message: `The Pod ${pod.metadata.name} cannot start. ${textOf(cause)}` })
}

export function isRunning(pod: Pod): boolean {
  requireNotStuck(pod)
  return stateOf(pod).running !== undefined
}

function hasEnded(pod: Pod): boolean {
  if (stateOf(pod).terminated) return true
  requireNotStuck(pod)
  return false
}

/** Why a Pod that ran has ended or is ending, if the cluster tells. */
export async function whyEnded(kubectl: Kubectl, name: string): Promise<string | undefined> {
  const pod = await kubectl.get<Pod>("pods", name)
  if (!pod) return "The Pod was deleted, as when its node is drained."
  const disruption = pod.status?.conditions?.find(
    ({ type, status }) => type === "DisruptionTarget" && status === "True",
  )
  const cause = (pod.status?.reason ? pod.status : undefined) ?? disruption ?? stateOf(pod).terminated
  return cause
    ? `The cluster ended the Pod. ${textOf(cause)}`
    : pod.metadata.deletionTimestamp && "The Pod is being deleted."
}

/** Runs a Pod that has a script, and deletes it. Returns the end of its output if it failed. */
export async function runToEnd(
  kubectl: Kubectl,
  name: string,
  manifest: object,
  claims: string[],
): Promise<string | undefined> {
  try {
    await kubectl.create("create a Pod", manifest)
    const { object } = await awaitReady(kubectl, { resource: "pods", name, isReady: hasEnded, dependsOn: claims })
    const ended = stateOf(object).terminated
    return ended?.exitCode === 0 ? undefined : (ended?.message?.trim() ?? `exit ${ended?.exitCode}`)
  } finally {
    await kubectl.delete(["pods"], name)
  }
}
