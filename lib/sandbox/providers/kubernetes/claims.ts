import { timed } from "../../../process/pauses"
import { Failure, hasCode, UsageError } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import type { ProviderOptions } from "../../core/provider"
import type { Sandbox } from "../../core/sandbox"
import { sh } from "../../core/shell"
import type { Store, Use } from "../../core/store"
import { findCopyMethod, findStorageClass } from "./classes"
import { awaitReady, IN_PROGRESS } from "./events"
import { type Kubectl, VERBS } from "./kubectl"
import * as manifests from "./manifests"

interface Claim {
  metadata: { annotations?: Record<string, string> }
  spec: { volumeName?: string }
  status?: { phase?: string; capacity?: { storage: string } }
}

interface Snapshot {
  status?: { readyToUse?: boolean; boundVolumeSnapshotContentName?: string; error?: { message?: string } }
}

/** What the claims of one provider share. */
export interface Cluster {
  kubectl: Kubectl
  options: ProviderOptions
  /** By class, the node on which its latest claim was bound. */
  boundOn: Map<string, string>
}

const CLAIMS = "persistentvolumeclaims"
const SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io"
const GIB = 2 ** 30

/** Some classes refuse a smaller volume. */
const SMALLEST_BYTES = 4 * GIB

/** A file system uses a part of its volume itself. */
const OVERHEAD = 1.25

function claimBytes({ volumeBytes }: ProviderOptions, needed: number): number {
  return volumeBytes ?? Math.max(SMALLEST_BYTES, Math.ceil((needed * OVERHEAD) / GIB) * GIB)
}

function retained(kind: string, name: string): Warning {
  const message = `The ${kind} ${name} remains, and may be billed, as the policy of its class is Retain. Delete it with kubectl, and then the storage behind it.`
  return { code: "volume-retained", message }
}

function oneWriter({ message }: Error): Warning {
  return {
    code: "one-writer",
    message: `The class refused ReadWriteMany, so it is measured as ReadWriteOnce, with one writer. --access-mode skips this try. ${message}`,
  }
}

function isSnapshotReady({ status }: Snapshot): boolean {
  const message = status?.error?.message
  if (!message || IN_PROGRESS.test(message)) return status?.readyToUse === true
  throw new Failure({ code: "SNAPSHOT_FAILED", message: `The VolumeSnapshot failed: ${message}` })
}

async function requireWritable(sandbox: Sandbox, { path }: Use): Promise<void> {
  const { code, stdout } = await sandbox.exec(
    sh`touch ${path}/probe 2>&1 || { echo "The Pod's user is $(id -u)."; exit 1; }`,
  )
  if (code === 0) return
  const message = `The Pod cannot write to a new volume: ${stdout.trim().replaceAll("\n", ". ")} If the class ignores fsGroup, name the volume's owner with --run-as-user, such as 0.`
  throw new Failure({ code: "NOT_WRITABLE", path, message })
}

/**
 * A store is a PersistentVolumeClaim of one StorageClass. `check` adds to the recipe what a deletion must know, so that
 * `teardown` works even if the class is gone.
 */
export function claimStore({ kubectl, options, boundOn }: Cluster, given: Store["recipe"]): Store {
  const recipe: Store["recipe"] & { reclaimPolicy?: string; snapshotPolicy?: string } = { ...given }
  let storageClass = given.spec === "volume" ? undefined : given.spec.slice("pvc:".length)
  if (storageClass !== undefined && !/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(storageClass)) {
    throw new UsageError(`pvc: takes the name of a StorageClass, as in pvc:gp3; got ${JSON.stringify(storageClass)}`)
  }
  let accessMode = options.accessMode ?? "ReadWriteMany"
  let snapshotClass: string | undefined
  const sizes = new Map<string, number>()
  const warnings: Warning[] = []
  const details: Record<string, string> = {}
  const claimOf = (name: string, bytes: number, dataSource?: manifests.ClaimSpec["dataSource"]): object =>
    manifests.claim({ name, storageClass, accessMode, bytes, dataSource })

  const readClass = async (): Promise<void> => {
    await kubectl.requireRights(["list storageclasses", ...VERBS.map((verb) => `${verb} ${CLAIMS}`)])
    const found = await findStorageClass(kubectl, storageClass)
    const copy = await findCopyMethod(kubectl, found)
    storageClass = found.metadata.name
    Object.assign(recipe, { spec: `pvc:${storageClass}`, reclaimPolicy: found.reclaimPolicy })
    Object.assign(details, { class: storageClass, provisioner: found.provisioner, binding: found.volumeBindingMode })
    if (copy.kind === "none") Object.assign(store, { fork: undefined, whyNoFork: copy.reason })
    if (copy.kind !== "snapshot") return
    snapshotClass = copy.snapshotClass.metadata.name
    recipe.snapshotPolicy = copy.snapshotClass.deletionPolicy
  }

  const create = async (name: string, needed: number): Promise<{ retries: number; seconds: number }> => {
    const bytes = claimBytes(options, needed)
    sizes.set(name, bytes)
    // One Pod mounts the claims of all classes, so they must be in one zone, or on one node.
    const nodes = [...boundOn].flatMap(([other, node]) => (other === storageClass ? [] : node))
    const isReady = ({ status }: Claim): boolean => status?.phase === "Bound"
    const [{ object, events }, seconds] = await timed(async () => {
      await kubectl.create("create a claim", claimOf(name, bytes), manifests.consumerPod(options, name, nodes))
      return awaitReady(kubectl, { resource: CLAIMS, name, isReady })
    })
    const node = object.metadata.annotations?.["volume.kubernetes.io/selected-node"]
    if (node) boundOn.set(storageClass as string, node)
    Object.assign(details, { access_mode: accessMode, capacity: object.status?.capacity?.storage })
    await kubectl.delete(["pods"], name)
    return {
      seconds,
      retries: events.filter(({ reason }) => reason === "TriggeredScaleUp" || reason === "Nominated").length,
    }
  }

  /** The copy is bound by the Pod that reads it, under either binding mode. */
  const branch = async (source: string, _: string, name: string): Promise<string> => {
    const bytes = sizes.get(source) as number
    if (!snapshotClass) {
      await kubectl.create("clone the claim", claimOf(name, bytes, { kind: "PersistentVolumeClaim", name: source }))
      return "by a clone of the claim, mounted in a new Pod"
    }
    await kubectl.create("take a snapshot", manifests.snapshot(name, snapshotClass, source))
    await awaitReady(kubectl, { resource: SNAPSHOTS, name, isReady: isSnapshotReady })
    const dataSource = { apiGroup: manifests.SNAPSHOT_GROUP, kind: "VolumeSnapshot", name }
    await kubectl.create("restore the snapshot", claimOf(name, bytes, dataSource))
    return "by a VolumeSnapshot, restored to a claim and mounted in a new Pod"
  }

  const remove = async (name: string): Promise<void> => {
    const volume = recipe.reclaimPolicy === "Retain" && (await kubectl.get<Claim>(CLAIMS, name))?.spec.volumeName
    if (volume) warnings.push(retained("PersistentVolume", volume))
    await kubectl.delete(["pods", CLAIMS], name)
    const snapshot = recipe.snapshotPolicy && (await kubectl.get<Snapshot>(SNAPSHOTS, name))
    if (!snapshot) return
    const content = recipe.snapshotPolicy === "Retain" && snapshot.status?.boundVolumeSnapshotContentName
    if (content) warnings.push(retained("VolumeSnapshotContent", content))
    await kubectl.delete([SNAPSHOTS], name)
  }

  const store: Store = {
    name: given.spec,
    recipe,
    sharing: accessMode === "ReadWriteMany" ? "shared" : "exclusive",
    warnings,
    details,
    provisionHow: "from kubectl create of a claim and a Pod that uses it, until the claim is Bound",
    check: async () => {
      if (!given.reclaimPolicy) await readClass()
      return "its namespace"
    },
    // No API tells which access modes a class gives.
    tryOut: (withNewStore) =>
      withNewStore(requireWritable).catch((error: unknown) => {
        if (options.accessMode || !hasCode(error, "PROVISIONING_FAILED")) throw error
        accessMode = "ReadWriteOnce"
        store.sharing = "exclusive"
        return withNewStore(requireWritable).then(() => void warnings.push(oneWriter(error as Error)))
      }),
    manifests: (name, needed) => [claimOf(name, claimBytes(options, needed))],
    create,
    delete: remove,
    attach: async ({ id, path }) => ({ kind: "volume", source: id, path, readOnly: false }),
    fork: { how: "by a VolumeSnapshot or a clone", separate: true, branch },
  }
  return store
}
