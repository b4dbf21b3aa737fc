import { CREATE_COLUMNS, type Lane, type Span } from "../engine/engine"
import { Distribution } from "../result/distribution"
import type { OkMeasurement, Summary } from "../result/measurement-schema"
import { succeeded, summarise } from "../result/statistics"
import { warnings } from "../result/warnings"
import { follow } from "./follow"
import { newSeed } from "./seed"
import type { Session, Workload } from "./session"
import { isPause, wallSeconds } from "./transfer"

function rates(spans: Span[], count: number): Pick<OkMeasurement, "per_second" | "workers"> {
  const each = spans.map((span) => count / wallSeconds([span]))
  return {
    per_second: (count * spans.length) / wallSeconds(spans),
    ...(spans.length > 1 && { workers: { slowest: Math.min(...each), fastest: Math.max(...each), unit: "files/s" } }),
  }
}

async function run(session: Session): Promise<void> {
  const { engine, report, settings, work } = session
  const { creates: count, jobs, commit } = settings
  const lanes: Lane[] = []
  while (lanes.length < jobs) lanes.push({ path: await work.scratch("create"), seed: newSeed(session.runId) })

  report.phase({ phase: "creating files", metric: "create", total: count * jobs, unit: "files" })
  const columns = CREATE_COLUMNS.map(() => new Distribution())
  const spans = await follow(session, engine.start({ kind: "create", lanes, count, commit }), ({ creates }) => {
    for (let at = 0; at < creates.length; at++) columns[at % columns.length]?.add((creates[at] as number) / 1e6)
  })

  const calls: Record<string, Summary> = {}
  for (const [index, name] of CREATE_COLUMNS.entries()) {
    if (name === "total" || (name === "commit" && commit === null)) continue
    calls[name] = summarise((columns[index] as Distribution).ranked())
  }
  const total = columns[0] as Distribution
  const measurement = { ...succeeded("create", total.samples, total.ranked()), calls, ...rates(spans, count) }
  for (const [name, { max, median }] of Object.entries(calls)) {
    if (max !== null && isPause(max, median)) measurement.warnings.push(warnings.callStalled("create", name, max))
  }
  report.measured("create", measurement)
}

export const create: Workload = { metrics: ["create"], run }
