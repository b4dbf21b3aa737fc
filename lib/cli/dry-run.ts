import type { ParsedOf } from "../options/settings"
import { toText } from "../options/workspace"
import { notes, section } from "../report/document"
import { toLines } from "../report/formats/terminal"
import { SCHEMA } from "../result/metrics"
import { redact } from "../result/redact"
import { counted, formatBytes } from "../result/units"
import { resourceName } from "../sandbox/core/names"
import { needsFuse } from "../sandbox/core/store"
import { retentionSteps } from "../sandbox/trials/retention"
import { diskNeeded, lifetimeS, longestWorkS, roomNeeded } from "../sandbox/trials/rows"
import { type Plan, type Setup, sumPlans } from "../sandbox/trials/trial"
import { isRemote } from "../sandbox/trials/workspace"
import { jsonLine, printLines } from "./measuring"
import { print } from "./stdout"

export interface Planned {
  command: string
  setups: Setup[]
  /** Called after the stores have been read, which may show that a row is not possible. */
  plan(): Plan
  /** For some of the stores. */
  planOf(setup: Setup): Plan
}

/** One manifest for each store, and one for a sandbox that has them all. `index` keeps the setups' names apart. */
function exampleManifests(setup: Setup, index: number): object[] {
  const { provider, stores, settings } = setup
  const runId = "0".repeat(16)
  const own = stores.flatMap(({ manifests }, at) =>
    manifests ? { manifests, id: resourceName(runId, "store", index + at + 1) } : [],
  )
  const sandbox = provider.manifests?.({
    name: resourceName(runId, "box", index + 1),
    index,
    attachments: own.map(({ id }) => ({ kind: "volume", source: id, path: `/mnt/${id}`, readOnly: false })),
    mounts: stores.some(needsFuse),
    diskBytes: diskNeeded(setup),
    lifetimeS: lifetimeS(provider, longestWorkS(setup)),
  })
  return [...own.flatMap(({ manifests, id }) => manifests(id, roomNeeded(settings))), ...(sandbox ?? [])]
}

function withoutSecrets(manifest: object): object {
  return JSON.parse(JSON.stringify(manifest), (_, value: unknown) =>
    typeof value === "string" ? redact(value) : value,
  ) as object
}

/** What is copied, and where it is sent. Hidden files are named, as they often hold credentials. */
function planWorkspace(setups: Setup[]): (Plan & { workspace: object }) | undefined {
  const project = setups[0]?.settings.project
  if (!project) return undefined
  const { root: path, summary, entries } = project
  const stores = setups.flatMap((setup) => setup.stores.map(({ name }) => name))
  const sent_to = [...new Set(setups.flatMap(({ provider }) => (isRemote(provider) ? provider.name : [])))]
  const hidden = entries.flatMap(({ name }) => (/^\/\.[^/]*$/.test(name) ? toText(name.slice(1)) : []))
  const content = `${counted(summary.files, "file")} and ${formatBytes(summary.bytes)}`
  const steps = [
    `copy the workspace ${path} onto ${stores.join(", ")}: all its ${content}${hidden.length > 0 ? `, with ${hidden.join(", ")}` : ""}`,
    ...(sent_to.length > 0 ? [`send all of the workspace to ${sent_to.join(", ")}`] : []),
  ]
  return {
    ...sumPlans([{ steps, bytes_written: summary.bytes * stores.length }]),
    workspace: { path, ...summary, sent_to },
  }
}

/** Prints what `--dry-run` shows, and returns the exit code. */
export async function showPlan(
  { command, setups, plan: planRows, planOf }: Planned,
  { quiet, noJson }: ParsedOf<"cli">,
): Promise<number> {
  const copy = planWorkspace(setups)
  const policies: string[] = []
  for (const setup of setups) policies.push(...(await retentionSteps(setup, planOf)))
  const plan = { ...copy, ...sumPlans([copy ?? {}, planRows(), { steps: policies }]) }
  const stores = setups.flatMap((setup) => setup.stores)
  const providers = [...new Set(setups.map(({ provider }) => provider.name))]
  const manifests = setups.flatMap(exampleManifests).map(withoutSecrets)
  for (const store of stores) await store.checkLocally?.()
  const total = `${counted(plan.sandboxes, "sandbox", "sandboxes")} and ${counted(plan.stores, "store")}, and write about ${formatBytes(plan.bytes_written)}`
  const lasting = stores.flatMap((store) => (store.create && !store.delete ? [store.name] : [])).join(", ")
  const steps = [
    ...plan.steps,
    ...stores.flatMap(({ name, details }) =>
      details?.variant_options ? `give ${name} the options ${details.variant_options}` : [],
    ),
    `then delete all of it${lasting && `, except ${lasting}, which has no delete`}.`,
    ...(manifests.length > 0 ? ["The manifests are like these:"] : []),
    ...manifests.flatMap((manifest) => JSON.stringify(manifest, null, 2).split("\n")),
    policies.length > 0 ? "Nothing was created." : "Nothing was contacted or created.",
  ]
  const provider = providers.length === 1 ? providers[0] : null
  const empty = stores.map(({ name }) => ({ name, measurements: {}, warnings: [] }))
  if (!noJson)
    print(
      jsonLine({
        schema: SCHEMA,
        command,
        provider,
        dry_run: true,
        plan: { ...plan, ...(manifests.length > 0 && { manifests }) },
        stores: empty,
        left_behind: [],
      }),
    )
  if (quiet) return 0
  printLines(toLines([section(`${command} on ${providers.join(", ")} would create ${total}`, notes(steps))]))
  return 0
}
