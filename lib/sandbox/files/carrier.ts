import { randomBytes } from "node:crypto"
import { FILES_ARGUMENT, type Frame, lengthOf, readFrames, writeFrame } from "../../agent/files/frames"
import type { Answer, Request } from "../../agent/files/requests"
import { Failure } from "../../result/failure"
import type { Sandbox } from "../sandbox"
import { lastWords, sh } from "../shell"
import type { Channel } from "./channel"

/** One way into a sandbox, for one request at a time. It is not used again after `send` has rejected. */
export interface Carrier {
  send(frame: Frame<Request>, signal: AbortSignal): Promise<Frame<Answer>>
  close(): Promise<void>
}

const TIDY_MS = 10_000

/** One process in the sandbox serves all requests, so a chunk costs no connection and no start of Node. */
function streaming(channel: Channel): Carrier {
  const answers = readFrames<Answer>(channel.output)
  return {
    send: async (frame) => {
      writeFrame(channel.input, frame)
      const { value } = await answers.next()
      if (value) return value
      const message = `The connection ended. ${lastWords({ stdout: "", stderr: channel.said() })}`.trim()
      throw new Failure({ code: "CONNECTION_LOST", message })
    },
    close: async () => channel.close(),
  }
}

/** Bytes pass through a file in the sandbox, by the provider's own `put` and `get`. */
function staging(sandbox: Sandbox): Carrier {
  const file = `${sandbox.home}/private/chunk-${randomBytes(8).toString("hex")}`
  let mayExist = false
  return {
    send: async ({ head: request, payload }, signal) => {
      const from = lengthOf(payload) > 0 ? file : null
      if (from) {
        mayExist = true
        await sandbox.connection.put(from, payload.length === 1 ? (payload[0] as Uint8Array) : Buffer.concat(payload))
      }
      const existed = mayExist && !from
      mayExist = true
      const { answer, base64 } = await sandbox.ask("fileRequest", { request, from, to: file }, { signal })
      mayExist = existed || base64 === null
      return {
        head: answer,
        payload: [base64 === null ? await sandbox.connection.get(file) : Buffer.from(base64, "base64")],
      }
    },
    close: async () => {
      // It goes with the sandbox at the latest.
      if (mayExist) await sandbox.exec(sh`rm -f ${file}`, { signal: AbortSignal.timeout(TIDY_MS) }).catch(() => null)
    },
  }
}

export function carrierFor(sandbox: Sandbox): Carrier {
  const channel = sandbox.connection.open?.([sandbox.node, sandbox.bundle, FILES_ARGUMENT])
  return channel ? streaming(channel) : staging(sandbox)
}
