import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { OutputCollector } from "../../../process/output"
import { startProgram } from "../../../process/spawn"
import { Failure } from "../../../result/failure"
import type { Connection } from "../../core/connection"
import { connectionOver } from "../../core/launcher"
import { stagedFiles } from "../../core/sdk-connection"
import { outputTail } from "../../core/shell"
import { rootShell, SANDBOX_HOME } from "../vendor"
import type { Sbx } from "./command"

/** `sbx cp` needs a file on the host, where a secret must not be stored, so data up to this size goes through a pipe. */
const PIPED_BYTES = 64 << 10

export interface Session {
  connection: Connection
  release(): void
}

async function throughHostFile<T>(use: (file: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "archil-bench-cp-"))
  try {
    return await use(join(folder, "file"))
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

/** `requireRunning` throws once the sandbox may have stopped, as `sbx exec` would start it again, without its mounts. */
function connectionTo(sbx: Sbx, name: string, privileged: boolean, requireRunning: () => void): Connection {
  // The cloud refuses --user and --privileged. -E keeps the variables that name the sandbox's proxy.
  const asRoot = sbx.cloud ? [name, "sudo", "-E"] : ["--user", "root", ...(privileged ? ["--privileged"] : []), name]
  const piped = connectionOver((argv) => {
    requireRunning()
    return sbx.argv("exec", "--interactive", ...asRoot, ...argv)
  }, SANDBOX_HOME)
  const shell = rootShell(async (script, options) => {
    const exit = await piped.exec(script, options)
    requireRunning()
    return exit
  })
  const copied = stagedFiles(shell, {
    put: (path, data) =>
      throughHostFile(async (file) => {
        await writeFile(file, data)
        requireRunning()
        await sbx.run("copy a file into the sandbox", "cp", file, `${name}:${path}`)
      }),
    get: (path) =>
      throughHostFile(async (file) => {
        await sbx.run("copy a file out of the sandbox", "cp", `${name}:${path}`, file)
        return readFile(file)
      }),
  })
  return {
    ...shell,
    put: (path, data) => (data.length <= PIPED_BYTES ? piped : copied).put(path, data),
    get: copied.get,
    open: piped.open,
  }
}

/**
 * A sandbox stops soon after its last session ends, so one is held open, in the foreground because `exec --detach` can
 * hang. The session ends when its input closes, and so also when this process is killed.
 */
export function holdSession(sbx: Sbx, name: string, privileged: boolean): Promise<Session> {
  const argv = sbx.argv("exec", "--interactive", name, "sh", "-c", "echo held; exec cat")
  const output = new OutputCollector()
  let ended = false
  const lost = (): Failure => {
    const message = `The session that keeps ${name} running has ended, so the sandbox may have stopped and lost its mounts.`
    return new Failure({ code: "SANDBOX_LOST", message }).with(outputTail({ ...output.text, stdout: "" }))
  }
  const connection = connectionTo(sbx, name, privileged, () => {
    if (ended) throw lost()
  })
  return new Promise((resolve, reject) => {
    const child = startProgram(argv, {}, reject)
    if (!child) return
    const release = (): void => {
      ended = true
      child.stdin.destroy()
      child.kill()
    }
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].on("data", (chunk: Buffer) => {
        output.write(stream, chunk)
        if (/held$/m.test(output.text.stdout)) resolve({ connection, release })
      })
    }
    child.stdin.on("error", () => undefined)
    child.on("exit", release)
    child.on("close", () => reject(lost()))
  })
}
