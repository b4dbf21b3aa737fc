import { mapValues } from "es-toolkit"
import type { TrialSettings } from "../../../options/settings"
import { repeatWhilePaused, unlessPaused } from "../../../process/pauses"
import { blameOf, STORE_COMMAND } from "../../../result/blame"
import type { Failure } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import { safeFailure } from "../../../result/redact"
import type { Durability } from "../../../result/trial-schemas/durability"
import { counted } from "../../../result/units"
import { FORMS, RECORD_BYTES, type Span } from "../../agent/record"
import type { Mount, Volume } from "../../core/mount"
import type { Provider } from "../../core/provider"
import type { Store } from "../../core/store"
import { hostFolderSpec, prepareHostFolder } from "../host-folder"
import { lookAgain, recordEnvironment } from "../steps"
import type { StoreRecorder } from "../store-recorder"
import type { Plan, Setup, Trial, TrialKind } from "../trial"
import { trialWarnings } from "../warnings"
import type { AckLog } from "./ack-log"
import { cutOf, recordsFolder, writeAndCut } from "./cut"
import { judge, type Losses } from "./verdict"

/** The control records are written at their own pace, so this is a generous estimate. */
function bytesFor({ records }: TrialSettings): number {
  return records * RECORD_BYTES * 8
}

function whyNotTried(provider: Provider, store: Store): string | null {
  if (store.sharing === "private") return "It goes with its sandbox, so no new sandbox can read what survived."
  return cutOf(provider, store) ? null : `Neither it nor ${provider.name} can be stopped abruptly.`
}

/** Cutting a sandbox does not touch a folder of its host, or the host's cache. */
export function canBeCut(provider: Provider, store: Store): boolean {
  const isHostFolder = store.recipe.spec.startsWith("dir:")
  return store.sharing !== "private" && !isHostFolder && cutOf(provider, store) !== undefined
}

function inconclusive(reason: string): Durability {
  return { verdict: "inconclusive", reason, acknowledged: 0, lost: 0 }
}

function refusalWarnings({ forms, directory_fsync }: Durability): Warning[] {
  const refusals = [
    ["closed files", forms?.files.error],
    ["fsynced appends to an open log", forms?.log.error],
    ["an fsync of a directory", directory_fsync?.error],
  ] as const
  return refusals.flatMap(([what, error]) =>
    error
      ? [{ code: "form-refused", message: `The store refused ${what} (${error.code}). The verdict covers the rest.` }]
      : [],
  )
}

/** Uses a new store, so that the cut cannot damage the data of another row. */
async function cutNewStore(trial: Trial, recorder: StoreRecorder): Promise<{ volume: Volume; acks: AckLog }> {
  const { store } = recorder
  const { manager, settings, signal } = trial
  signal.throwIfAborted()
  trial.announce(`${store.name}: starting a sandbox for the writer`)
  const { volume } = await manager.createStore(store, bytesFor(settings))
  const writer = await manager.openWith({ volume, role: "writer" })
  await recordEnvironment(trial, recorder, writer)
  return { volume, acks: await unlessPaused(() => writeAndCut(trial, writer)) }
}

/** The control records get as much time as the others: late ones would make the cut look harder than it was. */
async function findLosses(trial: Trial, mount: Mount, { receivedAt }: AckLog): Promise<Losses> {
  const losses: Losses = mapValues(
    receivedAt,
    (times) => new Map([...times.keys()].map((key) => [key, { torn: false }])),
  )
  await lookAgain(trial, mount, async (signal) => {
    const spans = mapValues(losses, (lost): Span => {
      const ascending = [...lost.keys()]
      return [ascending[0] ?? 0, (ascending.at(-1) ?? -1) + 1]
    })
    const input = { folder: recordsFolder(mount), token: trial.runId, spans }
    const damage = await mount.sandbox.ask("checkRecords", input, { signal })
    for (const form of FORMS) {
      const [missing, torn] = [new Set(damage[form].missing), new Set(damage[form].torn)]
      for (const number of losses[form].keys()) {
        if (missing.has(number) || torn.has(number)) losses[form].set(number, { torn: torn.has(number) })
        else losses[form].delete(number)
      }
    }
    if (FORMS.every((form) => losses[form].size === 0)) return true
    trial.progress({ phase: `${mount.store.name}: looking again for up to ${trial.settings.look_again_s} s` })
    return false
  })
  return losses
}

/** Whether the store's own mount command failed. */
function isRefusedMount({ mount }: Store, failure: Failure): boolean {
  if (failure.code === "NOT_MOUNTED") return mount !== undefined
  return failure.detail.phase === STORE_COMMAND && blameOf(failure) === "command"
}

async function tryStore(trial: Trial, recorder: StoreRecorder): Promise<Durability> {
  const { store } = recorder
  const { manager, signal } = trial
  let acknowledged = 0
  let isRemounting = false
  try {
    const { volume, acks } = await repeatWhilePaused(
      () => cutNewStore(trial, recorder),
      () => recorder.warn(trialWarnings.paused("durability")),
    )
    acknowledged = acks.acknowledged
    trial.announce(`${store.name}: reading back in a new sandbox`)
    isRemounting = true
    const mount = await manager.openWith({ volume, role: "recovery" })
    isRemounting = false
    const losses = await findLosses(trial, mount, acks).finally(() => manager.close(mount.sandbox))
    return judge(acks, losses)
  } catch (error) {
    const failure = safeFailure(signal.reason ?? error)
    trial.fault(failure)
    const failed = {
      ...inconclusive(failure.code === "INTERRUPTED" ? "The trial was interrupted." : "The trial failed."),
      acknowledged,
      error: failure.detail,
    }
    if (!isRemounting || !isRefusedMount(store, failure)) return failed
    return { ...failed, reason: "The store could not be mounted again after the cut.", remounted: false }
  }
}

function plan({ provider, stores, settings }: Setup): Plan {
  const tried = stores.filter((store) => !whyNotTried(provider, store)).length
  const steps = stores.map((store) => {
    const how = `write ${counted(settings.records, "record")} in each form; cut by ${cutOf(provider, store)?.what}; read back in a new sandbox`
    const reason = whyNotTried(provider, store)
    return `durability on ${store.name}: ${reason ? `not tried. ${reason}` : how}`
  })
  return { sandboxes: 2 * tried, stores: tried, bytes_written: tried * bytesFor(settings), steps }
}

async function run(trial: Trial): Promise<void> {
  await prepareHostFolder(trial.provider)
  for (const recorder of trial.recorders) {
    const cut = cutOf(trial.provider, recorder.store)
    const reason = whyNotTried(trial.provider, recorder.store)
    const result = reason ? inconclusive(`Not tried. ${reason}`) : await tryStore(trial, recorder)
    if (cut && !reason) result.cut = { what: cut.what, cannot_show: cut.cannotShow }
    recorder.result.durability = result
    recorder.warn(...refusalWarnings(result))
    trial.save()
  }
}

/** `archil-bench durability`: do fsynced writes survive an abrupt stop? */
export const durability: TrialKind = {
  command: "durability",
  metrics: [],
  defaultStores: (provider) => [provider.volume ? "volume" : (hostFolderSpec(provider) ?? "disk")],
  describe: ({ records, look_again_s }) => ({ records, look_again_s }),
  plan,
  run,
}
