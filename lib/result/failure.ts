import { getSystemErrorMap } from "node:util"
import { errnoOf, nameErrnos } from "./errno"
import type { ErrorDetail, FailedMeasurement } from "./measurement-schema"
import { METRICS, type MetricId } from "./metrics"

/** The caller asked for something that cannot be done. Nothing was created. */
export class UsageError extends TypeError {
  override readonly name = "UsageError"
  readonly code = "USAGE"
}

/** An error of the measured work, with the detail that a result saves. */
export class Failure extends Error {
  override readonly name = "Failure"
  readonly code: string

  constructor(
    readonly detail: ErrorDetail,
    readonly status: FailedMeasurement["status"] = "failed",
  ) {
    super(detail.message)
    this.code = detail.code
  }

  /** Returns a copy with a sentence added to the message, and more detail. */
  with(sentence: string, facts: Partial<ErrorDetail> = {}): Failure {
    return new Failure({ ...this.detail, ...facts, message: `${this.message} ${sentence}`.trim() }, this.status)
  }
}

const REMEDIES: Record<string, string> = {
  EROFS: "The mount is read-only: mount it read-write, or use read or watch.",
  EACCES: "Run as a user who may use this directory, or change its owner.",
  ENOTDIR: "A part of the path is a file, not a directory.",
  ENOTCONN: "The mount's daemon is gone: unmount it and mount it again.",
  ECONNABORTED: "The mount's daemon is gone: unmount it and mount it again.",
  ESTALE: "The server no longer knows this mount: mount it again.",
  EIO: "The store reported an I/O error: see its client's log, or dmesg.",
  EDQUOT: "A quota is used up: raise it, or lower --size.",
  EFBIG: "The store or ulimit -f allows no file this large: lower --size.",
  ELOOP: "archil-bench follows no symlink inside its own folders: remove the link.",
}

let errnoTexts: Map<string, string> | undefined

function errnoText(code: string): string | undefined {
  errnoTexts ??= new Map(getSystemErrorMap().values())
  return errnoTexts.get(code)
}

export function systemFailure(code: string, syscall: string, path: string): Failure {
  const text = errnoText(code)
  const message = `${syscall} ${path}: ${code}${text ? ` (${text})` : ""}. ${REMEDIES[code] ?? ""}`.trim()
  return new Failure({ code, syscall, path, message })
}

export function interrupted(): Failure {
  return new Failure({ code: "INTERRUPTED", message: "The run was interrupted." }, "interrupted")
}

export function toFailure(error: unknown): Failure {
  if (error instanceof Failure) return error
  const { syscall, path, message } = Object(error) as NodeJS.ErrnoException
  const code = errnoOf(error)
  if (code && syscall && path) return systemFailure(code, syscall, path)
  return new Failure({ code: code ?? "ERROR", message: nameErrnos(String(message ?? error)) })
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((Object(error) as { code?: string }).code ?? "")
}

export function failed(metric: MetricId, failure: Failure): FailedMeasurement {
  return { status: failure.status, unit: METRICS[metric].unit, error: failure.detail, warnings: [] }
}

/** Error codes that describe the store and are not faults of the run. The command still exits 0. */
const FINDINGS = new Set([
  "NPM_FAILED",
  "NPM_TIMEOUT",
  "NPM_INCOMPLETE",
  "NO_TREE",
  "ROW_TIMEOUT",
  "NOT_SEEN",
  "MARKER_EMPTY",
  "MARKER_PARTIAL",
  "MARKER_JUNK",
  "NEGATIVE_LAG",
])

export function isFinding(measurement: FailedMeasurement): boolean {
  return measurement.status === "unsupported" || FINDINGS.has(measurement.error.code)
}

/** The error code of an unknown row that lacks the keys which every row has. */
export const UNREADABLE = "UNREADABLE"

/** The errors of work that was stopped, never reached, or saved in a form that this release cannot read. */
const NO_OUTCOME = ["INTERRUPTED", "NOT_RUN", "BUDGET", "PAUSED", UNREADABLE]

/** Whether an error shows that the work was tried and failed. */
export function isFailureOfStore({ code }: { code: string }): boolean {
  return !NO_OUTCOME.includes(code)
}

const CLAUSE_PART = 80

/** An error's message, as it reads inside a sentence. Of a long one it keeps the start, and the end, which has the cause. */
export function asClause(message: string): string {
  const text = message.replace(/\s+/g, " ").replace(/\.$/, "")
  const [start, end] = [text.slice(0, CLAUSE_PART).replace(/ \S*$/, ""), text.slice(-CLAUSE_PART).replace(/^\S* /, "")]
  const short = text.length > 2 * CLAUSE_PART ? `${start} … ${end}` : text
  return short.replace(/^[A-Z](?=[a-z ])/, (letter) => letter.toLowerCase())
}
