/** Runs a store file's mount command, which may end, leave a daemon, or stay in the foreground as the FUSE client. */
import { readdirSync, readlinkSync } from "node:fs"
import { findMount, readMounts } from "../../directory/target/mount-table"
import { LinkedAbortController } from "../../process/abort"
import { findDescendants, type Process } from "../../process/descendants"
import { poll } from "../../process/retry"
import { runProgram } from "../../process/spawn"
import { hasCode } from "../../result/failure"
import { inspectMount } from "./mount"
import type { AgentContext } from "./protocol"
import { Script, type ScriptExit } from "./script"

const POLL_MS = 10

/**
 * How long the command's processes must stay the same. It is short if the client is all that runs. It is long if there
 * may be more to do, as in `client & sleep 2; chmod ...`, or if the client cannot be inspected.
 */
const UNCHANGED_MS = { clientAlone: 3 * POLL_MS, otherwise: 10_000 }

/** The code is 0 for a command that keeps running. */
export interface MountOutcome extends ScriptExit {
  /** The seconds for which the mount already worked while it was watched. */
  waitedS: number
}

/** Null if the process's descriptors cannot be seen. */
function holdsFuse({ pid }: Process): boolean | null {
  try {
    return readdirSync(`/proc/${pid}/fd`).some((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`) === "/dev/fuse")
  } catch (error) {
    return process.platform === "linux" && hasCode(error, "ENOENT") ? false : null
  }
}

/** How long these processes must stay the same to count as a client in the foreground. A daemon leaves the session. */
function unchangedMsNeeded(shell: number, running: Process[]): number {
  const holding = running.map(holdsFuse)
  const clients = running.filter((_, index) => holding[index])
  if (clients.some(({ session }) => session !== shell)) return Number.POSITIVE_INFINITY
  if (clients.length === 0) return holding.includes(null) ? UNCHANGED_MS.otherwise : Number.POSITIVE_INFINITY
  const below = (one: Process): Process[] => findDescendants((other) => other === one, running)
  const isRelated = (one: Process): boolean =>
    clients.some((client) => below(one).includes(client) || below(client).includes(one) || one.parent === 1)
  return running.every(isRelated) ? UNCHANGED_MS.clientAlone : UNCHANGED_MS.otherwise
}

/** Resolves once a FUSE mount at `path` answers and the command is its client. Returns the seconds spent finding out. */
async function awaitForeground(shell: number, path: string, signal: AbortSignal): Promise<number> {
  const answers = async (): Promise<boolean> => {
    const { mounted, realPath } = await inspectMount({ path, follow: false })
    if (!mounted || !/fuse/.test(findMount(readMounts(), realPath)?.type ?? "")) return false
    // In a process of its own, as the call blocks until the client is ready.
    return (await runProgram(["ls", "-d", `${path}/.`], { signal })).code === 0
  }
  await poll(answers, { intervalMs: POLL_MS, signal })
  let latest = { pids: "", since: 0 }
  const hasSettled = (): boolean => {
    const running = findDescendants(({ pid }) => pid === shell)
    const pids = running.map(({ pid }) => pid).join()
    if (pids !== latest.pids) latest = { pids, since: performance.now() }
    return performance.now() - latest.since >= unchangedMsNeeded(shell, running)
  }
  await poll(hasSettled, { intervalMs: POLL_MS, signal })
  return (performance.now() - latest.since) / 1000
}

export async function runMountCommand(
  { command, path }: { command: string; path: string },
  { env, signal }: AgentContext,
): Promise<MountOutcome> {
  const watching = new LinkedAbortController(signal)
  const script = new Script(command, env, { detached: true })
  const outcome = Promise.race([
    script.exitCode().then((code) => ({ code, waitedS: 0 })),
    awaitForeground(script.child.pid as number, path, watching.signal).then((waitedS) => ({ code: 0, waitedS })),
  ])
  return script.finish(outcome).finally(() => {
    watching.abort()
    watching.unlink()
  })
}
