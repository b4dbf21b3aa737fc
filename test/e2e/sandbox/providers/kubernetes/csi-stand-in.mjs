// Stands in for CSI drivers with their provisioner and snapshotter, on the real API server. The fields follow the
// snapshot.storage.k8s.io/v1 reference, and the events and messages follow kubernetes-csi/external-provisioner.
import { execFileSync, spawn } from "node:child_process"
import { chmodSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { onlyOn, storageClass } from "./cluster.mjs"

const GROUP = "snapshot.storage.k8s.io"
const text = { type: "string" }
const object = (properties, required) => ({ type: "object", properties, required })

function definition(kind, plural, scope, schema) {
  const annotations = { "api-approved.kubernetes.io": "unapproved, a test" }
  const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: schema } }]
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, annotations },
    spec: { group: GROUP, names: { kind, plural }, scope, versions },
  }
}

const source = object({ persistentVolumeClaimName: text }, ["persistentVolumeClaimName"])
const DEFINITIONS = [
  definition("VolumeSnapshotClass", "volumesnapshotclasses", "Cluster", object({ driver: text, deletionPolicy: text })),
  definition(
    "VolumeSnapshot",
    "volumesnapshots",
    "Namespaced",
    object({
      spec: object({ source, volumeSnapshotClassName: text }, ["source", "volumeSnapshotClassName"]),
      status: object({ readyToUse: { type: "boolean" }, restoreSize: text, boundVolumeSnapshotContentName: text }),
    }),
  ),
]

const rpc = (code, text) => `rpc error: code = ${code} desc = ${text}`

/**
 * Each class has a driver of its own, and none deletes files, as EFS does not. A class refuses ReadWriteMany unless it
 * `shares`. With `error` it never makes a volume, and with `firstError` only after some seconds.
 */
const CLASSES = {
  // As Filestore and Azure Files round a size up.
  snapshots: { capacity: "100Gi", snapshotPolicy: "Delete" },
  "kept-snapshots": { snapshotPolicy: "Retain" },
  clones: { clones: true },
  plain: {},
  // Only root may write.
  private: { mode: 0o755 },
  // As Longhorn, whose ReadWriteMany volumes are other storage.
  dual: { shares: true },
  // As a class with a fixed share or folder, which gives a new claim the files that are there.
  reused: { shares: true, file: "theirs" },
  denied: {
    error: rpc("Aborted", 'Could not create volume "pvc-1": could not create volume in EC2: UnauthorizedOperation'),
  },
  endless: { error: rpc("DeadlineExceeded", "Volume pvc-1 not ready, current state: CREATING") },
  "new-node": {
    shares: true,
    firstError: "error generating accessibility requirements: no topology key found for node fixture",
  },
  "zone-a": { node: "fixture" },
  "zone-b": { node: "second" },
  "any-zone-1": { waits: true },
  "any-zone-2": { waits: true },
}

const gibOf = (quantity) => Number.parseInt(quantity, 10)

/** `claims` lists each claim that was asked for, and `folder` gives the folder of its volume. */
export function startCsiStandIn(cluster) {
  const driver = (name) => `${name}.csi.test`
  // The cluster's /tmp.
  const folder = (name) => join(cluster.dir, "kubernetes.sh.state", "shadow", "tmp", "csi", name)
  const [claims, restoreSizes, timers] = [[], new Map(), []]
  cluster.apply(...DEFINITIONS)
  cluster.kubectl("wait crd --all --for condition=Established")
  cluster.apply(
    ...Object.entries(CLASSES).flatMap(([name, { waits, snapshotPolicy: deletionPolicy }]) => [
      { apiVersion: "storage.k8s.io/v1", kind: "CSIDriver", metadata: { name: driver(name) }, spec: {} },
      storageClass(name, { provisioner: driver(name), ...(waits && { volumeBindingMode: "WaitForFirstConsumer" }) }),
      ...(deletionPolicy
        ? [
            {
              apiVersion: `${GROUP}/v1`,
              kind: "VolumeSnapshotClass",
              metadata: { name },
              driver: driver(name),
              deletionPolicy,
            },
          ]
        : []),
    ]),
  )

  const event = ({ name, namespace, uid }, type, reason, message) => ({
    apiVersion: "v1",
    kind: "Event",
    metadata: { name: `${name}.${reason.toLowerCase()}`, namespace },
    involvedObject: { kind: "PersistentVolumeClaim", name, namespace, uid },
    lastTimestamp: new Date().toISOString(),
    type,
    reason,
    message,
  })
  const whyRefused = ({ storageClassName, accessModes, resources, dataSource }) => {
    const { shares, clones, error } = CLASSES[storageClassName]
    if (error) return error
    if (accessModes.includes("ReadWriteMany") && !shares) return rpc("InvalidArgument", "one node only")
    if (dataSource?.kind === "PersistentVolumeClaim" && !clones) {
      return "CSI driver does not support clone operations: controller CLONE_VOLUME capability is not reported"
    }
    const [asked, least] = [resources.requests.storage, restoreSizes.get(dataSource?.name) ?? "0"].map(gibOf)
    return asked < least && `requested volume size ${asked} is less than the size ${least} for the source snapshot`
  }
  const makeVolume = (metadata, { storageClassName, accessModes, resources, dataSource }, node) => {
    const { name, namespace, uid } = metadata
    const { mode = 0o777, file, capacity = "0" } = CLASSES[storageClassName]
    const storage = `${Math.max(gibOf(capacity), gibOf(resources.requests.storage))}Gi`
    mkdirSync(folder(name), { recursive: true })
    const from = dataSource && folder(dataSource.apiGroup === GROUP ? `snapshot-${dataSource.name}` : dataSource.name)
    if (from) copy(from, folder(name))
    if (file) writeFileSync(join(folder(name), file), "")
    chmodSync(folder(name), mode)
    const spec = { storageClassName, accessModes, capacity: { storage }, claimRef: { name, namespace, uid } }
    const place = { hostPath: { path: `/tmp/csi/${name}` }, ...(node && { nodeAffinity: onlyOn(node) }) }
    cluster.apply(event(metadata, "Normal", "ProvisioningSucceeded", "Successfully provisioned"), {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name },
      spec: { ...spec, ...place },
    })
  }
  const provision = ({ metadata, spec }) => {
    const own = CLASSES[spec.storageClassName]
    const selected = metadata.annotations?.["volume.kubernetes.io/selected-node"]
    if (!own || (own.waits && !selected) || claims.some(({ name }) => name === metadata.name)) return
    claims.push({ name: metadata.name, class: spec.storageClassName, mode: spec.accessModes[0] })
    const error = whyRefused(spec) || own.firstError
    const failed = `failed to provision volume with StorageClass "${spec.storageClassName}": ${error}`
    const began = event(metadata, "Normal", "Provisioning", "provisioning")
    cluster.apply(began, ...(error ? [event(metadata, "Warning", "ProvisioningFailed", failed)] : []))
    const make = () => makeVolume(metadata, spec, own.node ?? selected)
    if (!error) make()
    else if (error === own.firstError) timers.push(setTimeout(make, 5000))
  }
  const takeSnapshot = ({ metadata: { name, namespace }, spec }) => {
    if (restoreSizes.has(name)) return
    // It is more than the capacity of the claim, which Azure Files reports as it was asked for.
    const restoreSize = CLASSES[spec.volumeSnapshotClassName].capacity ? "101Gi" : "0"
    restoreSizes.set(name, restoreSize)
    copy(folder(spec.source.persistentVolumeClaimName), folder(`snapshot-${name}`))
    const status = { readyToUse: true, restoreSize, boundVolumeSnapshotContentName: `content-${name}` }
    cluster.kubectl(`patch volumesnapshots ${name} -n ${namespace} --type merge -p ${JSON.stringify({ status })}`)
  }

  const watchers = Object.entries({ pvc: provision, volumesnapshots: takeSnapshot }).map(([resource, onChange]) => {
    const args = ["get", resource, "-A", "-w", "--output-watch-events", '-o=jsonpath={.type} {.object}{"\\n"}']
    const child = spawn("kubectl", args, { env: { ...process.env, ...cluster.adminEnv } })
    createInterface(child.stdout).on(
      "line",
      (line) => line.startsWith("DELETED") || onChange(JSON.parse(line.replace(/^\w+/, ""))),
    )
    return child
  })
  const stop = () => {
    for (const child of watchers) child.kill()
    for (const timer of timers) clearTimeout(timer)
  }
  return { claims, folder, stop }
}

function copy(from, to) {
  execFileSync("cp", ["-aT", from, to])
}
