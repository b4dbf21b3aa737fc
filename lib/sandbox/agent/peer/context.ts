import { setMaxListeners } from "node:events"
import type { Engine, Status, Task } from "../../../directory/engine/engine"
import { selectEngine } from "../../../directory/engine/select"
import { Failure, systemFailure } from "../../../result/failure"

const POLL_MS = 2

/** What the commands of one peer share. It aborts when the peer is told to stop. */
export class PeerContext extends AbortController {
  private loaded: Engine | undefined

  constructor(
    /** The directory to measure. */
    readonly dir: string,
  ) {
    super()
    setMaxListeners(0, this.signal)
  }

  /** A name in the trial's folder. */
  path(name = ""): string {
    return `${this.dir}/consistency/${name}`
  }

  /** Node has no call for locks or mappings. */
  get engine(): Engine {
    this.loaded ??= selectEngine("auto", this.dir).engine
    if (this.loaded.name === "native") return this.loaded
    throw new Failure({ code: "NO_ADDON", message: "not tried, as the native engine did not load in the sandbox" })
  }
}

/** Waits until a task has ended, or `isEnough`. Returns its output, or undefined if it was cancelled or still runs. */
export async function outputOf<Output>(
  task: Task<Output>,
  isEnough: (status: Status<Output>) => boolean = () => false,
): Promise<Output | undefined> {
  for (;;) {
    await task.wait(POLL_MS)
    const status = task.poll()
    const { end } = status
    if (end && "output" in end) return end.output
    if (end && end.fault.code !== "CANCELLED") throw systemFailure(end.fault.code, end.fault.syscall, end.fault.path)
    if (end || isEnough(status)) return undefined
  }
}
