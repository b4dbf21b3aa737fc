import * as v from "valibot"
import { outputTyped } from "../output-typed"

const Bounds = v.tuple([v.number(), v.number()])

/** A candidate against the leader. Its ratios are its time over the leader's, so a ratio above 1 is slower. */
const RivalSchema = outputTyped(
  v.object({
    name: v.string(),
    /** `beaten`: shown to be slower. `tied`: shown to be within the margin. `open`: neither. */
    state: v.picklist(["beaten", "tied", "open"]),
    /** The rounds in which both were measured. */
    rounds: v.number(),
    /** Its median over the leader's, each over all its turns. Null if neither that nor a bound above 1 is known. */
    ratio: v.nullable(v.number()),
    /** Whether its turns were stopped before their end, so that `ratio` is only a lower bound. */
    at_least: v.boolean(),
    /** The 95% interval, which contains `ratio`. It needs 3 rounds, and 30 s of them unless the two tie. */
    interval: v.nullable(Bounds),
    /** The lowest and highest ratio of one round. Null if a turn was stopped. */
    range: v.nullable(Bounds),
  }),
)

export const DecisionSchema = outputTyped(
  v.object({
    by: v.string(),
    verdict: v.picklist(["winner", "tie", "undecided", "none"]),
    winner: v.nullable(v.string()),
    rounds: v.number(),
    /** A reason follows the name in a sentence, as in "loses fsynced data". */
    ruled_out: v.array(v.object({ name: v.string(), reason: v.string() })),
    /** The candidates that could not be compared or checked, with nothing known against them. They leave it `undecided`. */
    unmeasured: v.optional(v.array(v.object({ name: v.string(), reason: v.string() }))),
    /** The fastest candidate so far that is not ruled out. Null if none has finished a turn. */
    leader: v.nullable(v.string()),
    /** The other candidates that are not ruled out, from the fastest to the slowest. */
    rivals: v.array(RivalSchema),
    margin_pct: v.number(),
    budget_s: v.number(),
    /** How long the rounds took, with the checks before them. */
    seconds: v.number(),
    /** How long the tested rounds took. The verdict describes this time. */
    watched_s: v.optional(v.number()),
    stopped: v.picklist(["decided", "budget", "interrupted", "unmeasured"]),
    /** For `undecided`: a budget that would probably give a verdict. Null if it cannot be estimated. */
    budget_needed_s: v.nullable(v.number()),
  }),
)

export type Rival = v.InferOutput<typeof RivalSchema>
export type Decision = v.InferOutput<typeof DecisionSchema>
