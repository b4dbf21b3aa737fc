/** What each trial found in one column, in the one form that the gate reads. */
import { isFailureOfStore } from "../model/status"
import type { Column, TrialName } from "../model/types"

/** From the best to the worst. */
const VERDICTS = ["pass", "unknown", "fail"] as const

export interface Finding {
  /** The id that a regression gets. */
  row: string
  check: string
  verdict: (typeof VERDICTS)[number]
  /** Completes "it worked and now ..." for a fail, and says why for an unknown. */
  detail: string
  /** Set on an unknown that saw no fault where it looked for one, so that a later fail is a regression. */
  sawNoFault?: boolean
}

function worksOrFails(row: string, check: string, error: { code: string } | undefined): Finding {
  return { row, check, verdict: error ? "fail" : "pass", detail: `fails (${error?.code})` }
}

function durability(column: Column): Finding[] {
  const finished = column.durability.filter(({ error }) => !error)
  return finished.flatMap(({ verdict, reason, acknowledged, forms, directory_fsync }): Finding[] => {
    const row = "durability"
    const records: Finding =
      verdict === "inconclusive"
        ? { row, check: row, verdict: "unknown", detail: reason, sawNoFault: acknowledged > 0 }
        : { row, check: row, verdict: verdict === "kept" ? "pass" : "fail", detail: "loses fsynced records" }
    const calls = { "closed files": forms?.files, "fsynced appends": forms?.log, "fsync of a folder": directory_fsync }
    return [
      records,
      ...Object.entries(calls).flatMap(([name, call]) => (call ? worksOrFails(row, name, call.error) : [])),
    ]
  })
}

/** A lag is no fault. */
const CONSISTENCY_VERDICTS: Record<string, Finding["verdict"]> = {
  immediate: "pass",
  stale: "pass",
  holds: "pass",
  unsupported: "fail",
  broken: "fail",
  never: "fail",
  corrupt: "fail",
}

/** The detail of an `unsupported` that the sandbox caused, by lacking a program or the addon. */
const NOT_TRIED = /\bnot tried\b/

function consistency({ consistency = [] }: Column): Finding[] {
  return consistency.flatMap(({ changes, checks }) => {
    const modes = Object.entries(checks).flatMap(([id, { modes = {}, detail }]) =>
      Object.entries(modes).map(([mode, verdict]) => [`${id}:${mode}`, { verdict, detail }] as const),
    )
    return [...Object.entries({ ...changes, ...checks }), ...modes].map(([check, found]): Finding => {
      const [row, { detail }] = [`consistency:${check}`, found]
      const verdict = CONSISTENCY_VERDICTS[found.verdict]
      if (!verdict || (found.verdict === "unsupported" && NOT_TRIED.test(detail))) {
        return { row, check, verdict: "unknown", detail }
      }
      return { row, check, verdict, detail: `has the verdict ${found.verdict} (${detail})` }
    })
  })
}

function probe({ capabilities }: Column): Finding[] {
  return Object.entries(capabilities).map(([check, { works, detail }]): Finding => {
    const row = `capability:${check}`
    if (works === null) return { row, check, verdict: "unknown", detail: detail ?? "it could not be tried" }
    return { row, check, verdict: works ? "pass" : "fail", detail: detail ? `fails (${detail})` : "fails" }
  })
}

/** Only whether a step worked, and not its rate. */
function load(column: Column): Finding[] {
  return column.load
    .flatMap(({ steps }) => steps)
    .flatMap(({ sandboxes, rows }) =>
      Object.entries(rows).map(([metric, step]): Finding => {
        const check = `${metric} under a load of ${sandboxes}`
        if (step.status === "ok") return worksOrFails("load", check, undefined)
        if (isFailureOfStore(step.error)) return worksOrFails("load", check, step.error)
        return { row: "load", check, verdict: "unknown", detail: step.error.message }
      }),
    )
}

function persistence({ persistence = [] }: Column): Finding[] {
  return persistence.flatMap(({ matrix, two_writers }) => {
    const cells = matrix.map(({ state, event, ...cell }) => ({ ...cell, check: `${state} after ${event}` }))
    const all = [...cells, ...(two_writers ? [{ ...two_writers, check: "two writers" }] : [])]
    return all.map(({ check, observed, note }): Finding => {
      const row = `persistence:${check}`
      if (observed === "not measured") return { row, check, verdict: "unknown", detail: note ?? "it was not measured" }
      const verdict = observed === "kept" || observed === "both kept" ? "pass" : "fail"
      return { row, check, verdict, detail: `has the outcome "${observed}"` }
    })
  })
}

const TRIALS: Record<TrialName, (column: Column) => Finding[]> = { durability, consistency, probe, load, persistence }

export const TRIAL_NAMES = Object.keys(TRIALS) as TrialName[]

/** By check. Among a column's results, a fail outranks an unknown, and an unknown outranks a pass. */
export function findingsOf(trial: TrialName, column: Column): Map<string, Finding> {
  const worst = new Map<string, Finding>()
  for (const finding of TRIALS[trial](column)) {
    const earlier = worst.get(finding.check)
    if (!earlier || VERDICTS.indexOf(finding.verdict) > VERDICTS.indexOf(earlier.verdict)) {
      worst.set(finding.check, finding)
    }
  }
  return worst
}
