/** Finds out from the cluster's events why an object does not become ready. */
import { setTimeout as sleep } from "node:timers/promises"
import { sortBy } from "es-toolkit"
import { Failure } from "../../../result/failure"
import { deleted, type Kubectl, type Resource } from "./kubectl"

export interface ClusterEvent {
  reason: string
  message?: string
  type?: string
  lastTimestamp?: string | null
  eventTime?: string | null
  involvedObject: { name: string; kind: string }
}

interface Obstacle {
  /** The cluster tries again, so the obstacle counts only after this long. */
  toleratedS: number
  /** Events of the same object which show that the obstacle is gone or is being removed. */
  endedBy: string[]
  /** Messages that have a time of their own. The first that matches counts. */
  byMessage?: [RegExp, number][]
}

const FOR_EVER = Number.POSITIVE_INFINITY

/** The errors of a CSI call. The code alone says little, as a driver may give `Aborted` for any error of its cloud. */
const CSI_ERRORS: [RegExp, number][] = [
  [/RequestLimitExceeded|Throttl|rate ?limit/i, 120],
  [/Unauthorized|not authorized|Authorization ?Failed|Access ?Denied|PermissionDenied|quota|LimitExceeded/i, 0],
  [/code = (InvalidArgument|OutOfRange|Unimplemented)|does not support clone|is less than the size/, 0],
  [/access ?mode|ReadWrite(Many|Once)/i, 0],
  // The call is still running, or an update has lost a race.
  [/code = (DeadlineExceeded|Unavailable|Canceled)|the object has been modified/, FOR_EVER],
  [/code = Aborted.*(in progress|already exists|pending|ongoing|not ready|creating)/is, FOR_EVER],
  // The driver has not yet started on a new node.
  [/error generating accessibility requirements|no topology key found/, 180],
]

function toleratedFor(message: string, rules: [RegExp, number][] = []): number | undefined {
  return rules.find(([pattern]) => pattern.test(message))?.[1]
}

/** Whether the controllers will repeat the CSI call that gave this error, and it is likely to succeed. */
export function isInProgress(message: string): boolean {
  return (toleratedFor(message, CSI_ERRORS) ?? 0) > 0
}

/** The claim's own events tell whether it makes progress. */
const WAITS_FOR_CLAIM = /unbound immediate PersistentVolumeClaims|PreBind plugin "VolumeBinding"/

const PROVISIONING = ["Provisioning", "ProvisioningSucceeded"]
const STARTING = ["Pulling", "Pulled"]

/** By the event's reason. TriggeredScaleUp and Nominated come from the two common node autoscalers. */
const OBSTACLES: Record<string, Obstacle> = {
  FailedScheduling: {
    toleratedS: 15,
    endedBy: ["Scheduled", "TriggeredScaleUp", "Nominated"],
    byMessage: [[WAITS_FOR_CLAIM, FOR_EVER]],
  },
  FailedCreatePodSandBox: { toleratedS: 15, endedBy: STARTING },
  FailedMount: { toleratedS: 45, endedBy: STARTING },
  // A volume is refused to a second node until the first has detached it.
  FailedAttachVolume: { toleratedS: 120, endedBy: ["SuccessfulAttachVolume", ...STARTING] },
  ProvisioningFailed: { toleratedS: 20, endedBy: ["ProvisioningSucceeded"], byMessage: CSI_ERRORS },
  FailedBinding: { toleratedS: 10, endedBy: PROVISIONING },
  // No provisioner has taken up the claim.
  ExternalProvisioning: { toleratedS: 20, endedBy: PROVISIONING },
}

const POLL_MS = 2000

function keyOf({ involvedObject: { kind, name } }: ClusterEvent, reason: string): string {
  return `${kind} ${name} ${reason}`
}

function inOrder(events: ClusterEvent[]): ClusterEvent[] {
  return sortBy(events, [({ lastTimestamp, eventTime }) => Date.parse(lastTimestamp ?? eventTime ?? "") || 0])
}

/** The waits that are the cluster's and not the volume's: for a new node, and for the driver to start on it. */
export function countDelays(events: ClusterEvent[]): number {
  return events.filter(({ reason, message = "" }) => /TriggeredScaleUp|Nominated|topology/.test(reason + message))
    .length
}

/** Remembers when each obstacle was first seen. */
export class Obstacles {
  private readonly firstSeenS = new Map<string, number>()

  /** The first of these events that has lasted too long. Of several with one reason, the latest counts. */
  find(events: ClusterEvent[], nowS: number): ClusterEvent | undefined {
    const latest = new Map(inOrder(events).map((event) => [keyOf(event, event.reason), event]))
    return [...latest].find(([key, event]) => {
      const obstacle = Object.hasOwn(OBSTACLES, event.reason) ? OBSTACLES[event.reason] : undefined
      if (!obstacle || obstacle.endedBy.some((reason) => latest.has(keyOf(event, reason)))) return false
      const toleratedS = toleratedFor(event.message ?? "", obstacle.byMessage) ?? obstacle.toleratedS
      const kind = `${key} ${toleratedS}`
      if (!this.firstSeenS.has(kind)) this.firstSeenS.set(kind, nowS)
      return nowS - (this.firstSeenS.get(kind) as number) >= toleratedS
    })?.[1]
  }
}

/** For a wait that ran out of time: the latest warning, or else the latest event. A Pod may only wait for its claim. */
function describeLatest(events: ClusterEvent[]): string | undefined {
  const latest = inOrder(events).reverse()
  const event =
    latest.find(({ type, message = "" }) => type === "Warning" && !WAITS_FOR_CLAIM.test(message)) ?? latest[0]
  return event && `The cluster's latest event was ${event.reason}: ${event.message}`
}

function failureOf({ involvedObject: { kind, name }, reason, message: said = "" }: ClusterEvent): Failure {
  const message = `The ${kind} ${name} is not ready. ${reason}: ${said}`
  if (said.includes("does not support clone operations"))
    return new Failure({ code: "UNSUPPORTED", message }, "unsupported")
  return new Failure({ code: reason === "ProvisioningFailed" ? "PROVISIONING_FAILED" : "NOT_STARTED", message })
}

export interface Wait<T> {
  resource: Resource
  name: string
  /** It may throw. */
  isReady(object: T): boolean
  /** The names of other objects whose events can explain a wait. */
  dependsOn?: string[]
}

/** Returns the object as soon as it is ready, with the events seen meanwhile. Throws the event that prevents it. */
export async function awaitReady<T>(
  kubectl: Kubectl,
  { resource, name, isReady, dependsOn = [] }: Wait<T>,
): Promise<{ object: T; events: ClusterEvent[] }> {
  const done = new AbortController()
  const { signal } = done
  const obstacles = new Obstacles()
  let events: ClusterEvent[] = []
  let wasSeen = false
  const isDone = (object: T): boolean => {
    wasSeen = true
    return isReady(object)
  }
  const eventsOf = (one: string): Promise<ClusterEvent[]> =>
    kubectl.list("events", `--field-selector=involvedObject.name=${one}`)
  const awaitObstacle = async (): Promise<never> => {
    for (;;) {
      await sleep(POLL_MS, undefined, { signal })
      if (!wasSeen && !(await kubectl.get(resource, name))) throw deleted(name)
      const listed = await Promise.all([name, ...dependsOn].map(eventsOf))
      signal.throwIfAborted()
      events = listed.flat()
      kubectl.waits.set(name, describeLatest(events))
      const found = obstacles.find(events, performance.now() / 1000)
      if (found) throw failureOf(found)
    }
  }
  try {
    return { object: await Promise.race([kubectl.watch(resource, name, isDone, signal), awaitObstacle()]), events }
  } finally {
    done.abort()
    kubectl.waits.delete(name)
  }
}
