import { Failure, UsageError } from "../../../result/failure"
import type { Persistence, TwoWriters } from "../../../result/trial-schemas/persistence"
import type { Volume } from "../../core/mount"
import { forSharing, type Store } from "../../core/store"
import { hostFolderSpec, prepareHostFolder } from "../host-folder"
import { tolerate } from "../steps"
import type { Plan, Setup, Trial, TrialKind } from "../trial"
import { tryTwoWriters } from "./events"
import { Matrix, NOT_REACHED, STATE_NAMES } from "./matrix"
import { PersistenceRunner, type Stores } from "./runner"
import { blankWorksheet } from "./worksheet"

const MARKER_ROOM_BYTES = 1 << 20
const TASK_BYTES = 500 * 16_384

type Chosen = Partial<Record<keyof Stores, Store>>

/** A plain folder of the host is the workspace, and any other store that outlasts a sandbox is the volume. */
function choose({ provider, stores }: Setup): Chosen {
  const chosen: Chosen = {}
  for (const store of stores.filter(({ sharing }) => sharing !== "private")) {
    const row = store.folder && provider.host && store !== provider.volume ? "workspace" : "volume"
    const other = chosen[row]
    if (other) throw new UsageError(`persistence takes one ${row}; got ${other.name} and ${store.name}`)
    chosen[row] = store
  }
  return chosen
}

function whyNotTwoWriters(store: Store | undefined): string | null {
  if (!store) return "There is no store that outlasts a sandbox."
  return forSharing(store).sharing === "shared" ? null : "Only one sandbox at a time may write it."
}

function plan(setup: Setup): Plan {
  const { workspace, volume } = choose(setup)
  const shared = volume ?? workspace
  const reason = whyNotTwoWriters(shared)
  const { disposable } = setup.provider
  const states = [
    ...(disposable ? ["an installed tool", "the sandbox's container engine"] : []),
    "a private file",
    ...(workspace ? [`the workspace ${workspace.name}`] : []),
    ...(volume ? [`the volume ${volume.name}`] : []),
  ]
  return {
    sandboxes: (disposable ? 3 : 2) + (reason ? 0 : 3),
    stores: [workspace, volume].filter((store) => store?.create).length,
    bytes_written: TASK_BYTES,
    steps: [
      `plant markers: ${states.join(", ")}`,
      `look for them after removal and re-creation${disposable ? ", and after a restart and in a saved template where the provider has those" : ""}`,
      reason ? `two writers: not tried. ${reason}` : `two writers on ${shared?.name}, which exit in turn`,
    ],
  }
}

/** Returns the store, or the reason why there is none. */
async function createStore(trial: Trial, store: Store | undefined, whyAbsent: string): Promise<Volume | string> {
  if (!store) return whyAbsent
  const { manager } = trial
  const create = async (): Promise<Volume> =>
    (await manager.createSharedForm(store, MARKER_ROOM_BYTES)) ??
    (await manager.createStore(store, MARKER_ROOM_BYTES)).volume
  const created = await tolerate(trial, create)
  return created instanceof Failure ? created.message : created
}

async function twoWriters(trial: Trial, store: Store | undefined, volume: Volume | string): Promise<TwoWriters> {
  const unmeasured = (note: string): TwoWriters => ({ store: store?.name ?? null, observed: "not measured", note })
  const reason = whyNotTwoWriters(store)
  if (reason) return unmeasured(reason)
  if (typeof volume === "string") return unmeasured(volume)
  trial.announce(`${volume.store.name}: two writers`)
  const observed = await tolerate(trial, () => tryTwoWriters(trial, volume))
  return observed instanceof Failure ? unmeasured(observed.message) : { store: volume.store.name, observed }
}

async function run(trial: Trial): Promise<void> {
  const { provider } = trial
  const chosen = choose(trial)
  // A vendor's documentation of its volumes does not apply to another store.
  const foreign = chosen.volume && chosen.volume !== provider.volume
  const matrix = new Matrix({ ...provider.documented, ...(foreign && { volume: undefined }) })
  const worksheet = blankWorksheet(provider)
  const present = STATE_NAMES.filter((state) =>
    state === "workspace" || state === "volume" ? chosen[state] : state === "files" || provider.disposable,
  )
  const result: Persistence = {
    matrix: matrix.cells,
    two_writers: { store: null, observed: "not measured", note: NOT_REACHED },
    worksheet,
    export_before_removal: matrix.toExport(present),
  }
  trial.parts.persistence = result

  await prepareHostFolder(provider)
  const noFolder = provider.host ? "No dir: store was named." : `${provider.name} has no host to share a folder from.`
  const noVolume = `${provider.volume ? "No volume was named" : `${provider.name} has no volumes`}. --store adds one.`
  const stores: Stores = {
    workspace: await createStore(trial, chosen.workspace, noFolder),
    volume: await createStore(trial, chosen.volume, noVolume),
  }
  const runner = new PersistenceRunner(trial, stores, matrix, worksheet)
  try {
    await runner.run()
  } finally {
    result.export_before_removal = matrix.toExport(present)
  }
  const row = chosen.volume ? "volume" : "workspace"
  result.two_writers = await twoWriters(trial, chosen[row], stores[row])
  runner.addTimestamp("ended")
}

/** `archil-bench persistence`: what survives a restart, removal and a template? */
export const persistence: TrialKind = {
  command: "persistence",
  metrics: [],
  defaultStores: (provider) => {
    const specs = [hostFolderSpec(provider), provider.volume && "volume"].filter((spec): spec is string => !!spec)
    return specs.length > 0 ? specs : ["disk"]
  },
  describe: ({ look_again_s }) => ({ look_again_s }),
  plan,
  run,
}
