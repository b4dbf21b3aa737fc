/** `archil-bench explain CANDIDATE`: one traced turn in a sandbox, and with `--try` the race of its remedies. */
import { mapValues, pick, sum } from "es-toolkit"
import type { Trace } from "../../../directory/trace/protocol"
import { bytesOf } from "../../../result/metrics"
import type { SandboxResult } from "../../../result/sandbox-schema"
import type { Explanation } from "../../../result/trial-schemas/explanation"
import type { Provider } from "../../core/provider"
import type { Store } from "../../core/store"
import { createStore } from "../../stores/table"
import { Budget } from "../choose/budget"
import { withinBudget } from "../choose/settings"
import type { TrialOptions } from "../options"
import { runTrial } from "../run-trial"
import type { Plan, Trial } from "../trial"
import { Attempts } from "./attempts"
import { type Context, createContext, createVolume } from "./context"
import { explanationOf } from "./explanation"
import { mountOptionsFor } from "./mount-options"
import { notTried, type Suggestion, suggest } from "./remedies"
import type { ExplainSetup } from "./settings"
import { hintForFailure, stoppedByBudget } from "./trace-failures"
import { type TracedTurn, takeTracedTurn } from "./traced-turn"
import { holdsWork } from "./work-folders"

function variantsOf({ variants = {} }: Store, provider: Provider): Record<string, Store> {
  return mapValues(variants, (spec) => createStore(spec, provider))
}

/** Where ptrace is forbidden, this fails before the workspace is copied. */
async function traceUnchanged({ unchanged, sandboxes, turns, settings, budget }: Context): Promise<TracedTurn> {
  const { trial } = unchanged
  trial.announce(`${unchanged.name}: starting a sandbox`)
  await createVolume(unchanged, budget)
  const { sandbox } = await sandboxes.mountOf(unchanged)
  await sandbox.ask("checkTracer", undefined, { signal: trial.signal })
  trial.announce(`${unchanged.name}: tracing ${settings.exec ? "the command" : "the agent's task"}`)
  return takeTracedTurn(turns, unchanged, settings, budget)
}

async function explainTrace(
  { unchanged, settings }: Context,
  trace: Trace,
  { measurement }: TracedTurn,
  variants: Record<string, Store>,
): Promise<{ explanation: Explanation; suggestions: Suggestion[] }> {
  const { target, environment, settings: used } = unchanged.recorder.result
  const explanation = explanationOf(trace, {
    subject: settings.exec ? "command" : "task",
    cpuS: measurement?.cpu_s?.[0],
    stopped: !measurement,
    hasCommit: Boolean(used?.commit),
  })
  const isWork = (folder: string): Promise<boolean> => holdsWork(settings.workspace, folder)
  const suggestions = await suggest({ trace, explanation, variants, isWork })
  const options = unchanged.store.variants ? {} : mountOptionsFor(explanation, target, environment?.gvisor === true)
  return { explanation: { ...explanation, remedies: suggestions.map(notTried), ...options }, suggestions }
}

async function run(trial: Trial, context: Context, variants: Record<string, Store>): Promise<void> {
  const { settings, budget } = context
  const turn = await traceUnchanged(context)
  const { trace, measurement, failure } = turn
  if (failure?.code === "EXEC_FAILED" && trace) throw failure.with(hintForFailure(trace, "--exec 'COMMAND || true'"))
  if (failure && failure.code !== "INTERRUPTED") throw failure
  if (!measurement) trial.fault(stoppedByBudget(budget.totalS))
  if (!trace) return
  const { explanation, suggestions } = await explainTrace(context, trace, turn, variants)
  trial.parts.explanation = explanation
  trial.save()
  if (!settings.try || !measurement || suggestions.length === 0) return

  const update = (final: boolean): void => {
    trial.parts.explanation = { ...explanation, ...attempts.result(final) }
    trial.save()
  }
  const costs = {
    turnS: turn.wallS,
    storeS: explanation.store_s,
    setUpS: sum(trial.manager.timings.workspace_copy ?? []),
  }
  const attempts = new Attempts(context, trace, suggestions, costs, () => update(false))
  await attempts.run().finally(() => update(true))
}

/** Rejects only for bad usage. An abort returns what is known so far. */
export function runExplanation(
  { store, provider, settings: given }: ExplainSetup,
  options: TrialOptions,
): Promise<SandboxResult> {
  const budget = new Budget(given.budget_s, false)
  const settings = withinBudget(given, budget)
  const variants = variantsOf(store, provider)
  const kind = {
    command: "explain",
    metrics: [],
    describe: () => pick(settings, ["try", "budget_s", "margin_pct", "settle_s"]),
    plan: () => planExplanation({ store, provider, settings }),
    run: (trial: Trial) => run(trial, createContext(trial, settings, budget), variants),
  } as const
  return runTrial(kind, { provider, stores: [store], settings }, options)
}

/** The remedies are known only after the trace, so the counts are those without `--try`. */
export function planExplanation({ store, settings }: ExplainSetup): Plan {
  const race = `race each remedy that the trace suggests for up to ${settings.budget_s} s, each on a new store with a copy of its own`
  return {
    sandboxes: settings.cold ? 2 + Number(Boolean(settings.workspace)) + Number(Boolean(settings.prepare)) : 1,
    stores: Number(store.create !== undefined),
    bytes_written: bytesOf([settings.by], settings),
    steps: [
      `trace ${settings.exec ? "--exec" : "the agent's task"} once on ${store.name}`,
      ...(settings.try ? [race] : []),
    ],
  }
}
