/** Copies a claim, for the row `fork`. The copy is bound by the Pod that reads it, under either binding mode. */
import { Failure } from "../../../result/failure"
import { awaitReady, isInProgress } from "./events"
import type { Kubectl } from "./kubectl"
import * as manifests from "./manifests"
import { parseQuantity } from "./quantity"

export const SNAPSHOTS = "volumesnapshots.snapshot.storage.k8s.io"

export interface Snapshot {
  status?: {
    readyToUse?: boolean
    restoreSize?: string
    boundVolumeSnapshotContentName?: string
    error?: { message?: string }
  }
}

function isSnapshotReady({ status }: Snapshot): boolean {
  const message = status?.error?.message
  if (!message || isInProgress(message)) return status?.readyToUse === true
  throw new Failure({ code: "SNAPSHOT_FAILED", message: `The VolumeSnapshot failed: ${message}` })
}

/** `copy.bytes` is the capacity of the source, which the driver may have rounded up. Returns how the copy was made. */
export async function copyClaim(
  kubectl: Kubectl,
  source: string,
  copy: manifests.ClaimSpec,
  snapshotClass: string | undefined,
): Promise<string> {
  const { name } = copy
  if (!snapshotClass) {
    const dataSource = { kind: "PersistentVolumeClaim", name: source }
    await kubectl.create("clone the claim", manifests.claim({ ...copy, dataSource }))
    return "by a clone of the claim, mounted in a new Pod"
  }
  await kubectl.create("take a snapshot", manifests.snapshot(name, snapshotClass, source))
  const { object } = await awaitReady(kubectl, { resource: SNAPSHOTS, name, isReady: isSnapshotReady })
  const bytes = Math.max(copy.bytes, parseQuantity(object.status?.restoreSize))
  const dataSource = { apiGroup: manifests.SNAPSHOT_GROUP, kind: "VolumeSnapshot", name }
  await kubectl.create("restore the snapshot", manifests.claim({ ...copy, bytes, dataSource }))
  return "by a VolumeSnapshot, restored to a claim and mounted in a new Pod"
}
