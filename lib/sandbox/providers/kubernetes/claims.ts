/** The store `pvc:CLASS`: new PersistentVolumeClaims of one StorageClass. */
import { timed } from "../../../process/pauses"
import { Failure, hasCode, UsageError } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import type { ProviderOptions } from "../../core/provider"
import { sh } from "../../core/shell"
import type { Store } from "../../core/store"
import { findCopyMethod, findStorageClass } from "./classes"
import { CLAIMS, type Claim, type Cluster, OBJECT_NAME, requireWritable } from "./cluster"
import { copyClaim } from "./copies"
import { awaitReady, countDelays } from "./events"
import { VERBS } from "./kubectl"
import * as manifests from "./manifests"
import { parseQuantity } from "./quantity"
import { type Contents, folderFor, type Policies, removeClaim } from "./removal"

const GIB = 2 ** 30

/** Some classes refuse a smaller volume. */
const SMALLEST_BYTES = 4 * GIB

/** A file system uses a part of its volume itself. */
const OVERHEAD = 1.25

const SHARED = "ReadWriteMany"

/** How drivers refuse ReadWriteMany. A quota or a missing right would fail the next claim too. */
const MODE_REFUSAL =
  /code = (InvalidArgument|Unimplemented|FailedPrecondition)|access ?mode|capabilit|ReadWrite(Many|Once)|MULTI_NODE/i

function claimBytes({ volumeBytes }: ProviderOptions, needed: number): number {
  return volumeBytes ?? Math.max(SMALLEST_BYTES, Math.ceil((needed * OVERHEAD) / GIB) * GIB)
}

class ClassClaims {
  readonly recipe: Store["recipe"] & Policies
  readonly warnings: Warning[] = []
  readonly details: Record<string, string> = {}
  private storageClass: string | undefined
  private snapshotClass: string | undefined
  private readonly capacities = new Map<string, number>()
  /** Of the claims that were written to. A copy has the folder of its source. */
  private readonly contents = new Map<string, Contents>()
  /** Whether the recipe is from a ledger. */
  private readonly isResumed: boolean

  constructor(
    private readonly cluster: Cluster,
    given: Store["recipe"],
  ) {
    this.recipe = { ...given }
    this.isResumed = given.reclaimPolicy !== undefined
    this.storageClass = given.spec === "volume" ? undefined : given.spec.slice("pvc:".length)
    if (this.storageClass === undefined || OBJECT_NAME.test(this.storageClass)) return
    throw new UsageError(
      `pvc: takes the name of a StorageClass, as in pvc:gp3; got ${JSON.stringify(this.storageClass)}`,
    )
  }

  /** Returns why its claims cannot be copied, if they cannot. */
  async readClass(): Promise<string | undefined> {
    const { kubectl } = this.cluster
    if (this.isResumed) return undefined
    await kubectl.requireRights(["list storageclasses", ...VERBS.map((verb) => `${verb} ${CLAIMS}`)])
    const found = await findStorageClass(kubectl, this.storageClass)
    const copy = await findCopyMethod(kubectl, found)
    const { provisioner, reclaimPolicy, volumeBindingMode: binding } = found
    this.storageClass = found.metadata.name
    Object.assign(this.recipe, { spec: `pvc:${this.storageClass}`, provisioner, reclaimPolicy })
    Object.assign(this.details, { class: this.storageClass, provisioner, binding, reclaim_policy: reclaimPolicy })
    if (copy.kind !== "snapshot") return copy.kind === "none" ? copy.reason : undefined
    this.snapshotClass = copy.snapshotClass.metadata.name
    this.recipe.snapshotPolicy = copy.snapshotClass.deletionPolicy
    return undefined
  }

  retention(forks: boolean): ReturnType<NonNullable<Store["retention"]>> {
    const { reclaimPolicy, snapshotPolicy } = this.recipe
    const ofSnapshots = forks && snapshotPolicy ? `, and that of its snapshots is ${snapshotPolicy}` : ""
    return {
      policy: `the reclaim policy of the class ${this.storageClass} is ${reclaimPolicy}${ofSnapshots}`,
      stays: reclaimPolicy === "Retain" || (forks && snapshotPolicy === "Retain"),
    }
  }

  manifest(name: string, accessMode: string, needed: number): object {
    const { storageClass, cluster } = this
    return manifests.claim({ name, storageClass, accessMode, bytes: claimBytes(cluster.options, needed) })
  }

  async create(name: string, accessMode: string, needed: number): Promise<{ retries: number; seconds: number }> {
    const { kubectl, pods, boundOn } = this.cluster
    const nodes = [...boundOn].flatMap(([other, node]) => (other === this.storageClass ? [] : node))
    const consumers = this.details.binding === "Immediate" ? [] : [pods.forClaim(name, nodes)]
    const isReady = ({ status }: Claim): boolean => status?.phase === "Bound"
    const [{ object, events }, seconds] = await timed(async () => {
      await kubectl.create("create a claim", this.manifest(name, accessMode, needed), ...consumers)
      return awaitReady(kubectl, { resource: CLAIMS, name, isReady })
    })
    const node = object.metadata.annotations?.["volume.kubernetes.io/selected-node"]
    const capacity = object.status?.capacity?.storage
    if (node) boundOn.set(this.storageClass as string, node)
    this.capacities.set(name, Math.max(claimBytes(this.cluster.options, needed), parseQuantity(capacity)))
    Object.assign(this.details, { capacity })
    this.noteMode(accessMode)
    if (consumers.length > 0) await kubectl.delete(["pods"], name)
    return { seconds, retries: countDelays(events) }
  }

  copy(source: string, name: string, accessMode: string): Promise<string> {
    const { storageClass, snapshotClass } = this
    this.contents.set(name, { folder: this.folderOf(source) })
    const copy = { name, storageClass, accessMode, bytes: this.capacities.get(source) as number }
    return copyClaim(this.cluster.kubectl, source, copy, snapshotClass)
  }

  folderOf(name: string): string {
    return this.contents.get(name)?.folder ?? folderFor(name)
  }

  readonly afterMount: NonNullable<Store["afterMount"]> = async (sandbox, { id, path }) => {
    const [folder, isNew] = [this.folderOf(id), !this.contents.has(id)]
    this.contents.set(id, { folder, node: sandbox.connection.machine })
    if (!isNew) return
    await requireWritable(sandbox, path, sh`mkdir -p ${`${path}/${folder}`}`).catch((error: unknown) => {
      if (hasCode(error, "NOT_WRITABLE")) this.contents.delete(id)
      throw error
    })
  }

  async remove(name: string): Promise<void> {
    const contents = this.isResumed ? {} : this.contents.get(name)
    this.warnings.push(...(await removeClaim(this.cluster, name, this.recipe, contents)))
  }

  /** If claims of two modes were used, `access_mode` is that of the rows that need no sharing. */
  private noteMode(mode: string): void {
    const modes = new Set([this.details.access_mode ?? mode, mode])
    this.details.access_mode = [...modes].find((one) => one !== SHARED) ?? SHARED
    if (modes.size > 1) this.details.shared_access_mode = SHARED
  }
}

function storeOf(claims: ClassClaims, name: string, accessMode: string): Store {
  const { recipe, warnings, details, afterMount } = claims
  return {
    name,
    recipe,
    sharing: accessMode === SHARED ? "shared" : "exclusive",
    warnings,
    details,
    provisionHow: "from kubectl create of a claim, with a Pod if its class waits for one, until the claim is Bound",
    retention: (forks) => claims.retention(forks),
    manifests: (id, needed) => [claims.manifest(id, accessMode, needed)],
    create: (id, needed) => claims.create(id, accessMode, needed),
    delete: (id) => claims.remove(id),
    attach: async ({ id, path }) => ({ kind: "volume", source: id, path, readOnly: false }),
    subfolder: (id) => claims.folderOf(id),
    afterMount,
    fork: {
      how: "by a VolumeSnapshot or a clone",
      separate: true,
      branch: (source, _, id) => claims.copy(source, id, accessMode),
    },
  }
}

/** ReadWriteMany is asked for only by work that needs it, as some classes then give other storage, such as NFS. */
export function classStore(cluster: Cluster, recipe: Store["recipe"]): Store {
  const claims = new ClassClaims(cluster, recipe)
  const { accessMode } = cluster.options
  const store = storeOf(claims, recipe.spec, accessMode ?? "ReadWriteOnce")
  store.check = async (): Promise<string> => {
    const whyNoFork = await claims.readClass()
    if (whyNoFork) Object.assign(store, { fork: undefined, whyNoFork })
    return "its namespace"
  }
  if (accessMode) return store
  // No API tells which access modes a class gives.
  const create: Store["create"] = (id, needed) =>
    claims.create(id, SHARED, needed).catch((error: Failure) => {
      if (error.code !== "PROVISIONING_FAILED" || !MODE_REFUSAL.test(error.message)) throw error
      store.sharedForm = undefined
      const message = `The class refused ReadWriteMany, so only one sandbox can mount a claim of it. ${error.message}`
      claims.warnings.push({ code: "one-writer", message })
      throw new Failure({ code: "NOT_SHARED", message }, "unsupported")
    })
  store.sharedForm = { ...storeOf(claims, recipe.spec, SHARED), create }
  return store
}
