import { existsSync } from "node:fs"
import * as os from "node:os"
import { readKernelFile } from "../../process/kernel-file"
import type { Environment } from "../../result/directory-schema"
import { installation } from "../engine/installation"
import { readLimits } from "./cgroup"

/** gVisor reports a fixed build date in place of a real kernel's. */
function isGvisor(): boolean {
  return /gvisor/i.test(os.release()) || os.version().includes("Sun Jan 10 15:06:54 PST 2016")
}

function containerKind(): string | null {
  if (existsSync("/run/.containerenv")) return "podman"
  if (existsSync("/.dockerenv")) return "docker"
  if (process.env.KUBERNETES_SERVICE_HOST) return "kubernetes"
  return /docker|kubepods|containerd|libpod|lxc/.exec(readKernelFile("/proc/self/cgroup"))?.[0] ?? null
}

/** From the affinity mask, which `os.availableParallelism` lacks before Node 18.14. */
function allowedCpus(): number {
  const list = /^Cpus_allowed_list:\s*(.+)$/m.exec(readKernelFile("/proc/self/status"))?.[1]
  if (!list) return Number.POSITIVE_INFINITY
  return list.split(",").reduce((count, range) => {
    const [first = 0, last = first] = range.split("-").map(Number)
    return count + last - first + 1
  }, 0)
}

/** The machine, as this process sees it. `npm` is left for the child to fill in. */
export function readEnvironment(): Environment {
  const cpus = os.cpus()
  const count = Math.max(1, cpus.length)
  const limits = readLimits()
  return {
    platform: process.platform,
    arch: process.arch,
    kernel: os.release(),
    cpu: cpus[0]?.model ?? null,
    cpus: count,
    usable_cpus: Math.min(count, allowedCpus(), limits.cpus),
    memory_bytes: os.totalmem(),
    usable_memory_bytes: Math.min(os.totalmem(), limits.memoryBytes),
    gvisor: isGvisor(),
    container: containerKind(),
    node: process.version,
    npm: null,
    tool: installation.version,
  }
}
