/** The controller's side of a peer: one client of the store, in a sandbox of its own. */
import { constants } from "node:os"
import { notePause } from "../../../process/pauses"
import { withTimeout } from "../../../process/timeout"
import { Failure, hasCode } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import type { Commands, Reply } from "../../agent/peer/commands"
import type { HandoffStep } from "../../agent/peer/handoff"
import type { Mount } from "../../core/mount"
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

/** A store may have rules for one client that it does not have for another. */
export const DENIALS: string[] = ["EACCES", "EPERM"]

/** Beside the trial's folder, as some stores let a client write only under a folder that it made. */
const controlFolder = (client: number): string => `consistency-control-${client}`

const CLOSE_S = 5

/** The sandbox lacks what a check needs. */
export const NOT_TRIED: string[] = ["NO_ADDON", "NO_PROGRAM"]

export function errorOf(detail: ErrorDetail): Failure {
  const isFinding = (detail.code in constants.errno && !FATAL.includes(detail.code)) || NOT_TRIED.includes(detail.code)
  return isFinding ? new CallError(detail) : new Failure(detail)
}

export class Peer {
  /** The steps that this client has taken on files of its own. */
  readonly workingSteps: Set<HandoffStep> = new Set()
  /** Unset for a client that may not write. */
  private ownFolder: string | undefined
  private controls = 0
  private controlled: Promise<void> = Promise.resolve()

  constructor(
    private readonly trial: Trial,
    readonly mount: Mount,
  ) {}

  async call<Name extends keyof Commands>(
    command: Name,
    input: Parameters<Commands[Name]>[0],
  ): Promise<Awaited<ReturnType<Commands[Name]>>> {
    const { settings, signal } = this.trial
    const { store, sandbox, dir } = this.mount
    const send = (limited: AbortSignal): Promise<Reply> =>
      sandbox.ask("peerCall", { dir, command, input }, { signal: limited })
    const waitsS = ((input as { limitMs?: number } | null)?.limitMs ?? 0) / 1000
    const reply = await withTimeout(settings.stall_timeout_s + waitsS, `get an answer from ${store.name}`, send, signal)
    if ("error" in reply) throw errorOf(reply.error)
    if (reply.paused) notePause()
    return reply.value as Awaited<ReturnType<Commands[Name]>>
  }

  /** Takes the first control of a client that should write. After an error in `readOnlyIf`, its controls only read. */
  async startControls(client: number, readOnlyIf: string[]): Promise<void> {
    const folder = controlFolder(client)
    await this.mount.verify(this.trial.signal)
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
      this.mount
        .verify(this.trial.signal)
        .then(() => this.call("control", input))
        .catch((error: unknown) => Promise.reject(asOutage(error)))
    this.controlled = this.controlled.then(take)
    return this.controlled
  }

  /**
   * For steps that have worked on this store. Throws unless this client can still take them on files of its own, or is
   * refused with an error in `allowed`.
   */
  async controlSteps(steps: Iterable<HandoffStep> = this.workingSteps, allowed: string[] = []): Promise<void> {
    if (!this.ownFolder) return
    for (const step of steps) {
      const folder = `${this.ownFolder}/${this.controls++}`
      await this.call("controlStep", { folder, step }).catch((error: unknown) => {
        if (!hasCode(error, ...allowed)) throw asOutage(error, "The same call worked earlier")
      })
    }
  }

  commit(): Promise<void> {
    return commit(this.trial, this.mount)
  }

  /** Closes its files, so that its store can be unmounted. If that hangs, they are closed with the agent. */
  async stop(): Promise<void> {
    const { sandbox } = this.mount
    const close = (signal: AbortSignal): Promise<void> => sandbox.ask("peerClose", null, { signal })
    await withTimeout(CLOSE_S, "close the client's files", close).catch(() => sandbox.stopAgent())
  }
}

function asOutage(error: unknown, evidence = "A plain file could not be used"): unknown {
  if (!(error instanceof CallError)) return error
  return new Failure(error.detail).with(`${evidence}, so no further verdict is given.`)
}

/** Rethrows any error but a `CallError`. */
export function callErrorText(error: unknown): string {
  if (!(error instanceof CallError)) throw error
  const { syscall, code } = error.detail
  return syscall ? `${syscall} gave ${code}` : error.message
}
