/** An agent's task on the generated repository. One pass gives a sample of every row that was asked for. */

import { join } from "node:path"
import { watchForPauses } from "../../process/pauses"
import { failed, toFailure } from "../../result/failure"
import type { OkMeasurement } from "../../result/measurement-schema"
import { METRICS, type MetricId } from "../../result/metrics"
import { succeeded } from "../../result/statistics"
import { startTrace } from "../trace/marks"
import { digestSource } from "./repository/digest"
import { requireGit } from "./repository/git"
import { type Origin, openOrigin } from "./repository/origin"
import { checkRepository, DELETE, STEPS, type Step, type Task, WRITE_TREE } from "./repository/steps"
import { changedFiles, checkTree, requireTreeLoops } from "./repository/work-tree"
import { withRowTimeout } from "./sampling/programs"
import { Sampler } from "./sampling/sampler"
import type { Session } from "./sampling/session"
import { explainSpace } from "./sampling/space"

const TASK: MetricId = "agent_task"

/** The seconds of each step of one pass, by its name. */
type Times = Record<string, number>

function needsGit(row: MetricId): boolean {
  return METRICS[row].program === "git"
}

function needsAddon(row: MetricId): boolean {
  return METRICS[row].nativeOnly === true
}

class Passes {
  private readonly times: Times[] = []
  private readonly sampler: Sampler
  /** The step under way. Null during the checks, whose failure is that of every row. */
  private current: Step | null = null
  private program: string | undefined
  private origin: Origin | undefined
  /** The steps that the pass under way has finished. */
  private finished: Times = {}

  constructor(
    private readonly session: Session,
    /** The rows that have not failed. */
    private rows: MetricId[],
  ) {
    this.sampler = new Sampler(session, rows.at(-1) as MetricId)
  }

  /** A single run that is stopped keeps the rows that it has finished. */
  async measure(): Promise<void> {
    const { settings, signal } = this.session
    const pauses = watchForPauses()
    try {
      await this.takePasses()
    } catch (error) {
      if (!signal.aborted || settings.runs > 1 || pauses.resumedAt() !== null) throw error
      if (this.times.length === 0) this.rows = this.rows.filter((row) => row in this.finished)
      this.report([this.times[0] ?? this.finished])
      throw error
    } finally {
      await pauses.stop()
    }
    this.report(this.times)
  }

  private async takePasses(): Promise<void> {
    const { session } = this
    const { settings, signal, work } = session
    await this.require(needsAddon, async () => requireTreeLoops(session))
    await this.require(needsGit, async () => {
      this.program = await requireGit(session)
      this.origin = await openOrigin(session)
    })
    if (this.rows.length === 0) return
    const source = {
      digest: await digestSource(settings.files, signal),
      edited: changedFiles(settings.files, "edited"),
    }
    while (this.rows.length > 0 && this.times.length < settings.runs) {
      const earlier = work.ownedPaths()
      try {
        this.times.push(await this.pass(source))
      } catch (error) {
        // The other rows start again, with passes that end before the failed step or do without git.
        const { current } = this
        if (!signal.aborted) this.finished = {}
        await this.fail((row) => !current || this.stepsFor([row]).includes(current), error)
        this.times.length = 0
      }
      session.report.phase({ phase: "cleaning up", metric: this.rows[0] })
      await work.removeOwned(earlier)
    }
  }

  private report(passes: Times[]): void {
    for (const row of this.rows) this.sampler.report(this.measurementOf(row, passes), row)
  }

  private async require(isNeededBy: (row: MetricId) => boolean, provide: () => Promise<void>): Promise<void> {
    if (this.rows.some(isNeededBy)) await provide().catch((error: unknown) => this.fail(isNeededBy, error))
  }

  private async fail(isAffected: (row: MetricId) => boolean, error: unknown): Promise<void> {
    const { session } = this
    await session.mount.check()
    session.signal.throwIfAborted()
    const failure = await explainSpace(session, toFailure(error))
    for (const row of this.rows.filter(isAffected)) session.report.measured(row, failed(row, failure))
    this.rows = this.rows.filter((row) => !isAffected(row))
  }

  /** The steps up to the last that these rows need. A git row always follows the same steps, whatever else is asked for. */
  private stepsFor(rows: MetricId[]): Step[] {
    const end = rows.includes(TASK)
      ? STEPS.length
      : Math.max(...rows.map((row) => STEPS.findIndex((step) => step.row === row))) + 1
    const steps = STEPS.slice(0, end).filter(({ walks }) => !walks || this.session.engine.name === "native")
    return rows.some(needsGit) ? steps : [WRITE_TREE, ...steps.slice(1)]
  }

  /** The steps before the first row are set-up. The tree is checked once, at the end or just before its delete. */
  private async pass(source: Pick<Task, "digest" | "edited">): Promise<Times> {
    const { session, rows } = this
    const steps = this.stepsFor(rows).filter((step) => step !== DELETE)
    const isWhole = rows.includes(TASK)
    const first = isWhole ? 0 : steps.findIndex(({ row }) => row && rows.includes(row))
    const task: Task = { ...source, origin: this.origin as Origin, tree: "" }
    const run = async (some: Step[]): Promise<void> => {
      for (const step of some) this.finished[step.name] = await this.runStep(step, task)
      this.current = null
    }
    await this.sampler.take(async () => {
      this.current = null
      this.finished = {}
      task.tree = join(await session.work.scratch("agent"), "tree")
      await run(steps.slice(0, first))
      return async () => {
        startTrace(session, task.tree)
        await run(steps.slice(first))
        if (!isWhole) return
        session.report.timing(false)
        await this.check(task, steps)
        session.report.timing(true)
        await run([DELETE])
      }
    })
    if (!isWhole) await this.check(task, steps)
    await session.mount.check()
    return this.finished
  }

  private runStep(step: Step, task: Task): Promise<number> {
    const { report, settings } = this.session
    this.current = step
    const metric = this.rows.find((row) => row === step.row) ?? (this.rows.at(-1) as MetricId)
    const progress = step.walks || step === WRITE_TREE ? ({ total: settings.files, unit: "files" } as const) : {}
    const phase = step.row ? METRICS[step.row].label : step.name
    report.phase({ phase, metric, run: this.times.length + 1, runs: settings.runs, ...progress })
    return withRowTimeout(this.session, phase, (limited) => step.run(limited, task))
  }

  private async check(task: Task, done: Step[]): Promise<void> {
    this.session.report.phase({ phase: "checking the tree", metric: this.rows[0] })
    await withRowTimeout(this.session, "checking the tree", async (limited) => {
      await checkTree(limited, task.tree, (done.at(-1) as Step).version)
      if (!done.includes(WRITE_TREE)) await checkRepository(limited, task, done)
    })
  }

  private measurementOf(row: MetricId, passes: Times[]): OkMeasurement {
    const samplesOf = (name: string): number[] => passes.map((times) => times[name] as number)
    const totals = passes.map((times) => Object.values(times).reduce((sum, seconds) => sum + seconds))
    return {
      ...succeeded(row, row === TASK ? totals : samplesOf(row)),
      ...(row === TASK && { parts: Object.fromEntries(STEPS.map(({ name }) => [name, samplesOf(name)])) }),
      ...(needsGit(row) && { program: this.program }),
      ...(WRITE_TREE.name in (passes[0] as Times) && { how: "tree written without git" }),
      files: this.session.settings.files,
    }
  }
}

export function workload(session: Session, rows: MetricId[]): Promise<void> {
  return new Passes(session, rows).measure()
}
