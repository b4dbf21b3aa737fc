/** Runs the stopping rules of `choose` with a scripted executor and clock, so that minutes take milliseconds. */
import { Failure } from "../../lib/result/failure.ts"
import { succeeded } from "../../lib/result/statistics.ts"
import { Budget } from "../../lib/sandbox/trials/choose/budget.ts"
import { Candidate } from "../../lib/sandbox/trials/choose/candidate.ts"
import { Contest } from "../../lib/sandbox/trials/choose/contest.ts"
import { decisionOf } from "../../lib/sandbox/trials/choose/decision.ts"
import { OtherRows } from "../../lib/sandbox/trials/choose/other-rows.ts"
import { otherRows, parseChooseSettings } from "../../lib/sandbox/trials/choose/settings.ts"
import { schedule } from "../../lib/sandbox/trials/schedule.ts"

export const failure = (code, more) => new Failure({ code, message: `It gave ${code}.`, ...more })

/** The untimed work of every turn. */
const UNTIMED_S = 0.05

/**
 * A script gets `{ attempt, atS, files, rows, buffered, interrupt }`, where `attempt` counts that store's attempts from 1.
 * It returns the seconds of its timed work, a Failure, or `{ seconds, direct, prepareS, failure }`. That takes
 * `prepareS` more of untimed work, and fails after its `seconds`.
 */
export async function scriptedChoice(scripts, { before, roundSetUpS = 0, ...options } = {}) {
  let atS = 0
  const settings = parseChooseSettings(options)
  const budget = new Budget(settings.budget_s, otherRows(settings).length > 0, () => atS)
  const candidates = Object.keys(scripts).map((name) => new Candidate(name))
  const byName = Object.fromEntries(candidates.map((one) => [one.name, one]))
  const [turns, announced, stop] = [[], [], new AbortController()]
  const interrupt = () => stop.abort(failure("INTERRUPTED"))
  before?.(byName)

  const take = async ({ name }, { rows, files, limit }, { buffered }) => {
    const attempt = turns.filter((turn) => turn.name === name).length + 1
    turns.push({ name, rows, files })
    const script = scripts[name]
    const asked = { attempt, atS, files, rows, buffered: buffered.has(rows[0]), interrupt }
    const given = typeof script === "function" ? script(asked) : script
    stop.signal.throwIfAborted()
    atS += UNTIMED_S
    if (given instanceof Failure) throw given
    const { seconds, direct, prepareS = 0, failure } = typeof given === "number" ? { seconds: given } : given
    const untimedS = Math.min(UNTIMED_S + prepareS, limit.hardS)
    const timedS = Math.min(seconds, limit.hardS - untimedS, Math.max(limit.timedS, limit.graceS - untimedS))
    atS += untimedS - UNTIMED_S + timedS
    const finished = timedS < seconds ? [] : rows
    if (failure && finished.length > 0) throw failure
    const measurements = Object.fromEntries(finished.map((row) => [row, { ...succeeded(row, [seconds]), direct }]))
    const io = direct === undefined ? [] : finished.map((row) => ({ row, direct }))
    return { sample: { measurements, timedS, wallS: timedS + untimedS }, io }
  }
  const beginRound = async () => {
    atS += roundSetUpS
  }
  const executor = { take, beginRound, recover: async () => undefined }
  const report = { announce: (text) => announced.push(text), save: () => undefined }
  const contest = new Contest(candidates, settings, budget, report)
  try {
    await schedule(executor, contest, stop.signal).finally(() => contest.end())
    await schedule(executor, new OtherRows(candidates, settings, budget, report), stop.signal)
  } catch (error) {
    if (error !== stop.signal.reason) throw error
  }
  return {
    decision: decisionOf(contest, true, stop.signal.aborted),
    rowsOf: (name) => byName[name].measurements(settings.only, failure("NOT_RUN")),
    warningsOf: (name) => byName[name].warnings,
    files: contest.files,
    seconds: atS,
    turns,
    announced,
  }
}
