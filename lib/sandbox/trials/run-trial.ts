import { setMaxListeners } from "node:events"
import { isEmptyObject } from "es-toolkit"
import { readEnvironment } from "../../directory/target/environment"
import { commandDigests, savedSettings, type TrialSettings } from "../../options/settings"
import { onAbort } from "../../process/abort"
import { withTimeout } from "../../process/timeout"
import { Failure, interrupted, isFinding, UsageError } from "../../result/failure"
import { resultHeader } from "../../result/header"
import { awaitsUnmount, unmountAdvice } from "../../result/leftovers"
import type { ErrorDetail, Warning } from "../../result/measurement-schema"
import { safeFailure } from "../../result/redact"
import type { Leftover, SandboxResult, StoreResult } from "../../result/sandbox-schema"
import { distinct } from "../../result/warnings"
import { Ledger } from "../core/ledger"
import type { Provider } from "../core/provider"
import { ResourceTracker } from "../core/resource-tracker"
import { SandboxManager } from "../core/sandbox-manager"
import type { Store } from "../core/store"
import { createStore, defaultStore } from "../stores/table"
import { whyNoVolumes } from "./optional-volume"
import type { TrialOptions } from "./options"
import { requireDeletable } from "./retention"
import { diskNeeded, lifetimeS, longestWorkS } from "./rows"
import { StoreRecorder } from "./store-recorder"
import type { Setup, Trial, TrialKind } from "./trial"
import { trialWarnings } from "./warnings"
import { withTrialWorkspace } from "./workspace"

export function requireDistinctNames(stores: Store[]): void {
  const duplicate = stores.find((store, index) => stores.findIndex(({ name }) => name === store.name) < index)
  if (duplicate) throw new UsageError(`two stores are named ${JSON.stringify(duplicate.name)}`)
}

/** Checks the input, without contacting anything. `named` is undefined if the user named no store. */
export async function setUp(
  kind: TrialKind,
  provider: Provider,
  named: readonly (string | Store)[] | undefined,
  parsed: TrialSettings,
  signal?: AbortSignal,
): Promise<Setup> {
  const specs = named ?? kind.defaultStores?.(provider) ?? [defaultStore(provider)]
  if (!Array.isArray(specs) || specs.length === 0) throw new UsageError("name at least one store")
  const stores = specs.map((spec: string | Store) => (typeof spec === "string" ? createStore(spec, provider) : spec))
  requireDistinctNames(stores)
  const settings = await withTrialWorkspace(
    parsed,
    stores.map((store) => ({ store, provider })),
    signal,
  )
  const setup = { provider, stores, settings, storesAreDefault: named === undefined }
  kind.plan(setup)
  return setup
}

function firstFault(stores: StoreResult[]): ErrorDetail | undefined {
  const measurements = stores.flatMap((store) => Object.values({ ...store.extras, ...store.measurements }))
  return measurements.flatMap((one) => (one.status === "ok" || isFinding(one) ? [] : [one.error]))[0]
}

export function leftoverError(leftovers: Leftover[], remedy = "Run archil-bench teardown."): ErrorDetail | undefined {
  if (leftovers.length === 0) return undefined
  const failed = leftovers.filter((one) => !awaitsUnmount(one)).length
  const count = failed > 0 ? `${failed} of the resources that were created could not be removed.` : ""
  return { code: "LEFT_BEHIND", message: `${count} ${unmountAdvice(leftovers) || remedy}`.trim() }
}

async function checkAccounts(
  setup: Setup,
  plan: TrialKind["plan"],
): Promise<{ scope: string; scopes: Map<Store, string> }> {
  const { provider, stores } = setup
  const assumed = stores.map(({ sharing }) => sharing)
  try {
    const scope = await provider.check()
    const scopes = new Map<Store, string>()
    for (const store of stores) if (store.check) scopes.set(store, await store.check())
    // A check may have shown that a store cannot be shared.
    if (stores.some(({ sharing }, at) => sharing !== assumed[at])) plan(setup)
    requireDeletable(setup, plan)
    return { scope, scopes }
  } catch (error) {
    await provider.close?.().catch(() => undefined)
    throw new UsageError(safeFailure(error).message)
  }
}

/** Runs a trial and removes its resources. Rejects only before anything is created; an abort also returns a result. */
export async function runTrial(
  kind: Pick<TrialKind, "metrics" | "describe" | "plan" | "run"> & Pick<SandboxResult, "command">,
  setup: Setup,
  options: TrialOptions,
): Promise<SandboxResult> {
  const { provider, settings } = setup
  const stores = [...setup.stores]
  const stop = new AbortController()
  const { signal } = stop
  setMaxListeners(0, signal, ...(options.abandon ? [options.abandon] : []))
  const callBack = (call: () => void): void => {
    try {
      call()
    } catch (error) {
      stop.abort(safeFailure(error))
    }
  }
  const { scope, scopes } = await checkAccounts(setup, kind.plan)
  const removeAbortListener = onAbort(options.signal, () => stop.abort(interrupted()))

  const header = resultHeader(kind.command, provider.name)
  const runId = header.run_id
  const environment = readEnvironment()
  const ownSettings = {
    ...savedSettings(settings),
    ...commandDigests(settings),
    ...kind.describe(settings),
  }
  const providerSettings = provider.describe?.() ?? provider.options
  const warnings: Warning[] = []
  const parts: Trial["parts"] = {}
  let firstFailure: Failure | undefined
  let tracker: ResourceTracker | undefined
  let manager: SandboxManager | undefined

  const snapshot = (final: boolean): SandboxResult => {
    const results = recorders.map((recorder) => recorder.snapshot())
    const left_behind = final ? (tracker?.leftovers() ?? []) : []
    const error = (signal.reason ?? firstFailure)?.detail ?? firstFault(results) ?? leftoverError(left_behind)
    const outcome = error?.code === "INTERRUPTED" ? "interrupted" : error ? "failed" : "completed"
    return {
      ...header,
      ended_at: new Date().toISOString(),
      outcome: final ? outcome : "running",
      ...(error && { error }),
      settings: { ...ownSettings, provider: providerSettings },
      environment,
      stores: results,
      ...parts,
      timings: manager?.timings ?? {},
      ...(manager && !isEmptyObject(manager.machines) && { machines: manager.machines }),
      left_behind,
      warnings: distinct([...(provider.warnings ?? []), ...warnings, ...(tracker?.warnings ?? [])]),
    }
  }
  const save = (): void => callBack(() => options.onResult?.(snapshot(false)))
  const metrics = kind.metrics.filter((metric) => settings.only.includes(metric))
  const recorders = stores.map((store) => new StoreRecorder(store, metrics, save))
  for (const recorder of recorders)
    if (recorder.store.create && !recorder.store.delete) recorder.warn(trialWarnings.noDelete(runId))
  const progress: Trial["progress"] = (event) => callBack(() => options.onProgress?.(event))
  const announce = (phase: string): void => progress({ phase, run: 1, runs: 1 })
  const output = (text: string): void => callBack(() => options.onOutput?.(text))
  const fault = (error: unknown): void => {
    firstFailure ??= safeFailure(error)
  }
  const warn = (warning: Warning): void => void warnings.push(warning)
  const recorderOf = (store: Store): StoreRecorder | undefined =>
    recorders.find((one) => [one.store, one.store.sharedForm].includes(store))

  try {
    const stepLimitS = settings.stall_timeout_s
    tracker = new ResourceTracker(
      Ledger.begin(runId, provider.name, provider.options, scope),
      stepLimitS,
      options.abandon,
    )
    manager = new SandboxManager({
      runId,
      provider,
      tracker,
      scopes,
      stepLimitS,
      signal,
      lifetimeS: lifetimeS(provider, longestWorkS(setup)),
      diskBytes: diskNeeded(setup),
      expectFs: settings.expect_fs,
      onLost: (store, failure) => {
        firstFailure ??= failure
        recorderOf(store)?.fail(failure)
      },
      onPause: (label) => warn(trialWarnings.paused(`timings.${label}`)),
      onPrepared: (store, found) => {
        const recorder = recorderOf(store)
        recorder?.warn(...(found?.warnings ?? []))
        if (recorder && found?.distanceMs !== undefined) recorder.result.distance_ms ??= found.distanceMs
      },
    })
    await withTimeout(Math.max(900, stepLimitS), `prepare ${provider.name}`, async () => provider.prepare?.(), signal)
    const refusal = await whyNoVolumes(setup, manager)
    if (refusal) {
      const [index, disk] = [stores.indexOf(provider.volume as Store), createStore("disk", provider)]
      stores[index] = disk
      recorders[index] = new StoreRecorder(disk, metrics, save)
      warn(trialWarnings.noVolumes(refusal))
    }
    const reporting = { progress, announce, output, warn, fault, save }
    const asked = {
      runs: ownSettings.runs,
      batches: settings.batches,
      only: settings.only,
      stall_timeout_s: stepLimitS,
    }
    await kind.run({ ...setup, ...reporting, stores, runId, manager, recorders, parts, signal, asked })
  } catch (error) {
    firstFailure = safeFailure(error)
  }
  const reason =
    signal.reason ?? firstFailure ?? new Failure({ code: "NOT_RUN", message: "This row was not measured." })
  for (const recorder of recorders) recorder.fail(reason)

  announce("removing what was created")
  await tracker?.releaseAll()
  for (const store of stores) store.close?.()
  await provider.close?.().catch(() => undefined)
  removeAbortListener()
  callBack(() => options.onResult?.(snapshot(true)))
  return snapshot(true)
}
