/** From the candidates as the user gave them to a store and a provider for each. */
import { existsSync } from "node:fs"
import { flagOf, OPTION_ROWS } from "../../../options/table"
import { formatValue } from "../../../options/values"
import { UsageError } from "../../../result/failure"
import type { Provider, ProviderOptions } from "../../core/provider"
import type { Store } from "../../core/store"
import { isProviderFile } from "../../providers/file/provider"
import { createProvider, optionsTakenBy, PROVIDER_NAMES } from "../../providers/table"
import { createStore } from "../../stores/table"
import { requireDistinctNames } from "../run-trial"

/** A directory or a `--store` value, optionally with `@provider`. Or a store and a provider of your own. */
export type CandidateSpec = string | { store: string | Store; provider?: string | Provider }

export interface Placed {
  store: Store
  provider: Provider
}

interface Parts {
  store: string
  provider?: string
}

/** The provider files are looked for first, as the whole text may be a path on a mount that hangs. */
function splitAtProviderFile(text: string): Parts | undefined {
  const splits = [...text.matchAll(/(?<=.)@/gs)].map(({ index }) => ({
    store: text.slice(0, index),
    provider: text.slice(index + 1),
  }))
  const found = splits.find(({ provider }) => existsSync(provider))
  if (found) return found
  // Without a provider file, the whole text may be a path. `me@host/b.json` is taken as one even if it is missing.
  const last = splits.at(-1)
  return !last || /^[^./].*\//s.test(last.provider) || existsSync(text.replace(/^dir:/, "")) ? undefined : last
}

/** A path may hold an `@`, so only a provider's name or file ends the store. */
function split(text: string): Parts {
  const atFile = isProviderFile(text) && splitAtProviderFile(text)
  if (atFile) return atFile
  const [, store = "", provider = ""] = /^(.+)@([^@]*)$/s.exec(text) ?? []
  const hasProvider =
    PROVIDER_NAMES.includes(provider) ||
    /^(volume|disk|archil|loop:\w+|(pvc|claim):[^/]*|.*\.jsonc?(#[^/]*)?)$/s.test(store)
  return hasProvider ? { store, provider } : { store: text }
}

export function renamed(store: Store, name: string): Store {
  return Object.assign(Object.create(store) as Store, { name })
}

function requireUse(options: ProviderOptions, names: string[]): void {
  const taken = names.flatMap((name) => Object.keys(optionsTakenBy(name, options)))
  const unused = OPTION_ROWS.find(([, { key }]) => key in options && !taken.includes(key))
  if (unused) throw new UsageError(`no candidate's provider has a use for ${flagOf(unused[0])}`)
}

/** Contacts nothing. Each provider gets those of `options` that it takes. */
function place(specs: readonly CandidateSpec[], options: ProviderOptions, command: string): Placed[] {
  const providers = new Map<string, Provider>()
  const providerOf = (name: string): Provider => {
    if (!providers.has(name)) providers.set(name, createProvider(name, optionsTakenBy(name, options)))
    return providers.get(name) as Provider
  }
  const placed = specs.map((spec: CandidateSpec) => {
    const parts = typeof spec === "string" ? split(spec) : spec
    if (!parts?.store) throw new UsageError(`a candidate is a directory or a store; got ${formatValue(spec)}`)
    const { store: given, provider: on = "local" } = parts
    const provider = typeof on === "string" ? providerOf(on) : on
    if (typeof given !== "string") return { store: given, provider, hasOwnName: true }
    const store = createStore(given, provider, command)
    const hasOwnName = store.recipe.cwd !== undefined
    const typed = typeof spec === "string" ? spec : parts.provider ? `${given}@${provider.name}` : given
    return { store: hasOwnName ? store : renamed(store, typed), provider, hasOwnName }
  })
  requireUse(options, [...providers.keys()])
  const named = placed.map(({ store, provider, hasOwnName }) => {
    const isElsewhereToo = placed.some((other) => other.store.name === store.name && other.provider !== provider)
    return { store: hasOwnName && isElsewhereToo ? renamed(store, `${store.name}@${provider.name}`) : store, provider }
  })
  requireDistinctNames(named.map(({ store }) => store))
  return named
}

export function placeCandidates(specs: readonly CandidateSpec[], options: ProviderOptions): Placed[] {
  if (Array.isArray(specs) && specs.length >= 2) return place(specs, options, "choose")
  throw new UsageError("choose takes two or more candidates, as in: archil-bench choose /mnt/a /mnt/b")
}

/** The one candidate of `explain`. */
export function placeCandidate(spec: CandidateSpec, options: ProviderOptions): Placed {
  return place([spec], options, "explain")[0] as Placed
}
