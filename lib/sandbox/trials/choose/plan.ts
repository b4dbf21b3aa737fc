import { sumBy } from "es-toolkit"
import { bytesOf, METRICS } from "../../../result/metrics"
import { counted } from "../../../result/units"
import { checksOf } from "../checks"
import { isColdRow } from "../cold-turn"
import { run } from "../run/run"
import { type Plan, type Setup, sumPlans } from "../trial"
import { FEWEST_ROUNDS } from "./batch-means"
import type { Placed } from "./candidates"
import { type ChooseSettings, decidingRows, otherRows } from "./settings"
import { writesInPlace } from "./turns"

/** What `choose` creates if the gaps are clear. Close candidates take more rounds, up to the budget. */
export function planChoice(placed: Placed[], settings: ChooseSettings): Plan {
  const { by, budget_s, runs } = settings
  const names = placed.map(({ store }) => store.name).join(", ")
  const providers = new Set(placed.map(({ provider }) => provider)).size
  const rounds = FEWEST_ROUNDS
  const turns = (rows: ChooseSettings["only"], count: number, text: string): Plan => {
    const once = { ...settings, only: rows, runs: 1, rounds: 1 }
    const one = writesInPlace(rows, settings)
      ? { sandboxes: providers > 1 ? providers : 0, stores: 0, bytes_written: bytesOf(rows, settings) * placed.length }
      : sumPlans(placed.map(({ store, provider }) => run.plan({ provider, stores: [store], settings: once })))
    // A cold turn uses the candidate's own store.
    const stores = rows.some((row) => isColdRow(row, settings)) ? 0 : one.stores
    return { ...sumPlans(Array(count).fill({ ...one, stores })), steps: [text] }
  }
  const each = providers > 1 ? ", each in new sandboxes" : ""
  const deciding = `${by} on ${names}: ${METRICS[by].description}; ${rounds} rounds${each}, and more until there is a verdict or ${budget_s} s have passed`
  return sumPlans([
    {
      sandboxes: placed.length + Number(providers === 1 && writesInPlace([by], settings)),
      stores: sumBy(placed, ({ store }) => Number(store.create !== undefined)),
      steps: [`probe ${names}`],
    },
    ...placed
      .map(({ provider, store }) => ({ provider, stores: [store], settings }))
      .flatMap((setup) => checksOf("choose", setup).map((check) => check.plan(setup))),
    turns(decidingRows(by), rounds, deciding),
    ...otherRows(settings).map((rows) => turns(rows, runs, `${rows.join(", ")}: up to ${counted(runs, "turn")} each`)),
  ])
}

/** For the candidates on one provider. */
export function planOf(settings: ChooseSettings): (setup: Setup) => Plan {
  return ({ provider, stores }) =>
    planChoice(
      stores.map((store) => ({ store, provider })),
      settings,
    )
}
