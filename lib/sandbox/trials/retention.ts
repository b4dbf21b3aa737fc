/** How many stores a trial creates of each kind, and whether the provider really deletes them. */
import { asClause, UsageError } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { counted } from "../../result/units"
import type { Store } from "../core/store"
import type { Setup, TrialKind } from "./trial"

type Planner = TrialKind["plan"]

function countText(store: Store, setup: Setup, plan: Planner): string {
  return `${counted(plan({ ...setup, stores: [store] }).stores, "volume")} of ${store.name}`
}

/** Call it after the stores' checks. */
export function requireDeletable(setup: Setup, plan: Planner): void {
  const { stores, settings } = setup
  const lasting = stores.flatMap((store) => {
    const { policy, stays } = store.retention?.(settings.only.includes("fork")) ?? {}
    return stays ? `${countText(store, setup, plan)}, where ${policy}` : []
  })
  if (lasting.length === 0 || settings.yes) return
  throw new UsageError(
    `this would create ${lasting.join("; and ")}. What Retain keeps is billed until you delete it yourself, and a driver may round each volume up to a terabyte. Use a class whose policy is Delete, or give --yes`,
  )
}

/** For `--dry-run`. It reads the policies, and says so where it cannot. */
export async function retentionSteps(setup: Setup, plan: Planner): Promise<string[]> {
  const { provider, settings } = setup
  const stores = setup.stores.filter(({ retention }) => retention)
  const steps: string[] = []
  const checked = stores.length > 0 ? provider.check() : undefined
  for (const store of stores) {
    const found = await checked
      ?.then(() => store.check?.())
      .then(() => {
        const { policy, stays } = store.retention?.(settings.only.includes("fork")) ?? {}
        return stays ? `${policy}, so storage stays and the run needs --yes` : policy
      })
      .catch((error: unknown) => `its reclaim policy could not be read (${asClause(safeFailure(error).message)})`)
    steps.push(`in all, ${countText(store, setup, plan)}: ${found}`)
  }
  return steps
}
