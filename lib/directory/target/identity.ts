import { createHash } from "node:crypto"
import { readlinkSync, statSync } from "node:fs"
import { hostname } from "node:os"
import { readKernelFile } from "../../process/kernel-file"
import { hasCode } from "../../result/failure"

/** Identifies a process, also against a later one with the same pid and one on another machine. */
export interface ProcessId {
  space: string
  pid: number
  start: number
}

export function shortHash(text: string | Uint8Array): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16)
}

/** gVisor has no boot id, and its sandboxes share host names and pids. Its /proc dates from the sandbox's start. */
function bootStamp(): string {
  const startedNs = statSync("/proc", { bigint: true, throwIfNoEntry: false })?.ctimeNs
  return `${hostname()} ${startedNs ?? ""}`
}

/** The same for all processes that share this running kernel, and so its page cache. */
export function machineId(): string {
  return shortHash(readKernelFile("/proc/sys/kernel/random/boot_id") || bootStamp())
}

/** When this kernel booted, in seconds since 1970, or undefined where it does not say. */
export function bootTime(): number | undefined {
  return Number(/^btime (\d+)$/m.exec(readKernelFile("/proc/stat"))?.[1]) || undefined
}

/** The kernel derives its boot time from the clock and rounds it, so it can move a little. */
const BOOT_TIME_TOLERANCE_S = 2

/**
 * Sandboxes restored from one memory snapshot share a boot id. Each one's clock is set forward as it is restored, which
 * moves its boot time.
 */
export function isThisMachine(machine: string, bootedAt: number | undefined): boolean {
  const booted = bootTime()
  const bootsDiffer = bootedAt && booted && Math.abs(bootedAt - booted) > BOOT_TIME_TOLERANCE_S
  return machine === machineId() && !bootsDiffer
}

function pidSpace(): string {
  try {
    return shortHash(machineId() + readlinkSync("/proc/self/ns/pid"))
  } catch {
    return machineId()
  }
}

function status(pid: number): { state: string; start: number } | null {
  const line = readKernelFile(`/proc/${pid}/stat`)
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ")
  return line ? { state: fields[0] as string, start: Number(fields[19]) } : null
}

let self: ProcessId | undefined

export function thisProcess(): ProcessId {
  self ??= { space: pidSpace(), pid: process.pid, start: status(process.pid)?.start ?? 0 }
  return self
}

/** `elsewhere`: it belongs to another machine or container, so its state is unknown. */
export function liveness({ space, pid, start }: ProcessId): "alive" | "dead" | "elsewhere" {
  if (space !== pidSpace()) return "elsewhere"
  const now = status(pid)
  // A killed process with a thread stuck in a mount stays a zombie for as long as the mount hangs.
  if (now) return now.start === start && now.state !== "Z" ? "alive" : "dead"
  try {
    process.kill(pid, 0)
    return "alive"
  } catch (error) {
    return hasCode(error, "EPERM") ? "alive" : "dead"
  }
}
