/** The tracer's process. It stays for as long as any process of the command does, as their file calls need it. */
import { closeSync, realpathSync } from "node:fs"
import { Socket } from "node:net"
import { tmpdir } from "node:os"
import { onLines } from "../../process/output"
import { toFailure } from "../../result/failure"
import { selectEngine } from "../engine/select"
import type { StartTrace, TraceParameters, TracerReport } from "../engine/tracer"
import { findMount, readMounts } from "../target/mount-table"
import { TRACER_FD, type Trace, type TracerReply, type TracerRequest } from "./protocol"
import { needsAddon, needsLinux, refusalFailure } from "./refusal"

/** The tracer shares the command's process group, and must go on while the command handles these. */
const GROUP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGUSR1", "SIGUSR2"]

/** A signal that the tracer got within this time of its caller went to the whole group, and so to the command too. */
const SAME_SIGNAL_MS = 100

function loadTracer(folder: string): StartTrace {
  if (process.platform !== "linux") throw needsLinux()
  const { engine, fallbackReason } = selectEngine("auto", folder)
  if (!engine.trace) throw needsAddon(`that did not load (${fallbackReason})`)
  return engine.trace
}

function withMounts(report: TracerReport): Trace {
  const mounts = readMounts()
  const types = report.totals.mounts.map(({ point }) => [point, findMount(mounts, point)?.type ?? "unknown"])
  const [store, temporary] = [report.folder, realpathSync(tmpdir())].map((path) => findMount(mounts, path))
  const isOwnDisk = report.isOneFolder || (store !== null && store === temporary)
  return { ...report, types: Object.fromEntries(types), isOwnDisk }
}

class TracerProcess {
  private readonly channel = new Socket({ fd: TRACER_FD, readable: true, writable: true })
  private readonly signalledAt = new Map<string, number>()
  private started: { parameters: TraceParameters; report(): TracerReport } | undefined

  constructor() {
    onLines(this.channel, (line) => this.handle(JSON.parse(line) as TracerRequest))
    // Ending kills the command, which must not go on without its caller.
    for (const event of ["end", "error"]) this.channel.on(event, () => this.started?.report().exit || this.die())
    for (const signal of GROUP_SIGNALS) process.on(signal, () => this.signalledAt.set(signal, performance.now()))
    setInterval(() => undefined, 2 ** 30)
  }

  private handle(request: TracerRequest): void {
    if (request.type === "report") this.reply()
    else if (request.type === "signal") setTimeout(() => this.passOn(request.signal), SAME_SIGNAL_MS / 2)
    else this.start(request.parameters)
  }

  private start(parameters: TraceParameters): void {
    const onStart = (): void => {
      for (const fd of new Set(parameters.descriptors)) if (fd > 2) closeSync(fd)
    }
    const onEnd = (): void => void this.channel.end(() => process.exit(this.started?.report().exit?.code ?? 1))
    try {
      const report = loadTracer(parameters.folder)(parameters, onStart, () => this.reply(), onEnd)
      this.started = { parameters, report }
    } catch (error) {
      this.send({ error: toFailure(error).detail })
      onEnd()
    }
  }

  private passOn(signal: NodeJS.Signals): void {
    const { pid, exit } = this.started?.report() ?? {}
    const sinceMs = performance.now() - (this.signalledAt.get(signal) ?? Number.NEGATIVE_INFINITY)
    if (pid && !exit && sinceMs > SAME_SIGNAL_MS) process.kill(pid, signal)
  }

  private reply(): void {
    if (!this.started) return
    const report = this.started.report()
    const { refusal } = report
    this.send(
      refusal ? { error: refusalFailure(refusal, this.started.parameters).detail } : { trace: withMounts(report) },
    )
  }

  private send(reply: TracerReply): void {
    if (this.channel.writable) this.channel.write(`${JSON.stringify(reply)}\n`)
  }

  /** `process.exit` could wait for a thread that is stuck in a mount. */
  private die(): void {
    process.kill(process.pid, "SIGKILL")
  }
}

export function serveTrace(): void {
  new TracerProcess()
}
