import { durationOf, type TrialSettings } from "../../../options/settings"
import { Failure } from "../../../result/failure"
import { bytesOf, byWorkload, METRICS, type MetricId, metricsIn } from "../../../result/metrics"
import { counted, formatBytes, formatCount } from "../../../result/units"
import { forSharing, type Store } from "../../core/store"
import { checksOf } from "../checks"
import { isColdRow, requireNewMount } from "../cold-turn"
import { consistency } from "../consistency/consistency"
import { durability } from "../durability/durability"
import { checkoutBytes, READING_ROWS, roundsOf, WRITING_ROWS, writerModeOf } from "../rows"
import { attempt } from "../steps"
import { awaiting, inNewSandbox, type MountedStore, writeFirstFile } from "../store-run"
import { type Plan, type Setup, sumPlans, type Trial, type TrialKind } from "../trial"
import { measureAttach, measureColdExec } from "./attach"
import { measureCheckpoint, measureFork } from "./fork"
import { needsFirstStore, provision } from "./provision"
import { measureWrites, readCold, readInPlace } from "./turns"
import { measureSharedForms, measureVisibility } from "./visibility"

const ROWS = metricsIn("run")

/** The rows that need the sandbox in which all stores are mounted. */
function writersRows(settings: TrialSettings): MetricId[] {
  return ROWS.filter((row) => row !== "provision" && !isColdRow(row, settings))
}

/** A plan's text for these rows. Any other row gets its `description`. */
const STEP_TEXTS: Partial<Record<MetricId, (settings: TrialSettings) => string>> = {
  create: ({ creates, jobs }) => `${counted(creates * jobs, "file")} of 4 KiB`,
  write: ({ size_bytes, jobs }) => formatBytes(size_bytes * jobs),
  npm_ci: () => "install and delete 10,538 files",
}

/** Why a store cannot do a row, or null if it can. */
function whyUnsupported(row: MetricId, store: Store): string | null {
  const isPrivate = store.sharing === "private"
  if (row === "provision" && !store.create && !store.provisionedWithSandbox) {
    return isPrivate
      ? "The store comes with its sandbox; timings has the time to create the sandbox."
      : "The store has no create step."
  }
  if ((row === "visibility" || row === "attach") && isPrivate)
    return "A sandbox's own disk cannot be attached to a second sandbox."
  if (row === "visibility" && forSharing(store).sharing === "exclusive") {
    return `Only one sandbox may mount the store at a time${store.recipe.cwd ? ': its store file does not say "shared": true' : ""}.`
  }
  if (row === "visibility") return store.whyNoVisibility ?? null
  if (row !== "fork" || store.fork?.branch) return null
  if (store.whyNoFork) return `The store cannot be branched. ${store.whyNoFork}`
  return `The store ${store.fork?.checkpoint ? "can be checkpointed, as extras shows, but not" : "cannot be"} branched.`
}

function plan(setup: Setup): Plan {
  const { stores, settings } = setup
  if (settings.cold) for (const store of stores) requireNewMount(store, setup.provider, "--cold")
  const rounds = (row: MetricId): number => roundsOf(row, setup)
  const storesFor = (row: MetricId): Store[] =>
    stores.filter((store) => settings.only.includes(row) && !whyUnsupported(row, store))
  const count = (row: MetricId, test: (store: Store) => unknown): number => storesFor(row).filter(test).length
  const step = (row: MetricId, text: string, needs: Partial<Plan>): Partial<Plan> => {
    const names = storesFor(row).map(({ name }) => name)
    return names.length > 0 ? { ...needs, steps: [`${row} on ${names.join(", ")}: ${text}`] } : {}
  }

  const asked = WRITING_ROWS.filter((row) => settings.only.includes(row) && !isColdRow(row, settings))
  const writing = [...byWorkload(asked).values()].map((rows) => {
    const [row, ...others] = rows as [MetricId]
    const same = others.length > 0 ? `; the same pass gives ${others.join(", ")}` : ""
    const work = STEP_TEXTS[row]?.(settings) ?? METRICS[row].description + same
    const seconds = durationOf(row, settings)
    const length = seconds ? ` for ${seconds} s${METRICS[row].fsync ? ", writing as much as the store takes" : ""}` : ""
    const times =
      METRICS[row].repeats === "batch" && rounds(row) === 1 ? "" : `, ${counted(rounds(row), "time")}${length}`
    return step(row, work + times, { bytes_written: bytesOf(rows, settings) * rounds(row) * storesFor(row).length })
  })
  const reading = [...byWorkload(READING_ROWS).values()].map((rows) => {
    const [row] = rows as [MetricId]
    const sandboxes = count(row, ({ sharing }) => sharing !== "private") > 0 ? rounds(row) : 0
    const text = `${counted(rounds(row), "round")}${sandboxes ? ", each in a new sandbox" : ""}`
    return step(row, text, { sandboxes, bytes_written: bytesOf(rows, settings) * storesFor(row).length })
  })
  const cold = settings.only
    .filter((row) => isColdRow(row, settings))
    .map((row) => {
      const { project, prepare, sizes } = settings
      const hasCheckout = row === "attach" && !project
      const perSize = rounds(row) * (prepare && !hasCheckout ? 2 : 1) + Number(hasCheckout || project !== undefined)
      const at = hasCheckout ? ` at ${sizes.map(formatCount).join(" and ")} files` : ""
      return step(row, `${counted(rounds(row), "round")}${at}, each in a new sandbox`, {
        sandboxes: storesFor(row).length * perSize * (hasCheckout ? sizes.length : 1),
        bytes_written: hasCheckout ? storesFor(row).length * checkoutBytes(settings) : 0,
      })
    })
  const fileBytes = bytesOf(["write"], settings)
  const needFile: MetricId[] = [...READING_ROWS.filter((row) => writerModeOf(row) === "write"), "fork"]
  const untimedFiles = settings.only.includes("write") ? 0 : new Set(needFile.flatMap(storesFor)).size
  const separateForks = count("fork", ({ fork }) => fork?.separate) * rounds("fork")
  return sumPlans([
    {
      sandboxes: writersRows(settings).flatMap(storesFor).length > 0 ? 1 : 0,
      stores: stores.filter((store) => store.create && needsFirstStore(store, (row) => storesFor(row).includes(store)))
        .length,
      bytes_written: untimedFiles * fileBytes,
    },
    step("provision", `create it ${counted(rounds("provision"), "time")}`, {
      sandboxes: count("provision", (store) => store.provisionedWithSandbox) * rounds("provision"),
      stores: count("provision", ({ create }) => create) * (rounds("provision") - 1),
    }),
    ...writing,
    step("visibility", `${counted(rounds("visibility"), "round")}, watched from a second sandbox`, {
      sandboxes:
        1 +
        count("visibility", (store) => store.watchedOnlyOnceWritten) +
        Math.min(
          1,
          count("visibility", (store) => store.sharedForm),
        ),
      stores: count("visibility", (store) => store.sharedForm),
    }),
    ...reading,
    ...cold,
    step("fork", `checkpoint, branch, mount and read, ${counted(rounds("fork"), "time")}`, {
      sandboxes: 1 + separateForks,
      stores: separateForks,
      bytes_written: count("fork", ({ fork }) => fork?.discard) * rounds("fork") * 2 * fileBytes,
    }),
    ...checksOf("run", setup).map((check) => check.plan(setup)),
  ])
}

async function measure(trial: Trial): Promise<void> {
  for (const recorder of trial.recorders) {
    for (const row of ROWS) {
      const message = whyUnsupported(row, recorder.store)
      if (message) recorder.fail(new Failure({ code: "UNSUPPORTED", message }, "unsupported"), [row])
    }
  }
  const stores = await provision(trial)
  for (const store of awaiting(stores, ["visibility"])) {
    await attempt(trial, [store], ["visibility"], () => writeFirstFile(trial, store.volume))
  }
  const rows = writersRows(trial.settings)
  const checkpoints = trial.settings.only.includes("fork")
  const toMount = stores.filter(({ recorder }) => recorder.awaits(...rows) || (checkpoints && recorder.store.fork))
  const asWriter = async (mounted: MountedStore[]): Promise<void> => {
    await measureWrites(trial, mounted)
    await measureVisibility(
      trial,
      mounted.filter(({ recorder }) => !recorder.store.sharedForm),
    )
    for (const store of mounted) {
      if (store.recorder.store.sharing === "private") await readInPlace(trial, store)
      await measureCheckpoint(trial, store)
    }
  }
  await inNewSandbox(trial, toMount, "writer", rows, asWriter, trial.settings.project !== undefined)
  await readCold(trial, stores)
  await measureSharedForms(trial)
  if (trial.settings.cold) await measureColdExec(trial, stores)
  await measureAttach(trial, stores)
  await measureFork(trial, stores)
  for (const check of checksOf("run", trial)) await check.run(trial)
}

/** `archil-bench run`: the rows of the metric table, on each store. */
export const run: TrialKind = {
  command: "run",
  metrics: ROWS,
  describe: (settings) => ({
    rounds: settings.rounds,
    spread_s: settings.spread_s,
    settle_s: settings.settle_s,
    ...(settings.durability && durability.describe(settings)),
    ...(settings.consistency && consistency.describe(settings)),
  }),
  plan,
  run: measure,
}
