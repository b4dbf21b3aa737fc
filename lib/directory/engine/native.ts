import { environmentWith, RUN_COMMAND } from "../../process/shell-command"
import { errnoName } from "../../result/errno"
import { checkedFill } from "./arguments"
import type { Engine, Fault, Status, Task } from "./engine"
import { type Job, parseJob } from "./loops"

/** Must equal `kAbi` in native/addon.cc. A build left over from another version would be misread. */
const ABI = 11

interface AddonFault extends Omit<Fault, "code"> {
  /** `SYSTEM`, or the code of the Fault. */
  kind: string
  errno: number
}

interface AddonStatus extends Omit<Status<unknown>, "end"> {
  ended: boolean
  fault: AddonFault | null
  outputs: unknown[]
}

interface Addon
  extends Pick<Engine, "generator" | "fill" | "clockCostNs" | "plainFsyncs" | "adoptOrphans" | "reap" | "trace"> {
  abi: number
  start(loop: string, paths: string[], parameters: object, onEnd: () => void): { poll(): AddonStatus; cancel(): void }
}

function faultOf({ kind, errno, syscall, path, detail }: AddonFault): Fault {
  if (kind === "SYSTEM") return { code: errnoName(errno), syscall, path, detail }
  return { code: kind, syscall, path, detail: kind === "DIRECT_REFUSED" ? errnoName(errno) : detail }
}

/** Replaces a job's shell command by the script and the environment that keep it out of the argument list. */
function commandParameters(job: Job): object {
  const [key, command] = "command" in job ? ["command", job.command] : ["commit", "commit" in job ? job.commit : null]
  if (command === null) return {}
  const environment = Object.entries(environmentWith(command)).map(([name, value]) => `${name}=${value}`)
  return { [key]: RUN_COMMAND, environment }
}

function start(addon: Addon, input: Job): Task<unknown> {
  const { job, paths, output } = parseJob(input)
  let wake = (): void => undefined
  const task = addon.start(job.kind, paths, { ...job, ...commandParameters(job) }, () => wake())
  return {
    wait: (ms) =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, ms)
        wake = () => {
          clearTimeout(timer)
          resolve()
        }
      }),
    poll(): Status<unknown> {
      const { ended, fault, outputs, ...progress } = task.poll()
      if (!ended) return { ...progress, end: null }
      return { ...progress, end: fault ? { fault: faultOf(fault) } : { output: output(outputs) } }
    },
    cancel: task.cancel,
  }
}

/** Wraps the loaded addon, or throws if its interface version differs. */
export function nativeEngine(loaded: unknown): Engine {
  const addon = loaded as Addon
  if (addon?.abi !== ABI) {
    throw new Error(`the addon has interface version ${addon?.abi} and this code needs ${ABI}; rebuild or reinstall it`)
  }
  return {
    name: "native",
    generator: addon.generator,
    start: ((job: Job) => start(addon, job)) as Engine["start"],
    fill: checkedFill(addon.fill),
    clockCostNs: addon.clockCostNs,
    plainFsyncs: addon.plainFsyncs,
    adoptOrphans: addon.adoptOrphans,
    reap: addon.reap,
    trace: addon.trace,
  }
}
