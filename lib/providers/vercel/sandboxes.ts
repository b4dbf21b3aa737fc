import { ownName } from "../../sandbox/names"
import { noteRetry } from "../../sandbox/vendor-calls"
import { waitFor } from "../../sandbox/wait-for"
import { type Api, calls, responseOf } from "./api"
import type { SandboxSettings, VercelSandbox } from "./sdk"

const ENDED = ["stopped", "failed", "aborted"]
const HOBBY_LIMIT_MS = 45 * 60_000

/** The answers to a stop when the sandbox has stopped, or is stopping, by itself. */
const STOPS_ALREADY = [410, 422]

/** The life of Vercel's sandboxes, by name. Only `resume` starts a stopped one. */
export class Sandboxes {
  private longestMs = 24 * 3600_000

  constructor(readonly api: Api) {}

  find(name: string): Promise<VercelSandbox | null> {
    return calls.find("find the sandbox", () => this.get(name, false))
  }

  resume(name: string): Promise<VercelSandbox> {
    return calls.call("resume the sandbox", () => this.get(name, true))
  }

  create(settings: SandboxSettings): Promise<VercelSandbox> {
    const { sdk, access } = this.api
    const timeout = Math.min(settings.timeout, this.longestMs)
    const recover = async (error: Error): Promise<VercelSandbox> => {
      // No call tells the plan, and Hobby refuses a longer limit. A run that outlasts this one fails and says why.
      if (responseOf(error)?.status === 400 && /timeout/i.test(error.message) && timeout > HOBBY_LIMIT_MS) {
        this.longestMs = HOBBY_LIMIT_MS
        noteRetry()
        return this.create(settings)
      }
      // After a lost answer the SDK asks again, and is then refused the name that its first request took.
      const found = await this.find(settings.name).catch(() => null)
      if (found?.status === "running") return found
      throw error
    }
    return calls.call("create a sandbox", () => sdk.Sandbox.create({ ...access, ...settings, timeout }).catch(recover))
  }

  /** Stops it as a persistent sandbox, which is Vercel's default, and gives the snapshot that this takes. */
  async shelve(name: string): Promise<string> {
    const sandbox = await calls.call("find the sandbox", () => this.get(name, false))
    await calls.call("make the sandbox persistent", () => sandbox.update({ persistent: true }))
    await this.stop(name, sandbox)
    return this.snapshotOf(name)
  }

  snapshotOf(name: string): Promise<string> {
    const ask = async (): Promise<string | null> =>
      (await calls.call("find the snapshot", () => this.get(name, false))).currentSnapshotId ?? null
    return waitFor(ask, { seconds: 60, everyMs: 500, otherwise: `Vercel has no snapshot of ${name}.` })
  }

  /** A stop alone ends only the session, and leaves the sandbox and its snapshots in the account. */
  async delete(name: string, { stopFirst }: { stopFirst: boolean }): Promise<void> {
    const sandbox = await this.find(ownName(name))
    if (!sandbox) return
    // One that will not stop must go all the same, as it costs money.
    if (stopFirst) await this.stop(name, sandbox).catch(() => undefined)
    await calls.find("delete the sandbox", () => sandbox.delete({ deleteOrphanSnapshots: true }))
  }

  /** Returns once it has stopped, so that nothing cuts the writing out of its Drives short. */
  private async stop(name: string, sandbox: VercelSandbox): Promise<void> {
    if (ENDED.includes(sandbox.status)) return
    const unlessStopping = (error: unknown): void => {
      if (!STOPS_ALREADY.includes(responseOf(error)?.status ?? 0)) throw error
    }
    await calls.call("stop the sandbox", () => sandbox.stop().catch(unlessStopping))
    const hasEnded = async (): Promise<boolean> => ENDED.includes((await this.find(name))?.status ?? "stopped")
    await waitFor(hasEnded, { seconds: 90, everyMs: 250, otherwise: `${name} has still not stopped.` })
  }

  private get(name: string, resume: boolean): Promise<VercelSandbox> {
    return this.api.sdk.Sandbox.get({ ...this.api.access, name, resume })
  }
}
