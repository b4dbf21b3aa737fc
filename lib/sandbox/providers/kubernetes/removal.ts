/** Deletes a claim that a run has created, with its files and its snapshot. */
import { Failure, toFailure } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import { ownName } from "../../core/names"
import { sh } from "../../core/shell"
import { CLAIMS, type Claim, type Cluster } from "./cluster"
import { SNAPSHOTS, type Snapshot } from "./copies"
import { runOf } from "./manifests"
import { runToEnd } from "./pods"

/** What a deletion must know of the class. The ledger has it, so that `teardown` works even if the class is gone. */
export interface Policies {
  provisioner?: string
  reclaimPolicy?: string
  snapshotPolicy?: string
}

/** Each volume of these is a disk, which goes with its claim. Others may keep the files, as EFS does. */
const DISK_DRIVERS = [
  ...["ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com"],
  ...["driver.longhorn.io", "csi.vsphere.vmware.com", "cinder.csi.openstack.org", "kubernetes.io/host-path"],
]

function folderPrefix(name: string): string {
  return `bench-${runOf(ownName(name)).slice(0, 10)}-`
}

/** The run writes only in this folder of a claim. A class can give a new claim a share that has other files already. */
export function folderFor(name: string): string {
  return folderPrefix(name) + name.slice(name.lastIndexOf("-") + 1)
}

/** Where a claim has the run's files, and the node that has last mounted it. */
export interface Contents {
  /** Unknown to `teardown`, which removes the folders of the whole run. */
  folder?: string
  node?: string
}

function retained(kind: string, name: string): Warning {
  const message = `The ${kind} ${name} remains, and may be billed, as the policy of its class is Retain. Delete it with kubectl, and then the storage behind it.`
  return { code: "volume-retained", message }
}

async function empty({ kubectl, pods }: Cluster, name: string, { folder, node }: Contents): Promise<void> {
  const paths = folder ? sh`${folder}` : `${folderPrefix(name)}*`
  const script = `cd /mnt/${name} || exit; rm -rf ${paths} 2>/dev/null || { chmod -R u+rwx ${paths}; rm -rf ${paths}; }`
  const manifest = pods.forClaim(name, node ? [node] : [], script)
  const problem = await runToEnd(kubectl, name, manifest, []).catch((error: unknown) => toFailure(error).message)
  if (problem === undefined) return
  const message = `The claim ${name} was kept, as its files could not be removed and its driver may leave them behind. To delete it anyway: kubectl delete pvc ${name}. ${problem}`
  throw new Failure({ code: "NOT_EMPTIED", message })
}

/** `contents` is undefined if nothing was written to it. Returns a warning for each thing that the cluster keeps. */
export async function removeClaim(
  cluster: Cluster,
  name: string,
  { provisioner = "", reclaimPolicy, snapshotPolicy }: Policies,
  contents: Contents | undefined,
): Promise<Warning[]> {
  const { kubectl } = cluster
  const isRetained = reclaimPolicy === "Retain"
  const mayKeepFiles = contents !== undefined && (isRetained || !DISK_DRIVERS.includes(provisioner))
  const claim = isRetained || mayKeepFiles ? await kubectl.get<Claim>(CLAIMS, name) : null
  if (mayKeepFiles && claim?.status?.phase === "Bound" && !claim.metadata.deletionTimestamp) {
    await kubectl.delete(["pods"], name)
    await empty(cluster, name, contents)
  }
  await kubectl.delete(["pods", CLAIMS], name)
  const snapshot = snapshotPolicy ? await kubectl.get<Snapshot>(SNAPSHOTS, name) : null
  if (snapshot) await kubectl.delete([SNAPSHOTS], name)
  const volume = isRetained && claim?.spec.volumeName
  const content = snapshotPolicy === "Retain" && snapshot?.status?.boundVolumeSnapshotContentName
  return [
    ...(volume ? [retained("PersistentVolume", volume)] : []),
    ...(content ? [retained("VolumeSnapshotContent", content)] : []),
  ]
}
