import { randomBytes } from "node:crypto"
import { unlessAborted } from "../../process/abort"
import { OutputCollector } from "../../process/output"
import { Failure } from "../../result/failure"
import type { Connection } from "./connection"
import { type Exit, type Shell, type ShellOptions, sh, succeed } from "./shell"

/** Receives a chunk of a command's output. Bytes may end in the middle of a character. */
export type OutputSink = (stream: "stdout" | "stderr", chunk: string | Uint8Array) => void

/** Implements `Shell.exec` on an SDK. `run` passes the output on, and returns the exit code. */
export async function collectOutput(
  { signal, onOutput }: ShellOptions,
  run: (sink: OutputSink) => Promise<number>,
): Promise<Exit> {
  signal?.throwIfAborted()
  const output = new OutputCollector(onOutput)
  const sink: OutputSink = (stream, chunk) => {
    if (!signal?.aborted) output.write(stream, chunk)
  }
  const code = await unlessAborted(signal, run(sink))
  return { code, ...output.text }
}

/** Implements `Connection.get` on an SDK that returns a program's output as bytes. */
export async function readWithCat(
  path: string,
  run: (argv: string[], sink: OutputSink) => Promise<number>,
): Promise<Buffer> {
  const chunks: Buffer[] = []
  const exit = await collectOutput({}, (sink) =>
    run(["cat", path], (stream, chunk) =>
      stream === "stdout" ? chunks.push(Buffer.from(chunk)) : sink(stream, chunk),
    ),
  )
  succeed(`read ${path}`, exit)
  return Buffer.concat(chunks)
}

/** For a command whose output ended before its exit code arrived. */
export function connectionLost(vendor: string): Failure {
  const message = `The connection to the sandbox at ${vendor} ended before the command did.`
  return new Failure({ code: "SANDBOX_LOST", message })
}

type Files = Pick<Connection, "put" | "get">

/** Passes files through /tmp, for a vendor whose file calls run as a user who cannot enter root's folders. */
export function stagedFiles(root: Shell, vendor: Files): Files {
  const stage = (): string => `/tmp/archil-bench-${randomBytes(8).toString("hex")}`
  return {
    put: async (path, data) => {
      const staged = stage()
      await vendor.put(staged, data)
      const move = sh`chown 0:0 ${staged} && mv -fT ${staged} ${path} || { rm -f ${staged}; exit 1; }`
      succeed(`write ${path}`, await root.exec(move))
    },
    get: async (path) => {
      const staged = stage()
      try {
        succeed(`read ${path}`, await root.exec(sh`cat ${path} > ${staged} && chmod 644 ${staged}`))
        return await vendor.get(staged)
      } finally {
        await root.exec(sh`rm -f ${staged}`)
      }
    },
  }
}
