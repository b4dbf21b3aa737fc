/** `archil-bench/sandbox`: the trials across sandboxes, and the interfaces for providers and stores of your own. */

import { randomBytes } from "node:crypto"
import { CALLBACKS } from "./directory/options"
import { checkLibraryOptions, type Hooks, type InputOf, parseScope, parseTrialSettings } from "./options/settings"
import type { Scope } from "./options/table"
import { Failure } from "./result/failure"
import type { SandboxResult } from "./result/sandbox-schema"
import { Ledger } from "./sandbox/core/ledger"
import type { Provider } from "./sandbox/core/provider"
import { ResourceTracker } from "./sandbox/core/resource-tracker"
import type { Sandbox } from "./sandbox/core/sandbox"
import { SandboxManager } from "./sandbox/core/sandbox-manager"
import type { Store } from "./sandbox/core/store"
import type { Adapters } from "./sandbox/core/teardown"
import { createProvider } from "./sandbox/providers/table"
import { createStore } from "./sandbox/stores/table"
import { type CandidateSpec, placeCandidates } from "./sandbox/trials/choose/candidates"
import { runChoice } from "./sandbox/trials/choose/choose"
import { setUpChoice } from "./sandbox/trials/choose/settings"
import { runExplanation } from "./sandbox/trials/explain/explain"
import { explainInPlace, type InPlace, parseInPlace } from "./sandbox/trials/explain/in-place"
import { setUpExplanation } from "./sandbox/trials/explain/settings"
import type { TrialOptions } from "./sandbox/trials/options"
import { lifetimeS } from "./sandbox/trials/rows"
import { leftoverError, runTrial, setUp } from "./sandbox/trials/run-trial"
import { TRIALS } from "./sandbox/trials/table"
import { runTeardown } from "./sandbox/trials/teardown"
import type { TrialKind } from "./sandbox/trials/trial"

export type { SandboxResult } from "./result/sandbox-schema"
export type { Channel, Connection } from "./sandbox/core/connection"
export { connectionOver, type Launcher } from "./sandbox/core/launcher"
export type { Provider, ProviderOptions, SandboxSpec } from "./sandbox/core/provider"
export type { Sandbox } from "./sandbox/core/sandbox"
export { type Exit, type ShellOptions, sh } from "./sandbox/core/shell"
export type { Attachment, Cut, Forking, Store, Use } from "./sandbox/core/store"
export { createProvider } from "./sandbox/providers/table"

export interface SandboxOptions extends Omit<TrialOptions, "files"> {
  /** A list is for the `attach` row of `run`. */
  files?: number | readonly number[]
  /** `--store` values, or stores of your own. Default: the provider's volume, else its disk or a scratch folder. */
  stores?: readonly (string | Store)[]
}

const TRIAL_CALLBACKS: Hooks = { ...CALLBACKS, onResult: "function", abandon: "AbortSignal" }

function providerOf(provider: string | Provider): Provider {
  return typeof provider === "string" ? createProvider(provider) : provider
}

async function trial(
  command: TrialKind["command"],
  chosen: string | Provider,
  all: SandboxOptions,
): Promise<SandboxResult> {
  const kind = TRIALS[command]
  const provider = providerOf(chosen)
  const { stores, files, ...options } = all
  options.signal?.throwIfAborted()
  const settings = parseTrialSettings(
    command,
    checkLibraryOptions({ ...options, files }, ["directory", "trial"], TRIAL_CALLBACKS),
  )
  const result = await runTrial(kind, await setUp(kind, provider, stores, settings, options.signal), options)
  options.signal?.throwIfAborted()
  return result
}

/** Measures every row of the method on each store. After an abort, it rejects once the resources are removed. */
export function run(provider: string | Provider = "local", options: SandboxOptions = {}): Promise<SandboxResult> {
  return trial("run", provider, options)
}

/** Stops a writer abruptly, and checks whether each store kept the fsynced records. */
export function durability(
  provider: string | Provider = "local",
  options: SandboxOptions = {},
): Promise<SandboxResult> {
  return trial("durability", provider, options)
}

/** Mounts each store in two sandboxes, and checks that changes, locks and databases work between them. */
export function consistency(
  provider: string | Provider = "local",
  options: SandboxOptions = {},
): Promise<SandboxResult> {
  return trial("consistency", provider, options)
}

/** Observes what survives a restart, removal and a saved template. */
export function persistence(
  provider: string | Provider = "local",
  options: SandboxOptions = {},
): Promise<SandboxResult> {
  return trial("persistence", provider, options)
}

/** Times uploads and downloads between this machine and a sandbox. */
export function transfer(provider: string | Provider = "local", options: SandboxOptions = {}): Promise<SandboxResult> {
  return trial("transfer", provider, options)
}

/** Runs many sandboxes on each store at once, for each count in `sandboxes`. */
export function load(provider: string | Provider = "local", options: SandboxOptions = {}): Promise<SandboxResult> {
  return trial("load", provider, options)
}

export interface ChooseOptions extends TrialOptions, InputOf<"choose">, InputOf<"provider"> {}

/** Measures the candidates in turns until one wins, they tie or the budget ends. The answer is the result's `decision`. */
export async function choose(
  candidates: readonly CandidateSpec[],
  options: ChooseOptions = {},
): Promise<SandboxResult> {
  const checked = checkLibraryOptions(options, ["directory", "trial", "choose", "provider"], TRIAL_CALLBACKS)
  const placed = placeCandidates(candidates, parseScope("provider", checked))
  options.signal?.throwIfAborted()
  const result = await runChoice(placed, await setUpChoice(placed, checked, options.signal), options)
  options.signal?.throwIfAborted()
  return result
}

export interface ExplainOptions
  extends TrialOptions,
    Pick<InputOf<"choose">, "budget" | "margin">,
    InputOf<"explain">,
    InputOf<"provider"> {}

/**
 * Traces `exec` or the agent's task on a candidate, or one command in a folder of your own. The answer is the result's
 * `explanation`, which a command that fails does not have.
 */
export async function explain(subject: CandidateSpec | InPlace, options: ExplainOptions = {}): Promise<SandboxResult> {
  const scopes: Scope[] = ["directory", "trial", "choose", "explain", "provider"]
  const checked = checkLibraryOptions(options, scopes, TRIAL_CALLBACKS)
  options.signal?.throwIfAborted()
  const result = await (typeof subject === "object" && "command" in Object(subject)
    ? explainInPlace(subject as InPlace, { ...options, ...parseInPlace(checked) })
    : runExplanation(await setUpExplanation(subject as CandidateSpec, checked, options.signal), options))
  options.signal?.throwIfAborted()
  return result
}

/** Calls `use` with a new sandbox, which is in the ledger, and deletes it afterwards. Rejects if anything is left behind. */
export async function withSandbox<T>(provider: string | Provider, use: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const chosen = providerOf(provider)
  const runId = randomBytes(8).toString("hex")
  const stepLimitS = parseScope("directory", {}).stall_timeout_s
  try {
    const ledger = Ledger.begin(runId, chosen.name, chosen.options, await chosen.check())
    const tracker = new ResourceTracker(ledger, stepLimitS)
    const limits = { stepLimitS, lifetimeS: lifetimeS(chosen) }
    const manager = new SandboxManager({ runId, provider: chosen, tracker, scopes: new Map(), ...limits })
    const work = async (): Promise<T> => {
      await chosen.prepare?.()
      return use((await manager.open([])).sandbox)
    }
    const value = await work().finally(() => tracker.releaseAll())
    const error = leftoverError(tracker.leftovers())
    if (error) throw new Failure(error)
    return value
  } finally {
    await chosen.close?.()
  }
}

export interface TeardownOptions {
  /** Recreates a provider or store of your own from its ledger entry. Return undefined for any other. */
  provider?(...recorded: Parameters<Adapters["provider"]>): Provider | undefined
  store?(...recorded: Parameters<Adapters["store"]>): Store | undefined
  /** The limit of one step, in seconds. */
  stallTimeout?: number
  dryRun?: boolean
  signal?: AbortSignal
}

/** Deletes the resources in the ledgers of runs that have ended. */
export async function teardown(options: TeardownOptions = {}): Promise<SandboxResult> {
  const adapters: Adapters = {
    provider: (...recorded) => options.provider?.(...recorded) ?? createProvider(...recorded),
    store: (...recorded) => options.store?.(...recorded) ?? createStore(...recorded),
  }
  const { dryRun = false, signal, stallTimeout } = options
  const stepLimitS = parseScope("directory", { stallTimeout }).stall_timeout_s
  const result = await runTeardown({ adapters, stepLimitS, dryRun, signal })
  signal?.throwIfAborted()
  return result
}
