import { randomBytes } from "node:crypto"
import { installNode } from "../../sandbox/install-node"
import type { Connection } from "../../sandbox/provider"
import { sh, succeed } from "../../sandbox/shell"
import { calls, type DaytonaSandbox, WAIT_S } from "./sdk"
import { rootCommand, sessionShell } from "./sessions"

const HOME = "/var/tmp/archil-bench"

/** The files API works as the image's user, so files pass through a folder that is private to that user. */
const STAGING = "/var/tmp/archil-bench-staging"

export function daytonaConnection(sandbox: DaytonaSandbox): Connection {
  const shell = sessionShell(sandbox.process)
  let hasStaging = false

  /** One request, but the two streams come merged, and only at the end. */
  const must = async (what: string, command: string): Promise<void> => {
    const { exitCode, result } = await calls.call(what, () => sandbox.process.executeCommand(`${command} 2>&1`), {
      once: true,
    })
    succeed(what, { code: exitCode, stdout: result, stderr: "" })
  }
  const stage = async (): Promise<string> => {
    if (!hasStaging) await must("make a folder for uploads", sh`mkdir -p -m 700 ${STAGING}`)
    hasStaging = true
    return `${STAGING}/${randomBytes(8).toString("hex")}`
  }
  const stop = (force: boolean): Promise<void> =>
    calls.call("stop the sandbox", () => sandbox.stop(WAIT_S, force), { once: true })

  return {
    ...shell,
    home: HOME,
    put: async (path, data) => {
      const staged = await stage()
      // The SDK would take a string for a path on this machine.
      const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength)
      await calls.call(`write ${path}`, () => sandbox.fs.uploadFile(bytes, staged))
      await must(`write ${path}`, rootCommand(sh`cat ${staged} > ${path}; code=$?; rm -f ${staged}; exit $code`))
    },
    get: async (path) => {
      const staged = await stage()
      try {
        await must(`read ${path}`, rootCommand(sh`umask 022; cat ${path} > ${staged}`))
        return await calls.call(`read ${path}`, () => sandbox.fs.downloadFile(staged))
      } finally {
        await must(`remove the copy of ${path}`, sh`rm -f ${staged}`)
      }
    },
    provideNode: () => installNode(shell, HOME),
    cut: () => stop(true),
    restart: async () => {
      await stop(false)
      await calls.call("start the sandbox", () => sandbox.start(WAIT_S), { once: true, busy: [409] })
      return daytonaConnection(sandbox)
    },
    saveTemplate: (name) => calls.call("save a snapshot", () => sandbox.createSnapshot(name, WAIT_S), { once: true }),
  }
}
