import * as v from "valibot"
import { outputTyped } from "../output-typed"

/** In the order of `Kind` in native/trace/syscalls.h. */
export type CallKind =
  | ("stat" | "open" | "missing" | "create" | "list" | "read" | "write" | "sync")
  | ("close" | "rename" | "remove" | "link" | "mkdir" | "attr" | "lock" | "other")

/** The name of all the folders or programs that have no entry of their own. */
export const OTHERS = "(others)"

const Amount = v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER))

/** `seconds` is a share of `store_s`, as calls that overlap divide the time. `mean_ms` is the time of one call. */
const share = { count: Amount, seconds: Amount, mean_ms: v.optional(Amount) }

/** What the untraced runs showed. */
const outcome = {
  verdict: v.picklist(["faster", "no-gain", "undecided", "failed", "not-tried"]),
  /** The median time before over the median time after. */
  ratio: v.optional(Amount),
  /** The 95% interval of `ratio`. */
  interval: v.optional(v.tuple([Amount, Amount])),
  samples_s: v.optional(v.array(Amount)),
  /** Why it failed, or why there is no verdict. */
  reason: v.optional(v.string()),
  /** How long a new sandbox took to fill its local disk. That is not part of the ratio. */
  fill_s: v.optional(Amount),
}

const RemedySchema = outputTyped(
  v.object({
    /** `local:FOLDER`, `variant:NAME` or `setting:NAME`. */
    id: v.string(),
    change: v.string(),
    gives_up: v.string(),
    /** The time of the traced calls that it bears on. */
    at_most_s: Amount,
    /** The lines that apply it, once it has been tried. */
    apply: v.optional(v.array(v.string())),
    ...outcome,
    /** For a variant that is faster: what `durability` and `consistency` found with it, and not without it. */
    worse: v.optional(v.array(v.string())),
    /** The checks that did not finish, each with its reason. */
    unchecked: v.optional(v.array(v.string())),
  }),
)

export const ExplanationSchema = outputTyped(
  v.object({
    /** `task` is the agent's task. */
    subject: v.picklist(["command", "task"]),
    /** Whether the store is the reason. It is `unknown` if the reason may lie in what could not be seen. */
    verdict: v.picklist(["store", "not-store", "unknown"]),
    /** The command was stopped before its end, and the figures cover the time until then. */
    stopped: v.optional(v.literal(true)),
    /** Of the traced run. */
    wall_s: Amount,
    /** With at least one call on the store in flight. */
    store_s: Amount,
    /** The part of `store_s` in calls that slept, and did not only compute in the kernel. */
    waiting_s: Amount,
    /** Sampled, and not part of `store_s`: page faults in the programs that have mapped a file of the store. */
    page_faults_s: v.optional(Amount),
    /** User and system seconds of the command and of the processes that it waited for. */
    cpu_s: v.optional(Amount),
    calls: Amount,
    by_call: v.array(v.object({ call: v.string(), ...share })),
    by_folder: v.array(v.object({ folder: v.string(), ...share })),
    by_program: v.array(v.object({ program: v.string(), ...share })),
    /** The time that the command waited for other mounts. */
    elsewhere: v.array(v.object({ mount_point: v.string(), fs_type: v.string(), count: Amount, seconds: Amount })),
    unseen: v.array(v.object({ code: v.string(), programs: v.array(v.string()) })),
    /** `stop_us` is what the tracer adds to one call. It has been subtracted from each. */
    tracer: v.object({ method: v.picklist(["seccomp", "ptrace"]), stop_us: Amount, stops: Amount }),
    remedies: v.array(RemedySchema),
    /** The options of the store's client that bear on the slow calls. They are not tried. */
    mount_options: v.optional(v.array(v.object({ options: v.string(), gives_up: v.string() }))),
    /** For a command that ran in the user's own folder: the command line that tries the remedies. */
    try_with: v.optional(v.string()),
    /** With `--try`: the untraced runs without a remedy. */
    samples_s: v.optional(v.array(Amount)),
    /** With `--try`: the remedies that are faster, all at once. */
    together: v.optional(v.object({ ids: v.array(v.string()), ...outcome })),
    /** With `--try`: a budget that would probably settle the remedies that are open. */
    budget_needed_s: v.optional(Amount),
  }),
)

export type Explanation = v.InferOutput<typeof ExplanationSchema>
export type Remedy = v.InferOutput<typeof RemedySchema>
export type RemedyOutcome = Pick<Remedy, keyof typeof outcome>
