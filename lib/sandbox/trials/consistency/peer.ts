/** The controller's side of a peer: one client of the store, in a sandbox of its own. */
import { constants } from "node:os"
import { LinkedAbortController } from "../../../process/abort"
import { notePause } from "../../../process/pauses"
import { withTimeout } from "../../../process/timeout"
import { Failure, hasCode } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import type { Commands, Reply, Request } from "../../agent/peer/serve"
import type { Mount } from "../../core/mount"
import { sh } from "../../core/shell"
import { commit } from "../steps"
import type { Trial } from "../trial"

/** A call that the store answered with an error. Any other failure is not a finding, and ends the trial. */
export class CallError extends Failure {}

/** With these the store is full or gone, so the error says nothing about the call. */
const FATAL = ["ENOSPC", "EDQUOT", "ENOTCONN", "ECONNABORTED", "EMFILE", "ENFILE", "ENOMEM"]

/** A store that gives one of these does not offer the call. It does no harm in silence. */
export const REFUSALS: string[] = [
  "ENOSYS",
  "ENOTSUP",
  "EOPNOTSUPP",
  "EPERM",
  "EACCES",
  "EROFS",
  "EINVAL",
  "ESPIPE",
  "ENOLCK",
]

/** Beside the trial's folder, as some stores let a client write only under a folder that it made. */
const controlFolder = (client: number): string => `consistency-control-${client}`

/** A vendor passes a script as one argument, and Linux allows 128 KiB for that. Quoting can lengthen it. */
const MAX_BATCH_BYTES = 32 << 10

/** The sandbox lacks what a check needs. */
export const NOT_TRIED: string[] = ["NO_ADDON", "NO_PROGRAM"]

export function errorOf(detail: ErrorDetail): Failure {
  const isFinding = (detail.code in constants.errno && !FATAL.includes(detail.code)) || NOT_TRIED.includes(detail.code)
  return isFinding ? new CallError(detail) : new Failure(detail)
}

export class Peer {
  private readonly waiting = new Map<number, (reply: Reply) => void>()
  private readonly stopping: LinkedAbortController
  /** Rejects when the peer has ended. */
  private readonly ended: Promise<never>
  private readonly inbox: string
  private readonly unsent: Request[] = []
  private sent: Promise<void> = Promise.resolve()
  /** Unset for a client that may not write. */
  private ownFolder: string | undefined
  private controls = 0
  private controlled: Promise<void> = Promise.resolve()

  constructor(
    private readonly trial: Trial,
    readonly mount: Mount,
  ) {
    const { sandbox, dir } = mount
    this.inbox = `${sandbox.home}/peer-inbox`
    this.stopping = new LinkedAbortController(trial.signal)
    const options = { signal: this.stopping.signal, onEvent: (reply: Reply) => this.waiting.get(reply.id)?.(reply) }
    this.ended = sandbox
      .ask("servePeer", { dir, inbox: this.inbox }, options)
      .then(() => Promise.reject(new Failure({ code: "SANDBOX_LOST", message: "A client was stopped from outside." })))
    this.ended.catch(() => undefined)
  }

  async call<Name extends keyof Commands>(
    command: Name,
    input: Parameters<Commands[Name]>[0],
  ): Promise<Awaited<ReturnType<Commands[Name]>>> {
    const { settings, signal } = this.trial
    const { store } = this.mount
    const request: Request = { id: this.waiting.size, command, input }
    const replied = new Promise<Reply>((resolve) => this.waiting.set(request.id, resolve))
    const send = async (limited: AbortSignal): Promise<Reply> => {
      this.unsent.push(request)
      this.sent = this.sent.then(() => this.sendAll(limited))
      await this.sent
      return Promise.race([replied, this.ended])
    }
    const waitsS = ((input as { limitMs?: number } | null)?.limitMs ?? 0) / 1000
    const reply = await withTimeout(settings.stall_timeout_s + waitsS, `get an answer from ${store.name}`, send, signal)
    if ("error" in reply) throw errorOf(reply.error)
    if (reply.paused) notePause()
    return reply.value as Awaited<ReturnType<Commands[Name]>>
  }

  /** Throws unless this client's store is still on the confirmed mount. */
  private verifyMount(): Promise<void> {
    return this.mount.verify(this.trial.signal, (record) => this.call("verifyMount", record))
  }

  /** Takes the first control of a client that should write. After an error in `readOnlyIf`, its controls only read. */
  async startControls(client: number, readOnlyIf: string[]): Promise<void> {
    const folder = controlFolder(client)
    await this.verifyMount()
    try {
      await this.call("control", { folder, name: String(this.controls++), write: true })
      this.ownFolder = folder
    } catch (error) {
      if (!hasCode(error, ...readOnlyIf)) throw asOutage(error)
    }
  }

  /**
   * Throws unless this client is still on its mount, and can write and read a plain file. One that may not write reads
   * the first client's.
   */
  control(): Promise<void> {
    const { ownFolder: folder } = this
    const input = folder
      ? { folder, name: String(this.controls++), write: true }
      : { folder: controlFolder(0), name: "0", write: false }
    const take = (): Promise<void> =>
      this.verifyMount()
        .then(() => this.call("control", input))
        .catch((error: unknown) => Promise.reject(asOutage(error)))
    this.controlled = this.controlled.then(take)
    return this.controlled
  }

  commit(): Promise<void> {
    return commit(this.trial, this.mount)
  }

  /** Ends the process, which closes its files. */
  async stop(): Promise<void> {
    this.stopping.abort()
    await this.ended.catch(() => undefined)
    this.stopping.unlink()
  }

  /** One call of the provider at a time, which carries as many waiting requests as fit. */
  private async sendAll(signal: AbortSignal): Promise<void> {
    const batches: string[] = []
    for (const request of this.unsent.splice(0)) {
      const line = `${JSON.stringify(request)}\n`
      const fits = batches.length > 0 && Buffer.byteLength(batches.at(-1) + line) <= MAX_BATCH_BYTES
      batches.push(fits ? batches.pop() + line : line)
    }
    for (const batch of batches) {
      await this.mount.sandbox.must("send a command to a client", sh`printf %s ${batch} >> ${this.inbox}`, { signal })
    }
  }
}

function asOutage(error: unknown): unknown {
  if (!(error instanceof CallError)) return error
  return new Failure(error.detail).with("A plain file could not be used, so no further verdict is given.")
}

/** Rethrows any error but a `CallError`. */
export function callErrorText(error: unknown): string {
  if (!(error instanceof CallError)) throw error
  const { syscall, code } = error.detail
  return syscall ? `${syscall} gave ${code}` : error.message
}
