import { sum } from "es-toolkit"
import { timed, unlessPaused } from "../../../process/pauses"
import { withTimeout } from "../../../process/timeout"
import { Failure } from "../../../result/failure"
import type { Measurement, OkMeasurement } from "../../../result/measurement-schema"
import { pool } from "../../../result/pool"
import { succeeded } from "../../../result/statistics"
import { distinct } from "../../../result/warnings"
import { isOnWritersMachine, type Mount } from "../../core/mount"
import type { Forking } from "../../core/store"
import { countRetries } from "../../core/vendor-calls"
import { bench } from "../bench"
import type { Position } from "../fixed-count"
import { roundsOf } from "../rows"
import type { Attempt } from "../schedule"
import { measured, withStepLimit } from "../steps"
import { awaiting, inNewSandbox, ioOf, ioSettings, type MountedStore, type StoreRun, takeTurns } from "../store-run"
import type { Trial } from "../trial"
import { trialWarnings, withoutSameMachine, withRetries } from "../warnings"

interface Branch {
  mount: Mount
  seconds: number
  how: string | undefined
  /** Calls to a vendor that were repeated within the timing. */
  retries: number
  remove(): Promise<void>
}

const PARTS = ["checkpoint", "branch", "mount", "read"] as const

interface ForkSample {
  parts: Record<(typeof PARTS)[number], number>
  read: OkMeasurement
  how: string
  retries: number
  oneMachine: boolean
  pulledImage: boolean
}

/** A branch that is a separate store is attached to a new sandbox. Creating that sandbox then counts as the mount. */
async function separateBranch(
  { manager }: Trial,
  { volume }: StoreRun,
  fork: Forking,
  checkpoint: string,
): Promise<Branch> {
  const added = await manager.addStore(volume.store, (id) =>
    countRetries(async () => fork.branch?.(volume.id, checkpoint, id)),
  )
  added.volume.writtenOn = volume.writtenOn
  const mount = await manager.openWith({ volume: added.volume, role: "reader" })
  const remove = async (): Promise<void> => {
    await manager.close(mount.sandbox)
    await manager.deleteStore(added.volume)
  }
  const retries = added.made.retries + (mount.sandbox.connection.retries ?? 0)
  return { mount, seconds: added.seconds, how: added.made.value, retries, remove }
}

/** A branch inside the store is mounted beside its origin. */
async function innerBranch(
  trial: Trial,
  { volume, mount: origin }: MountedStore,
  fork: Forking,
  checkpoint: string,
  branch: string,
): Promise<Branch> {
  const { manager, signal } = trial
  const { sandbox, store, use } = origin
  const create = async (): Promise<string | undefined> => fork.branch?.(volume.id, checkpoint, branch)
  const [{ value: how, retries }, seconds] = await origin.guard(
    () => withStepLimit(trial, `branch ${store.name}`, () => timed(() => countRetries(create))),
    signal,
  )
  const path = store.attach ? use.path : undefined
  const mount = await manager.mount(sandbox, volume, { role: "reader", branch, path })
  const remove = async (): Promise<void> => {
    await manager.unmount(mount)
    await withTimeout(sandbox.stepLimitS, "remove the fork", async () => fork.discard?.(volume.id, checkpoint, branch))
  }
  return { mount, seconds, how, retries, remove }
}

let samplesBegun = 0

/** A sample that is taken again needs new names, as a store may keep the earlier checkpoint and branch. */
function newSampleId({ runId }: Trial): string {
  return `${runId.slice(0, 8)}-${++samplesBegun}`
}

/** Returns the seconds taken, or 0 for a store that branches without a checkpoint. */
function takeCheckpoint(trial: Trial, mount: Mount, name: string): Promise<number> {
  const { sandbox, store, use } = mount
  const take = async (): Promise<number> => store.fork?.checkpoint?.(sandbox, use, name) ?? 0
  return mount.guard(() => withStepLimit(trial, `checkpoint ${store.name}`, take), trial.signal)
}

async function forkOnce(
  trial: Trial,
  store: MountedStore,
  { run, runs }: Position<ForkSample>,
  attempt: Attempt,
): Promise<ForkSample> {
  const { recorder } = store
  const fork = recorder.store.fork as Forking
  const [id, turn] = [newSampleId(trial), { run, runs }]
  trial.progress({ phase: `${recorder.store.name}: forking`, ...turn })
  const checkpoint = await takeCheckpoint(trial, store.mount, `cp-${id}`)
  const branch = await (fork.separate
    ? separateBranch(trial, store, fork, `cp-${id}`)
    : innerBranch(trial, store, fork, `cp-${id}`, `br-${id}`))
  const { measurements } = await bench(trial, recorder, branch.mount, "read", {
    settings: ioSettings(["fork"], attempt),
    turn,
  })
  await branch.remove()
  const read = withoutSameMachine(measurements.read as Measurement)
  if (read.status !== "ok") throw new Failure(read.error, read.status).with("This happened in the branch.")
  const readS = read.runs?.[0]?.seconds as number
  const parts = { checkpoint, branch: branch.seconds, mount: branch.mount.seconds, read: readS }
  const oneMachine = Boolean(read.same_machine) || isOnWritersMachine(branch.mount, store.volume)
  const pulledImage = Boolean(fork.separate && branch.mount.sandbox.connection.pulledImage)
  return { parts, read, how: branch.how ?? fork.how, retries: branch.retries, oneMachine, pulledImage }
}

function summarise({ provider }: Trial, samples: ForkSample[]): OkMeasurement {
  const totals = samples.map(({ parts }) => sum(Object.values(parts)))
  const retries = samples.map((sample) => sample.retries)
  const measurement = withRetries(succeeded("fork", totals), retries)
  const reads = samples.map(({ read }) => read)
  const { cache, size_bytes, direct } = pool("read", reads)
  const warnings = distinct([...measurement.warnings, ...reads.flatMap((read) => read.warnings)])
  if (provider.oneMachine || samples.some(({ oneMachine }) => oneMachine))
    warnings.push(trialWarnings.oneMachine("fork"))
  if (samples.some(({ pulledImage }) => pulledImage)) warnings.push(trialWarnings.imagePulled("fork"))
  const parts = Object.fromEntries(PARTS.map((name) => [name, samples.map((sample) => sample.parts[name])]))
  return {
    ...measurement,
    parts,
    how: samples[0]?.how,
    cache,
    size_bytes,
    direct,
    sha_ok: true,
    sandboxes: 1,
    warnings,
  }
}

/** Times the checkpoint, the branch, the mount of the branch and a read of its file. The row is their sum. */
export function measureFork(trial: Trial, stores: StoreRun[]): Promise<void> {
  return inNewSandbox(trial, awaiting(stores, ["fork"]), "writer", ["fork"], (mounted) =>
    takeTurns<MountedStore, ForkSample>(trial, mounted, ["fork"], {
      take: async (store, position, attempt) => {
        const sample = await unlessPaused(() => forkOnce(trial, store, position, attempt))
        return { sample, io: ioOf({ fork: sample.read }) }
      },
      finish: ({ recorder }, samples) => recorder.record("fork", summarise(trial, samples)),
    }),
  )
}

/** For a store that has checkpoints and no branches. The figure is a labelled extra, never the fork row. */
export async function measureCheckpoint(trial: Trial, { recorder, mount }: MountedStore): Promise<void> {
  const { fork, name } = recorder.store
  if (!trial.settings.only.includes("fork") || !fork?.checkpoint || fork.branch) return
  const runs = roundsOf("fork", trial)
  const measurement = await measured(trial, "fork", async () => {
    const samples: number[] = []
    for (let run = 1; run <= runs; run++) {
      trial.progress({ phase: `${name}: checkpoint`, run, runs })
      const take = (): Promise<number> => takeCheckpoint(trial, mount, `cp-${newSampleId(trial)}`)
      samples.push(await recorder.sample(["checkpoint"], take))
    }
    return { ...succeeded("fork", samples), how: fork.how }
  })
  recorder.extra("checkpoint", measurement)
}
