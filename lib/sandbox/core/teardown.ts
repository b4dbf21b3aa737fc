import { randomBytes } from "node:crypto"
import { rmSync, statSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import { Failure } from "../../result/failure"
import { awaitsUnmount } from "../../result/leftovers"
import type { Warning } from "../../result/measurement-schema"
import { safeFailure } from "../../result/redact"
import type { Leftover, Resource } from "../../result/sandbox-schema"
import { deploy } from "./deploy"
import { type Entry, Ledger } from "./ledger"
import { badLedger, liveEntries, readLedger } from "./ledger-file"
import { Mount } from "./mount"
import type { Provider, ProviderOptions } from "./provider"
import { ResourceTracker } from "./resource-tracker"
import { Sandbox } from "./sandbox"
import { SandboxManager } from "./sandbox-manager"
import type { Store } from "./store"

/** Recreates the adapters that a ledger names. */
export interface Adapters {
  provider(name: string, options: ProviderOptions): Provider
  store(recipe: Store["recipe"], provider: Provider): Store
}

export interface Swept {
  removed: Resource[]
  leftovers: Leftover[]
  warnings: Warning[]
}

export interface SweepOptions {
  adapters: Adapters
  stepLimitS: number
  /** Lists what would be removed, in `removed`, and contacts nothing. */
  dryRun: boolean
  signal?: AbortSignal
}

/** A command that a killed run had started may still be creating the last resource that the ledger names. */
const CREATION_GRACE_MS = 3000

function requireSameScope(recorded: string | null, now: string | null): void {
  if (recorded === null || recorded === now) return
  const message = `It was made in ${recorded}, and this is ${now}, from where archil-bench cannot check whether it exists. Run teardown with the same settings and mounts.`
  throw new Failure({ code: "OTHER_ACCOUNT", message })
}

/** Returns a function that removes one entry of the ledger. The stores that it creates are added to `stores`. */
async function createRemover(
  ledger: Ledger,
  tracker: ResourceTracker,
  provider: Provider,
  stores: Store[],
  options: SweepOptions,
): Promise<(entry: Entry) => Promise<void>> {
  const { adapters, stepLimitS } = options
  requireSameScope(ledger.head.provider.scope, await provider.check())
  const scopes = new Map<Store, string>()
  const runId = randomBytes(8).toString("hex")
  const manager = new SandboxManager({ runId, provider, tracker, scopes, stepLimitS, lifetimeS: 3600 })
  return async (entry) => {
    if (!("recipe" in entry)) {
      return entry.kind === "sandbox" ? provider.delete(entry.name) : provider.deleteTemplate?.(entry.name)
    }
    const store = adapters.store(entry.recipe, provider)
    stores.push(store)
    if (entry.kind === "mount") {
      const connection = await provider.connect(entry.sandbox)
      if (!connection) return
      const sandbox = new Sandbox(entry.sandbox, connection, provider.disposable, stepLimitS)
      sandbox.node = entry.node
      // The bundle there may be from another release, or missing.
      const unmount = (): Promise<void> => new Mount(sandbox, store, entry.use).unmount()
      return deploy(sandbox)
        .then(unmount)
        .finally(() => sandbox.disconnect())
    }
    requireSameScope(entry.scope, (await store.check?.()) ?? null)
    if (entry.scope !== null) scopes.set(store, entry.scope)
    if (entry.kind === "store") return store.delete?.(entry.name)
    await provider.prepare?.()
    return manager.removeFolder({ store, id: entry.name })
  }
}

async function sweepLedger(ledger: Ledger, options: SweepOptions): Promise<Swept> {
  await sleep(Math.min(CREATION_GRACE_MS, Math.max(0, CREATION_GRACE_MS - ledger.idleMs())))
  const tracker = new ResourceTracker(ledger, options.stepLimitS, options.signal)
  const stores: Store[] = []
  let provider: Provider | undefined
  let remove: (entry: Entry) => Promise<void>
  try {
    provider = options.adapters.provider(ledger.head.provider.name, ledger.head.provider.options)
    remove = await createRemover(ledger, tracker, provider, stores, options)
  } catch (error) {
    remove = () => Promise.reject(error)
  }
  for (const entry of ledger.entries()) tracker.adopt(entry, () => remove(entry))
  const leftovers = await tracker.releaseAll()
  for (const store of stores) store.close?.()
  await provider?.close?.().catch(() => undefined)
  const warnings = [
    ...tracker.warnings,
    ...stores.flatMap((store) => store.warnings ?? []),
    ...(leftovers.every(awaitsUnmount) ? [] : [ledgerKept(ledger)]),
  ]
  return { removed: tracker.removed, leftovers, warnings }
}

function ledgerKept({ path }: Ledger): Warning {
  const message = `${path} still names what could not be removed. Fix the cause and run teardown again; or remove those resources yourself, and then that file.`
  return { code: "ledger-kept", message }
}

function stillRunning({ head }: Ledger): Warning {
  const message = `Run ${head.run_id} (process ${head.owner.pid}) is still alive, so its resources were not touched. Stop it first if it should not be.`
  return { code: "still-running", message }
}

function unreadable(path: string, line: number): Leftover {
  const { detail } = badLedger(path, `cannot be read at line ${line}: it is damaged, or is from a newer release`)
  return { kind: "ledger", name: path, provider: "unknown", error: detail }
}

function withoutProvider(path: string, { kind, name }: Entry): Leftover {
  const message = "Its provider is unknown, because the first line of its ledger cannot be read."
  return { kind, name, provider: "unknown", error: { code: "BAD_LEDGER", path, message } }
}

/** Removes the resources that the ledgers of dead runs name, and nothing else. */
export async function sweepLedgers(options: SweepOptions): Promise<Swept> {
  const all: Swept = { removed: [], leftovers: [], warnings: [] }
  for (const path of Ledger.paths()) {
    try {
      const file = readLedger(path)
      if (!file) {
        if (!options.dryRun && Date.now() - statSync(path).mtimeMs > CREATION_GRACE_MS) rmSync(path, { force: true })
        continue
      }
      if (file.damagedAt !== null) all.leftovers.push(unreadable(path, file.damagedAt))
      if (!file.head) {
        for (const entry of liveEntries(file).values()) all.leftovers.push(withoutProvider(path, entry))
        continue
      }
      const ledger = Ledger.resume(path, file.head, file)
      if (ledger.ownerIsAlive()) all.warnings.push(stillRunning(ledger))
      else if (options.dryRun) {
        all.removed.push(
          ...ledger.entries().map(({ kind, name }) => ({ kind, name, provider: ledger.head.provider.name })),
        )
      } else {
        const { removed, leftovers, warnings } = await sweepLedger(ledger, options)
        all.removed.push(...removed)
        all.leftovers.push(...leftovers)
        all.warnings.push(...warnings)
      }
    } catch (error) {
      const failure = safeFailure(error)
      // Its run has just ended normally, or another teardown was quicker.
      if (failure.code !== "ENOENT")
        all.leftovers.push({ kind: "ledger", name: path, provider: "unknown", error: failure.detail })
    }
  }
  return all
}
