import { lookup } from "node:dns/promises"
import { once } from "node:events"
import { promises as fs } from "node:fs"
import { connect } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import { locate } from "../../directory/target/describe"
import { readEnvironment } from "../../directory/target/environment"
import { readKernelFile } from "../../process/kernel-file"
import type { Environment, Target } from "../../result/directory-schema"
import type { MountUse } from "../../result/trial-schemas/persistence"
import type { AgentContext } from "./protocol"

/** The agent's operations that observe the sandbox's machine and change nothing. */

export interface Whereabouts {
  environment: Environment
  target: Target
}

/** The machine, and the mount under a path. It writes nothing and does not ask the store for its space. */
export async function whereabouts({ path }: { path: string }): Promise<Whereabouts> {
  const real = await fs.realpath(path).catch(() => null)
  return { environment: readEnvironment(), target: locate(real ?? path, real !== null) }
}

async function useOf(what: string, path: string): Promise<MountUse> {
  const { mount_point, fs_type } = locate(await fs.realpath(path), true)
  // A Node before 18.15, or the store, may not report its space.
  const space = await fs.statfs?.(path).catch(() => null)
  const known = space && space.blocks > 0
  return {
    what,
    path,
    mount_point,
    fs_type,
    total_bytes: known ? space.blocks * space.bsize : null,
    used_bytes: known ? (space.blocks - space.bfree) * space.bsize : null,
  }
}

/** The machine and the file systems under some labelled paths, as the sandbox sees them. */
export async function survey(paths: Record<string, string>): Promise<{ environment: Environment; disks: MountUse[] }> {
  const disks = await Promise.all(Object.entries(paths).map(([what, path]) => useOf(what, path)))
  return { environment: readEnvironment(), disks }
}

/** Two readings of the clock that markers use, in ms since the epoch. */
export interface ClockReading {
  /** When this process began, which is after the controller asked for it. */
  startedAt: number
  /** Just before the answer was sent. */
  answeredAt: number
}

/** Sends an event, so that the controller's clock is read when it arrives and not when the process has ended. */
export function clock(_: null, { emit }: AgentContext<ClockReading>): void {
  const answeredAt = Date.now()
  emit({ startedAt: answeredAt - process.uptime() * 1000, answeredAt })
}

const QUIET_WINDOW_MS = 250
const QUIET_BYTES = 1 << 20

/** Bytes that this machine has sent to its disks and networks so far. */
function bytesSent(): number {
  const paged = Number(/^pgpgout (\d+)/m.exec(readKernelFile("/proc/vmstat"))?.[1] ?? 0) * 1024
  const interfaces = [...readKernelFile("/proc/net/dev").matchAll(/:\s*(?:\d+\s+){8}(\d+)/g)]
  return interfaces.reduce((sum, [, sent]) => sum + Number(sent), paged)
}

/** Waits for at least `leastS`, and then until the disks and the network have been quiet for half a second. */
export async function settle(
  { leastS, limitS }: { leastS: number; limitS: number },
  { signal }: AgentContext,
): Promise<{ seconds: number; quiet: boolean }> {
  const began = performance.now()
  await sleep(leastS * 1000, undefined, { signal })
  const deadline = performance.now() + Math.max(limitS * 1000, 2 * QUIET_WINDOW_MS)
  let quietWindows = 0
  while (quietWindows < 2 && performance.now() < deadline) {
    const before = bytesSent()
    await sleep(QUIET_WINDOW_MS, undefined, { signal })
    quietWindows = bytesSent() - before < QUIET_BYTES ? quietWindows + 1 : 0
  }
  return { seconds: (performance.now() - began) / 1000, quiet: quietWindows >= 2 }
}

const CONNECTIONS = 5
const CONNECT_LIMIT_MS = 3000

async function connectMs(host: string, port: number): Promise<number> {
  const began = performance.now()
  const socket = connect({ host, port, timeout: CONNECT_LIMIT_MS })
  socket.on("timeout", () => socket.destroy(new Error(`no answer within ${CONNECT_LIMIT_MS} ms`)))
  try {
    await once(socket, "connect")
    return performance.now() - began
  } finally {
    socket.destroy()
  }
}

/** The milliseconds that each of a few TCP connections took to open. The name is looked up outside the timing. */
export async function tcp({ host, port }: { host: string; port: number }): Promise<number[]> {
  const { address } = await lookup(host)
  const samples: number[] = []
  while (samples.length < CONNECTIONS) samples.push(await connectMs(address, port))
  return samples
}
