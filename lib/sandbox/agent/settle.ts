/** Waits for the background work of a turn, so that the next store does not pay for it. */
import { setTimeout as sleep } from "node:timers/promises"
import { readKernelFile } from "../../process/kernel-file"
import type { AgentContext } from "./protocol"

/** The disks and the network together count as busy from this rate. */
const BUSY_BYTES_PER_MS = 4096

/** How long they must stay quiet. An upload pauses between its parts, so the wait grows with what has just been sent. */
const QUIET_MS = { least: 15, most: 500 }
const BYTES_FOR_MOST = 32 << 20

/** Bytes that this machine has sent to its disks and networks so far. */
function bytesSent(): number {
  const paged = Number(/^pgpgout (\d+)/m.exec(readKernelFile("/proc/vmstat"))?.[1] ?? 0) * 1024
  const interfaces = [...readKernelFile("/proc/net/dev").matchAll(/:\s*(?:\d+\s+){8}(\d+)/g)]
  return interfaces.reduce((sum, [, sent]) => sum + Number(sent), paged)
}

let sentWhenSettled: number | undefined

/** Waits for at least `leastS`, and then for up to `limitS` while the disks or the network are busy. */
export async function settle(
  { leastS, limitS }: { leastS: number; limitS: number },
  { signal }: AgentContext,
): Promise<{ seconds: number; quiet: boolean }> {
  const began = performance.now()
  if (leastS > 0) await sleep(leastS * 1000, undefined, { signal })
  const deadline = performance.now() + limitS * 1000
  let [sent, quiet] = [bytesSent(), false]
  do {
    const share = (sent - (sentWhenSettled ?? sent - BYTES_FOR_MOST)) / BYTES_FOR_MOST
    const windowMs = Math.max(QUIET_MS.least, QUIET_MS.most * Math.min(1, share))
    await sleep(windowMs, undefined, { signal })
    const before = sent
    sent = bytesSent()
    quiet = sent - before < BUSY_BYTES_PER_MS * windowMs
  } while (!quiet && performance.now() < deadline)
  sentWhenSettled = sent
  return { seconds: (performance.now() - began) / 1000, quiet }
}
