import { hasCode } from "../../result/failure"
import { ownName } from "../../sandbox/names"
import { waitFor } from "../../sandbox/wait-for"
import { type Api, orAbsent, type Tally } from "./api"
import type { SandboxSettings, VercelSandbox } from "./sdk"

const ENDED = ["stopped", "failed", "aborted"]
const HOBBY_LIMIT_MS = 45 * 60_000

/** The life of Vercel's sandboxes, by name. Only `resume` starts a stopped one. */
export class Sandboxes {
  private longestMs = 24 * 3600_000

  constructor(readonly api: Api) {}

  find(name: string): Promise<VercelSandbox | null> {
    return orAbsent(this.get(name, false))
  }

  resume(name: string): Promise<VercelSandbox> {
    return this.get(name, true)
  }

  async create(settings: SandboxSettings, tally: Tally = { retries: 0 }): Promise<VercelSandbox> {
    const timeout = Math.min(settings.timeout, this.longestMs)
    try {
      const what = "create a Vercel sandbox"
      return await this.api.call(
        what,
        ({ Sandbox }, access) => Sandbox.create({ ...access, ...settings, timeout }),
        tally,
      )
    } catch (error) {
      // No call tells the plan, and Hobby refuses a longer limit. A run that outlasts this one fails and says why.
      if (hasCode(error, "HTTP_400") && /timeout/i.test((error as Error).message) && timeout > HOBBY_LIMIT_MS) {
        this.longestMs = HOBBY_LIMIT_MS
        tally.retries++
        return this.create(settings, tally)
      }
      // After a lost answer the SDK asks again, and is then refused the name that its first request took.
      const found = tally.retries > 0 ? await this.find(settings.name).catch(() => null) : null
      if (found?.status === "running") return found
      throw error
    }
  }

  /** Returns once it has stopped, and so has let its Drives be written out. */
  async stop(name: string, sandbox: VercelSandbox): Promise<void> {
    if (ENDED.includes(sandbox.status)) return
    await this.api
      .call("stop the Vercel sandbox", () => sandbox.stop())
      .catch((error: unknown) => (hasCode(error, "HTTP_410", "HTTP_422") ? undefined : Promise.reject(error)))
    const hasEnded = async (): Promise<boolean> => ENDED.includes((await this.find(name))?.status ?? "stopped")
    await waitFor(hasEnded, { seconds: 90, everyMs: 250, otherwise: `${name} has still not stopped.` })
  }

  /** Stops it as a persistent sandbox, which is Vercel's default, and gives the snapshot that this takes. */
  async shelve(name: string): Promise<string> {
    const sandbox = await this.get(name, false)
    await this.api.call("make the sandbox persistent", () => sandbox.update({ persistent: true }))
    await this.stop(name, sandbox)
    return this.snapshotOf(name)
  }

  snapshotOf(name: string): Promise<string> {
    const ask = async (): Promise<string | null> => (await this.get(name, false)).currentSnapshotId ?? null
    return waitFor(ask, { seconds: 60, everyMs: 500, otherwise: `Vercel has no snapshot of ${name}.` })
  }

  /** A stop alone ends only the session, and leaves the sandbox and its snapshots in the account. */
  async delete(name: string, { stopFirst }: { stopFirst: boolean }): Promise<void> {
    const sandbox = await this.find(ownName(name))
    if (!sandbox) return
    // One that will not stop must go all the same, as it costs money.
    if (stopFirst) await this.stop(name, sandbox).catch(() => undefined)
    await orAbsent(this.api.call("delete the Vercel sandbox", () => sandbox.delete({ deleteOrphanSnapshots: true })))
  }

  private get(name: string, resume: boolean): Promise<VercelSandbox> {
    const what = `${resume ? "resume" : "find"} the Vercel sandbox`
    return this.api.call(what, ({ Sandbox }, access) => Sandbox.get({ ...access, name, resume }))
  }
}
