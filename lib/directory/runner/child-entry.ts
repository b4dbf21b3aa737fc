import { Socket } from "node:net"
import { boundedOutput } from "../../process/bounded-output"
import { hasMark, killDescendants } from "../../process/descendants"
import { restoreNodeOptions } from "../../process/node-options"
import { onLines } from "../../process/output"
import { watchForPauses } from "../../process/pauses"
import { killGroup } from "../../process/spawn"
import { type Failure, interrupted, toFailure } from "../../result/failure"
import { selectEngine } from "../engine/select"
import type { Progress } from "../options"
import { Calls } from "../target/calls"
import { Files } from "../target/files"
import { MountGuard } from "../target/mount-guard"
import { WorkFolder } from "../target/work-folder"
import { setTracing } from "../trace/marks"
import { TRACER_ARGUMENT } from "../trace/protocol"
import { serveTrace } from "../trace/serve"
import type { Reporter } from "../workloads/sampling/session"
import { openCommitOutput } from "./commit-output"
import { markedCommit } from "./commit-processes"
import { CHANNEL_FD, type Event, HEARTBEAT_MS, type Instruction, type Request } from "./protocol"
import { runSuite } from "./suite"

/** The only process that touches the target. Its main thread never waits on the target, so it can always report a stall. */
class Child {
  private readonly channel = new Socket({ fd: CHANNEL_FD, readable: true, writable: true })
  private cancellation = new AbortController()
  private readonly groups = new Set<number>()
  private progress: Progress = { phase: "setting up" }
  private runId = ""
  private replaced: [name: string, value: string | undefined][] = []
  private ownedCount = 0
  private ended = false
  /** Whether a run has ended well, and the next may follow. */
  private idle = false

  constructor() {
    onLines(this.channel, (line) => this.handle(JSON.parse(line) as Instruction))
    // Without a supervisor nobody reads the result, and nothing may keep writing.
    for (const event of ["end", "error"]) this.channel.on(event, () => (this.idle ? process.exit(0) : this.die()))
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => this.handle({ type: "cancel" }))
  }

  private handle(instruction: Instruction): void {
    if (instruction.type === "cancel") {
      if (this.idle) process.exit(0)
      this.abort(interrupted())
      return
    }
    if (this.idle) {
      this.idle = this.ended = false
      this.cancellation = new AbortController()
      this.progress = { phase: "setting up" }
    }
    const work = instruction.type === "start" ? this.start(instruction.request) : this.removeLeftovers(instruction)
    work.then(
      () => this.end(null, instruction.type === "start" && instruction.request.keepAlive),
      (error: unknown) => this.end(toFailure(error)),
    )
  }

  private async start(request: Request): Promise<void> {
    this.runId = request.runId
    this.setVariables(request.env ?? {})
    const calls = new Calls(request.settings.stall_timeout_s * 1000)
    const pauses = watchForPauses()
    const heartbeat = setInterval(() => {
      const stall = calls.stall(pauses.resumedAt())
      if (stall) this.end(stall.with(`It hung in the phase "${this.progress.phase}".`, { phase: this.progress.phase }))
      else this.send({ type: "progress", progress: this.progress })
    }, HEARTBEAT_MS)
    const send = (event: Event): void => this.send(event)
    const abort = (reason: Failure): void => this.abort(reason)
    const { signal } = this.cancellation
    const commit = markedCommit(request)
    const print = (text: string): void => send({ type: "output", text })
    const printer = boundedOutput(print, () => this.channel.writableLength)
    const output = commit === null ? null : await openCommitOutput(printer)
    const committing = { commit, outputFd: output?.fd }
    const report = this.reporter(request, printer.write)
    const services = { files: new Files(calls), report, send, signal, abort, pauses, committing }
    await runSuite(request, services).finally(() => output?.close())
    clearInterval(heartbeat)
    void pauses.stop()
  }

  private async removeLeftovers({ dir, mount, paths }: Instruction & { type: "sweep" }): Promise<void> {
    const files = new Files(new Calls(Number.POSITIVE_INFINITY))
    const guard = new MountGuard(files, dir, () => undefined)
    const realDir = await files.realpath(dir)
    await guard.start(realDir, mount)
    files.engine = selectEngine("auto", realDir).engine
    const onOwned = (left: string[], mounts: string[]): void => this.send({ type: "owned", paths: left, mounts })
    const work = new WorkFolder(files, guard, { dir, runId: "" }, onOwned)
    for (const path of paths) work.own(path)
    await work.removeOwned()
  }

  /** Undoes those of the last run first. */
  private setVariables(env: Record<string, string>): void {
    for (const [name, value] of this.replaced) {
      if (value === undefined) delete process.env[name]
      else process.env[name] = value
    }
    this.replaced = Object.keys(env).map((name) => [name, process.env[name]])
    Object.assign(process.env, env)
  }

  private reporter({ settings }: Request, print: Reporter["print"]): Reporter {
    return {
      print,
      phase: (progress) => {
        this.progress = {
          ...progress,
          ...(progress.unit && { done: 0 }),
          ...(this.progress.timing && { timing: true }),
        }
        this.send({ type: "progress", progress: this.progress })
      },
      timing: (on) => {
        if (settings.traced) setTracing(on)
        const { timing, ...rest } = this.progress
        this.progress = on ? { ...rest, timing: true } : rest
        this.send({ type: "progress", progress: this.progress })
      },
      advance: (done) => {
        if (this.progress.unit) this.progress.done = done
      },
      facts: (facts) => this.send({ type: "facts", facts }),
      warn: (warning) => this.send({ type: "warning", warning }),
      measured: (metric, measurement) => this.send({ type: "measurement", metric, measurement }),
      group: (pid, alive) => {
        this.groups[alive ? "add" : "delete"](pid)
        this.send({ type: "group", pid, alive })
      },
    }
  }

  private abort(reason: Failure): void {
    if (this.cancellation.signal.aborted) return
    this.cancellation.abort(reason)
    // Stops a commit command, which shares this group. This process treats the signal as another cancellation.
    killGroup(process.pid, "SIGTERM")
  }

  private send(event: Event): void {
    if (this.ended) return
    // Events go out together at the next wait. A path must be reported before it is created.
    if (!this.channel.writableCorked) {
      this.channel.cork()
      process.nextTick(() => this.channel.uncork())
    }
    this.channel.write(`${JSON.stringify(event)}\n`)
    if (event.type === "group" || (event.type === "owned" && event.paths.length > this.ownedCount))
      this.channel.uncork()
    if (event.type === "owned") this.ownedCount = event.paths.length
  }

  private end(failure: Failure | null, keepAlive = false): void {
    if (this.ended) return
    this.ended = true
    const event: Event = { type: "end", failure: failure && { status: failure.status, error: failure.detail } }
    const isGood = !failure && !this.cancellation.signal.aborted
    this.idle = isGood && keepAlive
    this.channel.write(`${JSON.stringify(event)}\n`, () => {
      if (!isGood) this.die()
      else if (!keepAlive) process.exit(0)
    })
  }

  /** Ends by a signal, as `process.exit` waits for threads that may be stuck in the mount. */
  private die(): void {
    const isMarked = hasMark(this.runId)
    killDescendants((one) => one.parent === process.pid || isMarked(one))
    for (const pid of [...this.groups, process.pid]) killGroup(pid)
  }
}

restoreNodeOptions()
if (process.argv.includes(TRACER_ARGUMENT)) serveTrace()
else new Child()
