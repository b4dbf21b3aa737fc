import { readEnvironment } from "../../directory/target/environment"
import { resultHeader } from "../../result/header"
import type { SandboxResult } from "../../result/sandbox-schema"
import { type SweepOptions, sweepLedgers } from "../core/teardown"
import { leftoverError } from "./run-trial"

export async function runTeardown(options: SweepOptions): Promise<SandboxResult> {
  const header = resultHeader("teardown", null)
  const { removed, leftovers, warnings } = await sweepLedgers(options)
  // Each ledger that is kept has a warning with the remedy.
  const error = leftoverError(leftovers, "")
  return {
    ...header,
    ended_at: new Date().toISOString(),
    outcome: options.signal?.aborted ? "interrupted" : error ? "failed" : "completed",
    ...(error && { error }),
    settings: { dry_run: options.dryRun },
    environment: readEnvironment(),
    stores: [],
    timings: {},
    removed,
    left_behind: leftovers,
    warnings,
  }
}
