/** `archil-bench choose`: one trial for each provider, with one contest between all their stores. */
import { mergeWith, pick } from "es-toolkit"
import { withTimeout } from "../../../process/timeout"
import { asClause, Failure, hasCode, interrupted } from "../../../result/failure"
import type { MetricId } from "../../../result/metrics"
import { safeFailure } from "../../../result/redact"
import type { SandboxResult } from "../../../result/sandbox-schema"
import { formatNumber } from "../../../result/units"
import { distinct } from "../../../result/warnings"
import type { Provider } from "../../core/provider"
import type { Store } from "../../core/store"
import type { TrialOptions } from "../options"
import { leftoverError, runTrial } from "../run-trial"
import { schedule } from "../schedule"
import { type Trial, withQuietSteps } from "../trial"
import { Budget } from "./budget"
import { type Placed, renamed } from "./candidates"
import { Contest } from "./contest"
import { decisionOf } from "./decision"
import { LastChecks } from "./last-checks"
import { OtherRows } from "./other-rows"
import { planOf } from "./plan"
import { Sandboxes } from "./sandboxes"
import { screen } from "./screening"
import { type ChooseSettings, otherRows, withinBudget } from "./settings"
import { StoreCandidate } from "./store-candidate"
import { Turns, writesInPlace } from "./turns"

function describe(settings: ChooseSettings): Record<string, unknown> {
  return pick(settings, ["by", "budget_s", "margin_pct", "allow_volatile", "settle_s", "records", "look_again_s"])
}

/** The settings of all the providers together. Several provider files would share one key, so `files` lists them. */
function providerSettings(results: SandboxResult[]): Record<string, unknown> {
  const all = results.map(({ settings }) => settings.provider as Record<string, unknown>)
  const files = all.flatMap(({ file }) => file ?? [])
  return Object.assign({}, ...all, files.length > 1 && { files })
}

class Choice {
  private readonly budget: Budget
  private readonly settings: ChooseSettings
  private readonly placed: Placed[]
  private readonly providers: Provider[]
  /** The latest result of each provider's trial. */
  private readonly results = new Map<Provider, SandboxResult>()
  /** The stores that could not be reached, and those whose provider could not be prepared. */
  private readonly unreachable = new Map<Store, Failure>()
  private contest: Contest<StoreCandidate> | undefined
  private failure: Failure | undefined

  constructor(
    placed: Placed[],
    settings: ChooseSettings,
    private readonly options: TrialOptions,
  ) {
    this.budget = new Budget(settings.budget_s, otherRows(settings).length > 0)
    this.settings = withinBudget(settings, this.budget)
    this.placed = placed.map(({ store, provider }) => ({ store: this.withCheckLimit(store), provider }))
    this.providers = [...new Set(placed.map(({ provider }) => provider))]
  }

  async run(): Promise<SandboxResult> {
    let finish = (): void => undefined
    const finished = new Promise<void>((resolve) => {
      finish = resolve
    })
    const running: Promise<SandboxResult>[] = []
    const open = (provider: Provider): Promise<Trial> =>
      new Promise((resolve, reject) => {
        const trial = this.runOn(provider, resolve, finished)
        running.push(trial)
        trial.then(({ error }) => reject(error && new Failure(error)), reject)
      })
    const opened = await Promise.allSettled(this.providers.map(open))
    const refusal = opened.find((one) => one.status === "rejected")
    if (!refusal) await this.compete(opened.map((one) => (one as PromiseFulfilledResult<Trial>).value))
    finish()
    await Promise.allSettled(running)
    if (refusal && !(refusal.reason instanceof Failure)) throw refusal.reason
    this.failure ??= refusal?.reason
    this.options.onResult?.(this.result(true))
    return this.result(true)
  }

  /** A store that hangs is ruled out, where any other error of its check is bad usage. */
  private withCheckLimit(given: Store): Store {
    const store = renamed(given, given.name)
    const limitS = this.budget.limits.answer
    if (!given.check) return store
    store.check = (): Promise<string> =>
      withTimeout(limitS, "reach it", async () => (await given.check?.()) as string).catch((error: unknown) => {
        if (!hasCode(error, "STEP_TIMEOUT")) throw error
        const message = `It did not answer within ${formatNumber(limitS)} s.`
        this.unreachable.set(store, new Failure({ code: "STALLED", message }, "stalled"))
        return "unreachable"
      })
    return store
  }

  /** Passes the provider's trial to `onOpen`, and removes its resources once `finished` resolves. */
  private runOn(provider: Provider, onOpen: (trial: Trial) => void, finished: Promise<void>): Promise<SandboxResult> {
    const { settings, options } = this
    const stores = this.placed.flatMap((one) => (one.provider === provider ? [one.store] : []))
    const run = (trial: Trial): Promise<void> => {
      trial.save()
      onOpen(trial)
      return finished
    }
    const onResult = (result: SandboxResult): void => void this.results.set(provider, result)
    const kind = {
      command: "choose",
      metrics: [],
      describe: () => describe(settings),
      plan: planOf(settings),
      run,
    } as const
    return runTrial(kind, { provider, stores, settings }, { ...options, onResult })
  }

  private async compete(trials: Trial[]): Promise<void> {
    const { settings, budget } = this
    const all = trials
      .map(withQuietSteps)
      .flatMap((trial) => trial.recorders.map((recorder) => new StoreCandidate(trial, recorder)))
    const candidates = this.placed.flatMap(({ store }) => all.filter((candidate) => candidate.store === store))
    for (const candidate of candidates) {
      const failure = this.unreachable.get(candidate.store)
      if (failure) candidate.markHung(asClause(failure.message).replace(/^it /, ""), failure, budget)
    }
    const save = (): void => {
      for (const trial of trials) trial.save()
      this.options.onResult?.(this.result(false))
    }
    const { announce, signal } = trials[0] as Trial
    const contest = new Contest(candidates, settings, budget, { announce, save })
    const sandboxes = new Sandboxes(candidates, budget)
    const turns = new Turns(candidates, sandboxes, budget)
    const checks = new LastChecks(sandboxes, budget)
    this.contest = contest
    try {
      announce("checking the candidates")
      await screen(candidates, settings, budget)
      let last: StoreCandidate | undefined
      do last = await schedule(turns, contest, signal, last).finally(() => contest.end())
      while (await checks.rulesOutAny(contest.unbeaten(), settings.by))
      await schedule(turns, new OtherRows(candidates, settings, budget, { announce, save }), signal, last)
    } catch (error) {
      this.failure = safeFailure(error)
    }
    await checks.findHangs(candidates)
  }

  /** A candidate's failure is a finding, so the command fails only for a fault of its own or for leftovers. */
  private result(final: boolean): SandboxResult {
    const { contest, settings, providers } = this
    const results = providers.flatMap((provider) => this.results.get(provider) ?? [])
    const { error: _, ...first } = results[0] as SandboxResult
    const left_behind = results.flatMap((result) => result.left_behind)
    const isInterrupted = this.options.signal?.aborted === true
    const error = (isInterrupted ? interrupted() : this.failure)?.detail ?? leftoverError(left_behind)
    const message = `This row got no turn before the ${isInterrupted ? "interruption" : "budget ended"}.`
    const notRun = new Failure({ code: "NOT_RUN", message }, "interrupted")
    const timings = results.reduce<SandboxResult["timings"]>(
      (all, result) => mergeWith(all, result.timings, (earlier = [], more) => [...earlier, ...more]),
      {},
    )
    const files = contest?.files ?? settings.files
    const sharesSandbox = (row: MetricId): boolean => providers.length === 1 && writesInPlace([row], settings)
    return {
      ...first,
      provider: providers.length === 1 ? first.provider : null,
      ended_at: new Date().toISOString(),
      outcome: !final ? "running" : isInterrupted ? "interrupted" : error ? "failed" : "completed",
      ...(error && { error }),
      settings: { ...first.settings, files, provider: providerSettings(results) },
      stores:
        contest?.candidates.map((one) => one.result(settings.only, notRun, sharesSandbox, files)) ??
        results.flatMap(({ stores }) => stores),
      ...(contest && { decision: decisionOf(contest, final, isInterrupted) }),
      timings,
      ...(results.some(({ machines }) => machines) && {
        machines: Object.assign({}, ...results.map(({ machines }) => machines)),
      }),
      left_behind,
      warnings: distinct(results.flatMap(({ warnings }) => warnings)),
    }
  }
}

/** Rejects only for bad usage. An abort returns the answer so far. */
export function runChoice(placed: Placed[], settings: ChooseSettings, options: TrialOptions): Promise<SandboxResult> {
  return new Choice(placed, settings, options).run()
}
