import { Failure, hasCode } from "../../result/failure"
import { redact } from "../../result/redact"
import { readCredentials } from "./credentials"
import { type Access, type Credentials, loadVercelSdk, type VercelSdk } from "./sdk"

/** The requests that failed in a way for which the SDK tries again, unasked and unseen. */
export interface Tally {
  retries: number
}

/** `what` completes "Could not ...". The code is `HTTP_` and the status, where there is one. */
export function explain(what: string, error: unknown): Failure {
  if (error instanceof Failure) return error
  const { response, message, cause } = error as Error & { response?: Response; cause?: { code?: string } }
  const status = response?.status
  const remedy = status === 401 || status === 403 ? " Check VERCEL_TOKEN, VERCEL_TEAM_ID and VERCEL_PROJECT_ID." : ""
  const said = redact(`Could not ${what}. ${message || `HTTP ${status}`}${cause?.code ? ` (${cause.code})` : ""}`)
  return new Failure({ code: status ? `HTTP_${status}` : "NO_ANSWER", message: said + remedy })
}

export function orAbsent<T>(call: Promise<T>): Promise<T | null> {
  return call.catch((error: unknown) => (hasCode(error, "HTTP_404") ? null : Promise.reject(error)))
}

/** The SDK with one project's credentials. */
export class Api {
  private readonly origin = process.env.ARCHIL_BENCH_VERCEL_API?.replace(/\/+$/, "")

  private constructor(
    private readonly sdk: VercelSdk,
    private readonly credentials: Credentials,
  ) {}

  static async open(): Promise<Api> {
    return new Api(await loadVercelSdk(), readCredentials())
  }

  /** Tokens come and go, and the project is what holds the sandboxes. */
  get scope(): string {
    return `the Vercel project ${this.credentials.projectId} of ${this.credentials.teamId}`
  }

  async call<T>(what: string, use: (sdk: VercelSdk, access: Access) => Promise<T>, tally?: Tally): Promise<T> {
    try {
      return await use(this.sdk, { ...this.credentials, fetch: this.fetchFor(tally) })
    } catch (error) {
      throw explain(what, error)
    }
  }

  private fetchFor(tally: Tally = { retries: 0 }): typeof fetch {
    return async (url, init) => {
      const { origin } = this
      const target = origin ? String(url).replace(/^https:\/\/[^/]+/, () => origin) : url
      const response = await fetch(target, init).catch((error: unknown) => {
        tally.retries++
        throw error
      })
      if (response.status === 429 || response.status >= 500) tally.retries++
      return response
    }
  }
}
