import { pick } from "es-toolkit"
import { flagOf, OPTION_ROWS } from "../../options/table"
import { UsageError } from "../../result/failure"
import type { Provider, ProviderOptions } from "../core/provider"
import { containerProvider } from "./container"
import { daytonaProvider } from "./daytona/provider"
import { e2bProvider } from "./e2b/provider"
import { fileProvider, isProviderFile } from "./file/provider"
import { kubernetesProvider } from "./kubernetes/provider"
import { localProvider } from "./local"
import { modalProvider } from "./modal/provider"
import { sbxProvider } from "./sbx/provider"
import { spritesProvider } from "./sprites/provider"
import { sshProvider } from "./ssh"
import { vercelProvider } from "./vercel/provider"

interface ProviderRow {
  /** The options that the provider accepts. */
  takes: (keyof ProviderOptions)[]
  create(options: ProviderOptions): Provider
}

const MACHINE: ProviderRow["takes"] = ["image", "cpus", "memoryBytes"]

const PLACEMENT: ProviderRow["takes"] = ["context", "namespace", "runtimeClass", "nodeSelector", "tolerations"]

const PROVIDERS: Record<string, ProviderRow> = {
  local: { takes: ["scratch"], create: localProvider },
  ssh: { takes: ["hosts", "scratch", "sshConfig"], create: sshProvider },
  docker: { takes: MACHINE, create: (options) => containerProvider("docker", options) },
  podman: { takes: MACHINE, create: (options) => containerProvider("podman", options) },
  kubernetes: {
    takes: [
      ...MACHINE,
      ...PLACEMENT,
      "accessMode",
      "volumeBytes",
      "runAsUser",
      "pullSecret",
      "podOverrides",
      "savedOverrides",
    ],
    create: kubernetesProvider,
  },
  modal: { takes: [...MACHINE, "region"], create: modalProvider },
  daytona: { takes: [...MACHINE, "region"], create: daytonaProvider },
  sprites: { takes: [], create: spritesProvider },
  e2b: { takes: ["image"], create: e2bProvider },
  vercel: { takes: ["image", "cpus", "region"], create: vercelProvider },
  sbx: { takes: [...MACHINE, "cloud"], create: sbxProvider },
}

export const PROVIDER_NAMES: string[] = Object.keys(PROVIDERS)

/** The options that a provider accepts, of those given. */
export function optionsTakenBy(name: string, options: ProviderOptions): ProviderOptions {
  return pick(options, PROVIDERS[name]?.takes ?? [])
}

function rowOf(name: string, { file }: ProviderOptions): ProviderRow {
  // A ledger names the provider by the file's own `name`, and has the file among the options.
  if (file) return { takes: ["file"], create: () => fileProvider(file) }
  if (isProviderFile(name)) return { takes: [], create: () => fileProvider({ path: name, cwd: process.cwd() }) }
  if (Object.hasOwn(PROVIDERS, name)) return PROVIDERS[name] as ProviderRow
  throw new UsageError(`the provider is one of ${PROVIDER_NAMES.join(", ")}, or FILE.json; got ${JSON.stringify(name)}`)
}

/** `name` is a provider's name, or the path of a provider file. */
export function createProvider(name: string, options: ProviderOptions = {}): Provider {
  const row = rowOf(name, options)
  for (const [key, value] of Object.entries(options)) {
    if (value === undefined || row.takes.includes(key as keyof ProviderOptions)) continue
    const optionName = OPTION_ROWS.find(([, option]) => option.key === key)?.[0] ?? key
    throw new UsageError(`${name} has no use for ${flagOf(optionName)}`)
  }
  return row.create(options)
}
