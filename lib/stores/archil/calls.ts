import { setTimeout as sleep } from "node:timers/promises"
import { Failure } from "../../result/failure"
import { redact } from "../../result/redact"
import { unlessAborted } from "../../sandbox/bounded"

const ATTEMPTS = 3
export const CALL_LIMIT_MS = 30_000

export function statusOf(error: unknown): number | undefined {
  const { status } = Object(error) as { status?: unknown }
  return typeof status === "number" ? status : undefined
}

function explain(what: string, error: unknown): Failure {
  const status = statusOf(error)
  const { message, cause } = error as Error & { cause?: { code?: string } }
  const remedy = status === 401 || status === 403 ? " Check ARCHIL_API_KEY: a key works only in its own region." : ""
  const said = redact(`Could not ${what} (${status ? `HTTP ${status}` : (cause?.code ?? "no answer")}). ${message}`)
  return new Failure({ code: status ? `HTTP_${status}` : "NO_ANSWER", message: said + remedy })
}

/** The SDK has neither a time limit nor retries. This gives it both, and counts the retries. */
export class Calls {
  retries = 0

  /** `what` completes "Could not ...". `call` is told whether an earlier try may have had its effect. */
  async make<T>(what: string, call: (again: boolean) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await unlessAborted(AbortSignal.timeout(CALL_LIMIT_MS), call(attempt > 1))
      } catch (error) {
        if (error instanceof Failure) throw error
        const status = statusOf(error)
        const passing = status === undefined || status === 429 || status >= 500
        if (!passing || attempt === ATTEMPTS) throw explain(what, error)
        this.retries++
        await sleep(400 * attempt)
      }
    }
  }
}
