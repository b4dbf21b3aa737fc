import { resolve } from "node:path"
import { UsageError } from "../result/failure"
import { scratchFolder } from "../sandbox/folders"
import type { Provider } from "../sandbox/provider"
import type { Store } from "../sandbox/store"
import { archilStore } from "./archil/store"
import { commandStore } from "./commands"
import { directoryStore } from "./directory"
import { diskStore } from "./disk"
import { loopStore } from "./loop"
import { checkStoreFile, readStoreFile } from "./store-file"

type Recipe = Store["recipe"]

function volumeOf({ name, volume }: Provider): Store {
  if (volume) return volume
  throw new UsageError(`${name} has no volumes; use --store disk, or another kind of store`)
}

function fromFile({ spec, file, cwd }: Recipe, { host, disposable }: Provider): Store {
  const content = file ? checkStoreFile(file, "the ledger") : readStoreFile(spec)
  return commandStore(
    content,
    resolve(spec),
    typeof cwd === "string" ? cwd : process.cwd(),
    host?.local === true && !disposable,
  )
}

const KINDS: [usage: string, pattern: RegExp, make: (recipe: Recipe, provider: Provider) => Store][] = [
  ["volume", /^volume$/, (_, provider) => volumeOf(provider)],
  ["disk", /^disk$/, (_, provider) => provider.disk ?? diskStore],
  ["archil", /^archil$/, (_, provider) => archilStore(provider)],
  ["dir:PATH", /^dir:/, ({ spec }, provider) => directoryStore(spec.slice(4), provider)],
  [
    "loop:TYPE",
    /^loop:/,
    ({ spec, parent }, provider) => loopStore(spec.slice(5), provider, String(parent ?? scratchFolder())),
  ],
  ["FILE.json", /\.jsonc?$/i, fromFile],
]

/** From a `--store` value, or from the recipe that a ledger kept. */
export function createStore(spec: string | Recipe, provider: Provider): Store {
  const recipe = typeof spec === "string" ? { spec } : spec
  const make = KINDS.find(([, pattern]) => pattern.test(recipe.spec))?.[2]
  if (make) return make(recipe, provider)
  throw new UsageError(`--store takes ${KINDS.map(([usage]) => usage).join(", ")}; got ${JSON.stringify(recipe.spec)}`)
}

/** The provider's volume; else its disk, or a scratch folder on the user's own machine. */
export function defaultStore(provider: Provider): Store {
  if (provider.volume) return provider.volume
  if (!provider.host?.local || provider.disposable) return createStore("disk", provider)
  return directoryStore(scratchFolder(), provider, "dir:scratch")
}
