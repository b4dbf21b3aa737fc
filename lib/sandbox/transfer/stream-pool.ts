import { setMaxListeners } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { LinkedAbortController } from "../../process/abort"
import { notePause } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { CHUNK_DAMAGED, checkChunk, type Frame, NO_BYTES } from "../agent/files/frames"
import type { Answer, Request, Requests } from "../agent/files/requests"
import { openTransport, type TransferTarget, type Transport } from "./transport"

/** With waits that double from 0.1 s, a transfer survives an outage of about 12 s. */
const TRIES = 8
const FIRST_WAIT_MS = 100

/** A provider's `put` reports a full disk only in its message. */
const FULL = /ENOSPC|EDQUOT|no space left|quota exceeded/i

type Served<Name extends keyof Requests> = Awaited<ReturnType<Requests[Name]>>

/** One of a transfer's streams. It connects when it is first used, and again after every drop. */
export class RetryingStream {
  /** How many requests were sent again. */
  retries = 0
  private transport: Transport | null = null

  constructor(private readonly sandbox: TransferTarget) {}

  /** Repeats a request that the connection lost or damaged. An error from the sandbox itself is final. */
  async ask<Name extends keyof Requests>(
    name: Name,
    input: Parameters<Requests[Name]>[0],
    signal: AbortSignal,
    payload: Uint8Array = NO_BYTES,
  ): Promise<Served<Name>> {
    for (let attempt = 1, timeouts = 0; ; attempt++) {
      const outcome = await this.send({ head: { name, input }, payload }, signal).catch(safeFailure)
      if (!(outcome instanceof Failure)) {
        const { head } = outcome
        if ("error" in head) throw new Failure(head.error)
        return { head: head.value, payload: outcome.payload } as Served<Name>
      }
      await this.takeTransport()?.close()
      signal.throwIfAborted()
      if (FULL.test(outcome.message)) throw new Failure({ code: "ENOSPC", message: outcome.message })
      if (outcome.status === "timed-out") timeouts++
      if (attempt === TRIES || timeouts === 2) throw outcome.with(`It was tried ${attempt} times.`)
      this.retries++
      await sleep(FIRST_WAIT_MS * 2 ** (attempt - 1), undefined, { signal }).catch(() => signal.throwIfAborted())
    }
  }

  async release(): Promise<void> {
    await this.takeTransport()?.release()
  }

  private takeTransport(): Transport | null {
    const { transport } = this
    this.transport = null
    return transport
  }

  private async send(frame: Frame<Request>, outer: AbortSignal): Promise<Frame<Answer>> {
    const send = (signal: AbortSignal): Promise<Frame<Answer>> => {
      this.transport ??= openTransport(this.sandbox)
      return this.transport.send(frame, signal)
    }
    const answer = await withTimeout(this.sandbox.stepLimitS, "get an answer from the sandbox", send, outer)
    const { head, payload } = answer
    if (head.paused) notePause()
    if ("error" in head) {
      if (head.error.code === CHUNK_DAMAGED) throw new Failure(head.error)
    } else {
      const sha256 = (head.value as { sha256?: string } | null)?.sha256
      if (sha256) checkChunk(payload, sha256)
    }
    return answer
  }
}

/** A stream holds one chunk at a time, so a transfer's memory is at most this size for each stream. */
export const CHUNK_BYTES: number = 4 << 20

export interface Transferred {
  bytes: number
  sha256: string
  /** How many chunks and other requests were sent again, after a drop or damage. */
  retries: number
}

/** The streams of one transfer. The first failure stops them all. */
export class StreamPool {
  readonly first: RetryingStream
  private readonly streams: RetryingStream[]
  private readonly stop: LinkedAbortController

  constructor(sandbox: TransferTarget, count: number, outer?: AbortSignal) {
    this.streams = Array.from({ length: count }, () => new RetryingStream(sandbox))
    this.first = this.streams[0] as RetryingStream
    this.stop = new LinkedAbortController(outer)
    setMaxListeners(0, this.stop.signal)
  }

  get signal(): AbortSignal {
    return this.stop.signal
  }

  get retries(): number {
    return this.streams.reduce((sum, stream) => sum + stream.retries, 0)
  }

  fail(error: unknown): void {
    this.stop.abort(error)
  }

  /** Runs `work` on every stream, and settles only when all have ended. */
  async each(work: (stream: RetryingStream) => Promise<void>): Promise<void> {
    await Promise.all(this.streams.map((stream) => work(stream).catch((error: unknown) => this.fail(error))))
    this.signal.throwIfAborted()
  }

  async close(): Promise<void> {
    this.stop.unlink()
    await Promise.all(this.streams.map((stream) => stream.release()))
  }
}
