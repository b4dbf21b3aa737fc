/** What the rows that run for a set time have in common. */
import { durationOf, runsOf } from "../../../options/settings"
import { Failure } from "../../../result/failure"
import type { OkMeasurement } from "../../../result/measurement-schema"
import { METRICS, type MetricId } from "../../../result/metrics"
import { pool } from "../../../result/pool"
import type { Task } from "../../engine/engine"
import type { Direct } from "../sampling/direct"
import { pollTask } from "../sampling/poll-task"
import { Sampler } from "../sampling/sampler"
import type { Session } from "../sampling/session"

/** One run of a row. */
export interface Run {
  direct: boolean
  durationNs: number
  sampler: Sampler
  /** Starts the timed loop, and shows its progress. */
  time<Output>(start: () => Task<Output>): Promise<Output>
}

export function requireIoLoops({ engine }: Session): void {
  if (engine.name === "native") return
  const message =
    "Only the native engine has the io loops. Leave out --engine js if you gave it. Otherwise, install a C++ compiler and reinstall."
  throw new Failure({ code: "UNSUPPORTED", message }, "unsupported")
}

/** Takes the row's runs, reports them as one measurement, and removes the files that are not in `earlier`. */
export async function measureIo(
  session: Session,
  row: MetricId,
  { io, earlier }: { io: Direct; earlier: string[] },
  measureRun: (run: Run) => Promise<OkMeasurement>,
): Promise<void> {
  const { report, settings, work } = session
  const [runs, duration_s] = [runsOf(row, settings), durationOf(row, settings)]
  const sampler = new Sampler(session, row)
  let taken: OkMeasurement[] = []
  const time: Run["time"] = (start) => {
    const phase = METRICS[row].label
    report.phase({ phase, metric: row, run: taken.length + 1, runs, total: duration_s, unit: "seconds" })
    return pollTask(session, start(), ({ done }) => report.advance(done / 1e9))
  }
  while (taken.length < runs) {
    const one = await io.attempt((direct) =>
      measureRun({ direct, durationNs: Math.ceil(duration_s * 1e9), sampler, time }),
    )
    // Runs with and without O_DIRECT must not be pooled.
    taken = [...taken.filter(({ direct }) => direct === io.on), { ...one, direct: io.on }]
  }
  const pooled = pool(row, taken)
  sampler.report({
    ...pooled,
    size_bytes: settings.size_bytes,
    duration_s,
    warnings: [...pooled.warnings, ...io.warnings],
  })
  report.phase({ phase: "cleaning up", metric: row })
  await work.removeOwned(earlier)
}
