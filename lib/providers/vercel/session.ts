import { Writable } from "node:stream"
import { Failure, hasCode } from "../../result/failure"
import { unlessAborted } from "../../sandbox/bounded"
import { installNode } from "../../sandbox/install-node"
import type { Connection } from "../../sandbox/provider"
import type { Shell } from "../../sandbox/shell"
import { stagedFiles } from "../../sandbox/staged-files"
import { explain } from "./api"
import type { Session } from "./sdk"

const HOME = "/var/tmp/archil-bench"

const STOPPED = new Failure({
  code: "SANDBOX_LOST",
  message:
    "The Vercel sandbox has stopped, as it does at its time limit. Resumed, it would be a new VM without its mounts.",
})

async function inSession<T>(what: string, call: Promise<T>, signal?: AbortSignal): Promise<T> {
  try {
    return await unlessAborted(signal, call)
  } catch (error) {
    signal?.throwIfAborted()
    const failure = explain(what, error)
    throw hasCode(failure, "HTTP_410") ? STOPPED : failure
  }
}

/** A command is waited for and never detached: the SDK sends a detached one again after an error, so it may run twice. */
function shellOf(session: Session): Shell {
  return {
    exec: async (script, { signal, onOutput } = {}) => {
      const output = { stdout: "", stderr: "" }
      const sink = (stream: keyof typeof output): Writable =>
        new Writable({
          decodeStrings: false,
          write: (text: string, _, done) => {
            output[stream] += text
            onOutput?.(text, stream)
            done()
          },
        })
      const command = { cmd: "sh", args: ["-c", `exec </dev/null\n${script}`], sudo: true, signal }
      const running = session.runCommand({ ...command, stdout: sink("stdout"), stderr: sink("stderr") })
      return { code: (await inSession("run a command in the sandbox", running, signal)).exitCode, ...output }
    },
  }
}

export function connectionTo(session: Session): Connection {
  const shell = shellOf(session)
  const files = stagedFiles(shell, {
    put: (path, content) => inSession("upload a file", session.writeFiles([{ path, content, mode: 0o600 }])),
    get: async (path) => {
      const data = await inSession("download a file", session.readFileToBuffer({ path }))
      if (data) return data
      throw new Failure({ code: "ENOENT", path, message: `Vercel did not find ${path} in the sandbox.` })
    },
  })
  return { ...shell, ...files, home: HOME, provideNode: () => installNode(shell, HOME) }
}
