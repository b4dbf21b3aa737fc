import { randomUUID } from "node:crypto"
import { unlessAborted } from "../../../process/abort"
import { timeoutSignal } from "../../../process/timeout"
import { Failure } from "../../../result/failure"
import { rememberSecret } from "../../../result/redact"
import { ownName } from "../../core/names"
import { waitFor } from "../../core/vendor-calls"
import { type Account, calls, type Disk, type Disks, loadArchilSdk, readAccount, statusOf } from "./sdk"

const GONE = ["deleting", "deleted"]

const REQUEST_LIMIT_S = 30

/** The SDK has no time limit, and takes no signal. */
function limited<T>(request: Promise<T>): Promise<T> {
  return unlessAborted(timeoutSignal(REQUEST_LIMIT_S), request)
}

/** For the requests that `disk` 0.8 lacks or cannot read the answer to. It returns the answer's `data`. */
async function request(account: Account, path: string, post?: { body: object; key: string }): Promise<unknown> {
  const headers = { authorization: account.apiKey }
  const response = await fetch(`${account.controlUrl}/api/${path}`, {
    headers,
    ...(post && {
      method: "POST",
      headers: { ...headers, "content-type": "application/json", "idempotency-key": post.key },
      body: JSON.stringify(post.body),
    }),
  })
  const answer: { success?: boolean; data?: unknown; error?: string } = Object(await response.json().catch(() => null))
  if (response.ok && answer.success) return answer.data
  throw Object.assign(new Error(answer.error ?? "The answer gave no reason."), { status: response.status })
}

type ListedDisk = Pick<Disk, "id" | "name" | "status">

/** An empty listing is `null`, on which the SDK's own `list` throws. */
async function listDisks(account: Account, filter: Record<string, string>): Promise<ListedDisk[]> {
  const page = await limited(request(account, `disks?${new URLSearchParams(filter)}`))
  return (page as ListedDisk[] | null) ?? []
}

interface CreatedDisk {
  disk: Disk
  token: string
}

/** Archil's control plane. Only the user's machine calls it, so no sandbox gets the API key. */
export class ControlPlane {
  private readonly created = new Map<string, CreatedDisk>()

  private constructor(
    readonly account: Account,
    private readonly disks: Disks,
  ) {}

  static async open(): Promise<ControlPlane> {
    const { Archil } = await loadArchilSdk()
    const account = readAccount()
    const { apiKey, region, baseUrl } = account
    const { disks } = new Archil({ apiKey, region, baseUrl })
    await calls.call("list the disks", () => listDisks(account, { limit: "1" }))
    return new ControlPlane(account, disks)
  }

  diskOf(name: string): CreatedDisk {
    const created = this.created.get(name)
    if (created) return created
    throw new Failure({ code: "NO_STORE", message: `This run did not create the Archil disk ${name}.` })
  }

  async create(name: string): Promise<void> {
    const created = await calls.call("create a disk", async (isRetry) => {
      // The SDK makes two requests, so the disk may exist though the call failed.
      const [disk] = isRetry ? await this.findByName(name) : []
      return disk ? { disk, token: null } : limited(this.disks.create({ name }))
    })
    const { disk } = created
    const token = created.token ?? (await calls.call("get a mount token", () => limited(disk.createToken(name)))).token
    rememberSecret(token)
    this.created.set(name, { disk, token })

    const isAvailable = async (): Promise<boolean> => {
      const { status } = await calls.call("read the disk's status", () => limited(this.disks.get(disk.id)))
      if (status !== "failed" && !GONE.includes(status)) return status === "available"
      throw new Failure({ code: "NOT_READY", message: `Archil reports the new disk as ${status}.` })
    }
    if (disk.status !== "available") {
      await waitFor(isAvailable, { seconds: 120, everyMs: 50, otherwise: "the Archil disk is still not available." })
    }
  }

  /** Deletes the disk and its branches. */
  async delete(name: string): Promise<void> {
    const known = this.created.get(ownName(name))?.disk
    const listed = await calls.call("find the disk", () => this.findByName(name))
    // A listing may lag behind a disk that was made a moment ago.
    const disks = known && !listed.some(({ id }) => id === known.id) ? [known, ...listed] : listed
    for (const disk of disks) await calls.find("delete the disk", () => limited(disk.delete()))
    this.created.delete(name)
  }

  async branch(name: string, checkpoint: string, branch: string): Promise<void> {
    const { disk } = this.diskOf(name)
    // A checkpoint that is not yet committed gets status 409. The wait is part of the fork's time.
    const notYet = (error: unknown): false | Promise<never> => statusOf(error) !== 409 && Promise.reject(error)
    const ask = (): Promise<boolean> => {
      // A server may repeat its refusal for an idempotency key that it has seen, so only retries share a key.
      const key = randomUUID()
      const body = { branch_name: branch, from_checkpoint_name: checkpoint }
      const send = (): Promise<unknown> =>
        disk.createBranch?.({ name: branch, fromCheckpoint: checkpoint }) ??
        request(this.account, `disks/${encodeURIComponent(disk.id)}/branches`, { body, key })
      return calls.call("branch the disk", () => limited(send()).then(() => true, notYet))
    }
    const otherwise = `Archil still answers 409: ${checkpoint} is not committed, or ${branch} exists.`
    await waitFor(ask, { seconds: 60, everyMs: 50, otherwise })
  }

  /** A listing is one page, so only the server's own filter can show that a disk is absent. */
  private async findByName(name: string): Promise<Disk[]> {
    const page = await listDisks(this.account, { name })
    const matching = page.filter((disk) => disk.name === name)
    if (matching.length === 0 && page.length > 0) {
      const message = `Archil listed other disks when asked for ${name}, so it is not known whether that disk exists.`
      throw new Failure({ code: "BAD_ANSWER", message })
    }
    const live = matching.filter(({ status }) => !GONE.includes(status))
    return Promise.all(live.map(({ id }) => limited(this.disks.get(id))))
  }
}
