import { compact, sumBy } from "es-toolkit"
import type { TrialSettings } from "../../../options/settings"
import { OPTIONS } from "../../../options/table"
import { UsageError } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import { bytesOf, METRICS, type MetricId } from "../../../result/metrics"
import type { LoadStep } from "../../../result/trial-schemas/load"
import { forSharing, type Store } from "../../core/store"
import { FixedCount, type Position } from "../fixed-count"
import { type Executor, schedule } from "../schedule"
import type { StoreRecorder } from "../store-recorder"
import { type Plan, type Setup, sumPlans, type Trial, type TrialKind } from "../trial"
import { trialWarnings } from "../warnings"
import { flattening, poolSteps } from "./curve"
import { ONE_MACHINE, readsInNewSandboxes, Step } from "./step"

const MOST_BILLED_WITHOUT_YES = 8

function storePerSandbox({ sharing }: Store): Warning {
  const reader = sharing === "private" ? " Each sandbox read its own file." : ""
  return {
    code: "store-per-sandbox",
    message: `This store allows one writer, so each sandbox had a store of its own.${reader} Do not read the curve as that of one shared store.`,
  }
}

/** A run of every count takes new sandboxes, so it is repeated only on request. */
function runsOf({ given, runs }: TrialSettings): number {
  return given.includes("runs") ? runs : OPTIONS.runs.defaultIn.load
}

function plan({ provider, stores, settings }: Setup): Plan {
  const { only, sandboxes: counts } = settings
  const most = Math.max(...counts)
  if (provider.billed && most > MOST_BILLED_WITHOUT_YES && !settings.yes) {
    throw new UsageError(
      `${most} sandboxes at ${provider.name} cost money; more than ${MOST_BILLED_WITHOUT_YES} needs --yes`,
    )
  }
  const single = stores.find((store) => !store.create && !["shared", "private"].includes(store.sharing))
  if (single && most > 1) {
    throw new UsageError(
      single.recipe.cwd === undefined
        ? `${single.name} takes one writer, so it can be measured only with --sandboxes 1`
        : `${single.name} takes one writer and has no "create" to make more; say "shared": true if two may mount it`,
    )
  }
  const readingRows = only.filter((row) => METRICS[row].readOnly).length
  // Each row runs by itself, also those of one workload.
  const written: MetricId[] = readingRows > 0 && !only.includes("write") ? [...only, "write"] : only
  const bytes = sumBy(written, (row) => bytesOf([row], settings))
  const runs = runsOf(settings)
  const times = runs > 1 ? `, ${runs} times` : ""
  const planStep = (store: Store, count: number): Plan => {
    const shared = store.sharing === "shared"
    return {
      sandboxes: runs * count * (1 + (readsInNewSandboxes(store, count) ? readingRows : 0)),
      stores: store.create ? runs * (shared ? 1 : count) : 0,
      bytes_written: runs * count * bytes,
      steps: [
        `${only.join(", ")} on ${store.name}: ${count} at once, on ${shared ? "one store" : "a store each"}${times}`,
      ],
    }
  }
  return sumPlans(stores.map(forSharing).flatMap((store) => counts.map((count) => planStep(store, count))))
}

function hasNoFigure({ rows }: LoadStep): boolean {
  return Object.values(rows).every(({ status }) => status !== "ok")
}

async function run(trial: Trial): Promise<void> {
  if (trial.provider.oneMachine) trial.warn(ONE_MACHINE)
  // Each run goes through all the counts, so that drift does not bend the curve.
  const counts = Array.from({ length: runsOf(trial.settings) }, () => trial.settings.sandboxes).flat()
  const rule = new FixedCount<StoreRecorder, LoadStep | null>(trial.recorders, {
    countOf: () => counts.length,
    onTurn: (recorder, samples, failure) => {
      if (failure && !trial.signal.aborted) trial.fault(failure)
      const steps = poolSteps(compact(samples))
      const shared_store = forSharing(recorder.store).sharing === "shared"
      if (!shared_store) recorder.warn(storePerSandbox(recorder.store))
      recorder.result.load = { shared_store, steps, flattens_at: flattening(steps) }
      trial.save()
    },
    onRetake: (recorder) => recorder.warn(trialWarnings.paused("load")),
  })
  const executor: Executor<StoreRecorder, Position<LoadStep | null>, LoadStep | null> = {
    take: async (recorder, { run, earlier }, attempt) => {
      const [count, steps] = [counts[run - 1] as number, compact(earlier)]
      const hasFailed = steps.some((step) => step.sandboxes === count && hasNoFigure(step))
      return hasFailed ? { sample: null } : new Step(trial, recorder, count, steps, attempt).run()
    },
  }
  await schedule(executor, rule, trial.signal)
}

/** `archil-bench load`: many sandboxes on one store at once. */
export const load: TrialKind = {
  command: "load",
  metrics: [],
  describe: (settings) => ({
    sandboxes: settings.sandboxes,
    concurrency: settings.concurrency,
    runs: runsOf(settings),
  }),
  plan,
  run,
}
