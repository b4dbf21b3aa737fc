/** The manifests of claims and snapshots, and what they share with those of Pods. */
import { formatQuantity } from "./quantity"

export const CONTAINER = "sandbox"
export const SNAPSHOT_GROUP = "snapshot.storage.k8s.io"
export const RUN_LABEL = "archil-bench/run"

export interface ClaimSpec {
  name: string
  /** Left out for the default class. */
  storageClass?: string
  accessMode: string
  bytes: number
  /** The snapshot or claim to copy. */
  dataSource?: { apiGroup?: string; kind: string; name: string }
}

export function runOf(name: string): string {
  return name.split("-")[2] as string
}

export function metadata(name: string): object {
  return { name, labels: { "app.kubernetes.io/managed-by": "archil-bench", [RUN_LABEL]: runOf(name) } }
}

export function claim({ name, storageClass, accessMode, bytes, dataSource }: ClaimSpec): object {
  const resources = { requests: { storage: formatQuantity(bytes) } }
  const spec = { storageClassName: storageClass, accessModes: [accessMode], resources, dataSource }
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: metadata(name), spec }
}

export function snapshot(name: string, snapshotClass: string, source: string): object {
  const spec = { volumeSnapshotClassName: snapshotClass, source: { persistentVolumeClaimName: source } }
  return { apiVersion: `${SNAPSHOT_GROUP}/v1`, kind: "VolumeSnapshot", metadata: metadata(name), spec }
}
