/** What the traced turn and the race share with `choose`: its budget, its sandboxes and its executor. */
import type { Budget } from "../choose/budget"
import { Sandboxes } from "../choose/sandboxes"
import { StoreCandidate } from "../choose/store-candidate"
import { stopAfter } from "../choose/sub-trial"
import { Turns } from "../choose/turns"
import { roomNeeded } from "../rows"
import type { StoreRecorder } from "../store-recorder"
import { type Trial, withQuietSteps } from "../trial"
import type { ExplainSettings } from "./settings"

export interface Context {
  settings: ExplainSettings
  budget: Budget
  unchanged: StoreCandidate
  /** The unchanged store, and later the remedies. A new sandbox mounts all of them. */
  candidates: StoreCandidate[]
  sandboxes: Sandboxes
  turns: Turns
}

export function createContext(trial: Trial, settings: ExplainSettings, budget: Budget): Context {
  const unchanged = new StoreCandidate(withQuietSteps(trial), trial.recorders[0] as StoreRecorder)
  const candidates = [unchanged]
  const sandboxes = new Sandboxes(candidates, budget)
  return { settings, budget, unchanged, candidates, sandboxes, turns: new Turns(candidates, sandboxes, budget) }
}

export function createVolume(candidate: StoreCandidate, budget: Budget): Promise<void> {
  const { trial, store } = candidate
  return stopAfter(Math.min(budget.limits.mount, budget.leftS), trial.signal, async ({ signal }) => {
    candidate.volume = (await trial.manager.scoped(signal).createStore(store, roomNeeded(trial.settings))).volume
  })
}
