/** The store `claim:NAME`. It holds the user's data, so a run works in a folder of its own and never deletes the claim. */
import { UsageError } from "../../../result/failure"
import { sh } from "../../core/shell"
import type { Store } from "../../core/store"
import { CLAIMS, type Claim, type Cluster, OBJECT_NAME, requireWritable } from "./cluster"
import { volumesOf } from "./overrides"
import type { Pod } from "./pods"

function whyUnusable({ metadata, spec, status }: Claim): string | undefined {
  if (metadata.deletionTimestamp) return "is being deleted"
  if (status?.phase !== "Bound")
    return `is ${status?.phase}. Wait until it is Bound, or start a Pod of your own with it if its class waits for one`
  if (spec.volumeMode === "Block") return "is a raw block device, with no file system"
  return spec.accessModes.every((mode) => mode === "ReadOnlyMany") ? "is read-only" : undefined
}

export function existingClaimStore({ kubectl, pods }: Cluster, recipe: Store["recipe"]): Store {
  const name = recipe.spec.slice("claim:".length)
  if (!OBJECT_NAME.test(name)) {
    throw new UsageError(
      `claim: takes the name of a PersistentVolumeClaim, as in claim:data; got ${JSON.stringify(name)}`,
    )
  }
  if (volumesOf(pods.overrides).some((one) => one.persistentVolumeClaim?.claimName === name)) {
    throw new UsageError(`--pod-overrides mounts the claim ${name}, and a Pod cannot mount it a second time as a store`)
  }
  const details: Record<string, string> = {}
  pods.existingClaims.set(name, {})

  /** The user's own Pod that has it mounted. */
  const findUser = async (): Promise<Pod | undefined> => {
    const live = "--field-selector=status.phase!=Succeeded,status.phase!=Failed"
    const all = await kubectl.list<Pod>("pods", live, "--selector=app.kubernetes.io/managed-by!=archil-bench")
    return all.find(
      ({ spec }) => spec.nodeName && spec.volumes?.some((one) => one.persistentVolumeClaim?.claimName === name),
    )
  }

  const check = async (): Promise<string> => {
    await kubectl.requireRights([`get ${CLAIMS}`])
    const claim = await kubectl.get<Claim>(CLAIMS, name)
    const problem = claim ? whyUnusable(claim) : "does not exist in this namespace"
    if (!claim || problem) throw new UsageError(`the claim ${name} ${problem}`)
    const { accessModes, storageClassName } = claim.spec
    const isShared = accessModes.includes("ReadWriteMany")
    const user = isShared ? undefined : await findUser()
    if (user && accessModes.includes("ReadWriteOncePod")) {
      throw new UsageError(`the claim ${name} allows one Pod, and ${user.metadata.name} is using it`)
    }
    pods.existingClaims.set(name, { node: user?.spec.nodeName })
    store.sharing = isShared ? "shared" : "exclusive"
    const access_mode = isShared ? "ReadWriteMany" : accessModes.find((mode) => mode !== "ReadOnlyMany")
    Object.assign(details, { access_mode, capacity: claim.status?.capacity?.storage })
    if (storageClassName) details.class = storageClassName
    return `the claim ${name} (${claim.metadata.uid})`
  }

  const store: Store = {
    name: recipe.spec,
    recipe,
    // Until `check` has read the claim, a plan has all that the run may do.
    sharing: "shared",
    // A new claim needs an fsGroup, which holds for all volumes of a Pod.
    needsOwnSandbox: true,
    whyNoFork: "It is your own claim, so no snapshot of it is taken.",
    details,
    check,
    attach: async ({ path }) => ({ kind: "volume", source: name, path, readOnly: false }),
    afterMount: (sandbox, { path }) =>
      requireWritable(sandbox, path, sh`test -w ${path} || test -w ${`${path}/archil-bench`}`),
  }
  return store
}
