import { statSync } from "node:fs"
import { resolve } from "node:path"
import { requirePosixSyntax } from "../../options/shell-syntax"
import { UsageError } from "../../result/failure"
import { scratchFolder } from "../core/folders"
import type { Provider } from "../core/provider"
import { sh } from "../core/shell"
import type { Store } from "../core/store"
import { archilStore } from "./archil/store"
import { commandStore } from "./commands"
import { directoryStore } from "./directory"
import { diskStore } from "./disk"
import { loopStore } from "./loop"
import { checkStoreFile, optionsOf, readStoreFile } from "./store-file"

type Recipe = Store["recipe"]

/** The commands of a store file whose time is part of a figure, and whose end nothing else confirms. */
const TIMED_STEPS = ["create", "commit", "checkpoint", "branch"] as const

function volumeOf({ name, volume }: Provider): Store {
  if (volume) return volume
  throw new UsageError(`${name} has no volumes; use --store disk, or another kind of store`)
}

function claimOf(recipe: Recipe, provider: Provider): Store {
  if (provider.claim) return provider.claim(recipe)
  throw new UsageError(`a ${recipe.spec.split(":")[0]}: store needs the kubernetes provider`)
}

function fromFile({ spec: whole, file, cwd }: Recipe, { host, disposable }: Provider): Store {
  const [, spec = whole, variant] = /^(.*\.jsonc?)#([^/]*)$/is.exec(whole) ?? []
  const content = file ? checkStoreFile(file, "the ledger") : readStoreFile(spec)
  // A ledger's recipe has `cwd`, and `teardown` times nothing.
  for (const step of cwd === undefined ? TIMED_STEPS : [])
    requirePosixSyntax(`"${step}" in ${spec}`, content[step] ?? "")
  const sandboxIsLocal = host?.local === true && !disposable
  const chosen = variant === undefined ? undefined : { name: variant, options: optionsOf(content, variant, spec) }
  return commandStore(content, resolve(spec), typeof cwd === "string" ? cwd : process.cwd(), sandboxIsLocal, chosen)
}

/** The default store has one name under every command, so that a comparison joins their results. */
function fromPath({ spec }: Recipe, provider: Provider): Store {
  const path = spec.slice("dir:".length)
  return directoryStore(path, provider, provider.host?.local && path === scratchFolder() ? "dir:scratch" : spec)
}

/** A path with a slash is not looked at here, as its mount may hang. */
function isPath(spec: string, { host }: Provider): boolean {
  return spec.includes("/") || Boolean(host?.local && statSync(spec, { throwIfNoEntry: false })?.isDirectory())
}

/** A path without `dir:` may be a typing error, so one that is no directory is bad usage. */
function fromBarePath(path: string, provider: Provider): Store {
  const store = fromPath({ spec: `dir:${path}` }, provider)
  const requireDirectory = async (): Promise<void> => {
    if ((await provider.host?.exec(sh`test -d ${path}`))?.code === 0) return
    throw new UsageError(
      `${JSON.stringify(path)} is not a directory. If it is on a store, check that the store is mounted`,
    )
  }
  const check = async (): Promise<string> => {
    const scope = (await store.check?.()) as string
    await requireDirectory()
    return scope
  }
  return { ...store, check, ...(provider.host?.local && { checkLocally: requireDirectory }) }
}

const KINDS: [usage: string, pattern: RegExp, make: (recipe: Recipe, provider: Provider) => Store][] = [
  ["volume", /^volume$/, (_, provider) => volumeOf(provider)],
  ["disk", /^disk$/, (_, provider) => provider.disk ?? diskStore],
  ["archil", /^archil$/, (_, provider) => archilStore(provider)],
  ["dir:PATH", /^dir:/, fromPath],
  [
    "loop:TYPE",
    /^loop:/,
    ({ spec, parent }, provider) => loopStore(spec.slice(5), provider, String(parent ?? scratchFolder())),
  ],
  ["pvc:CLASS", /^pvc:/, claimOf],
  ["claim:NAME", /^claim:/, claimOf],
  ["FILE.json", /\.jsonc?(#[^/]*)?$/i, fromFile],
]

/** Creates a store from a `--store` value, or from the recipe that a ledger kept. An error names `subject`. */
export function createStore(spec: string | Recipe, provider: Provider, subject = "--store"): Store {
  const recipe = typeof spec === "string" ? { spec } : spec
  const make = KINDS.find(([, pattern]) => pattern.test(recipe.spec))?.[2]
  if (make) return make(recipe, provider)
  if (isPath(recipe.spec, provider)) return fromBarePath(recipe.spec, provider)
  const kinds = KINDS.map(([usage]) => usage).join(", ")
  throw new UsageError(`${subject} takes a directory, ${kinds}; got ${JSON.stringify(recipe.spec)}`)
}

/** The provider's volume; else its disk, or a scratch folder on the user's own machine. */
export function defaultStore(provider: Provider): Store {
  if (provider.volume) return provider.volume
  if (!provider.host?.local || provider.disposable) return createStore("disk", provider)
  return createStore(`dir:${scratchFolder()}`, provider)
}
