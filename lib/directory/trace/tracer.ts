/** Starts the tracer's process, and gets its report. */
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process"
import type { Socket } from "node:net"
import { environmentWithoutNodeOptions } from "../../process/node-options"
import { onLines } from "../../process/output"
import { Failure } from "../../result/failure"
import { installation } from "../engine/installation"
import type { TraceParameters } from "../engine/tracer"
import { LOCAL_TYPES, MEMORY_TYPES } from "../target/describe"
import { WATCHDOG_PREFIX } from "../target/names"
import { GENERATED_FOLDERS, GIT_FOLDER } from "./folders"
import { MARKER } from "./marks"
import { TRACER_ARGUMENT, TRACER_FD, type Trace, type TracerReply, type TracerRequest } from "./protocol"

/** The tracer answers from memory, so it is silent for this long only if it is stopped. */
const ANSWER_MS = 1000

const PYTHON_SUFFIXES = [".py", ".pyc"]

type Stream = "ignore" | "pipe" | number

function toEntries(environment: NodeJS.ProcessEnv): string[] {
  return Object.entries(environment).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`))
}

export class Tracer {
  readonly process: ChildProcess
  /** Settles when the command has ended, or at `collect`. */
  readonly trace: Promise<Trace>
  private readonly channel: Socket | undefined
  private fail: (why: string) => void = () => undefined

  /** Runs a program in a folder with these standard streams, as a shell would. */
  static ofCommand(argv: readonly string[], folder: string, input: Stream, output: Stream): Tracer {
    return new Tracer(["ignore", "ignore", "ignore", output, "pipe", input], {
      arguments: [...argv],
      environment: toEntries(process.env),
      folder,
      descriptors: [input === "ignore" ? 0 : TRACER_FD + 1, ...Array(2).fill(output === "ignore" ? 1 : 3)],
      newSession: false,
      marker: "",
    })
  }

  /** Runs the supervised child, whose streams are then those of `process`. Only the work that it marks is counted. */
  static ofChild(): Tracer {
    return new Tracer(["ignore", "ignore", "pipe", "pipe", "pipe"], {
      arguments: [process.execPath, ...installation.child()],
      environment: toEntries(environmentWithoutNodeOptions()),
      folder: "/",
      descriptors: [0, 1, 2, 3],
      newSession: true,
      marker: MARKER,
    })
  }

  private constructor(
    stdio: StdioOptions,
    own: Omit<TraceParameters, "ignoredName" | "suffixes" | "ownFolders" | "localTypes" | "memoryTypes">,
  ) {
    const options = { stdio, cwd: "/", detached: own.newSession, env: environmentWithoutNodeOptions() }
    this.process = spawn(process.execPath, [...installation.child(), TRACER_ARGUMENT], options)
    this.channel = this.process.stdio?.[TRACER_FD] as Socket | undefined
    this.trace = new Promise((resolve, reject) => {
      this.fail = (why) => reject(new Failure({ code: "TRACER_LOST", message: `The tracer ${why}.` }))
      this.process.on("error", ({ message }) => this.fail(`did not start: ${message}`))
      if (!this.channel) return
      this.channel.on("error", () => undefined).on("close", () => this.fail("was killed, and the command with it"))
      onLines(this.channel, (line) => {
        const reply = JSON.parse(line) as TracerReply
        if ("trace" in reply) resolve(reply.trace)
        else reject(new Failure(reply.error))
      })
    })
    // A tracer whose command has left a daemon stays, and must not keep this process alive.
    const release = (): void => {
      this.channel?.unref()
      if (!own.marker) this.process.unref()
    }
    this.trace.then(release, release)
    const ownFolders = [...GENERATED_FOLDERS, GIT_FOLDER]
    const types = { localTypes: LOCAL_TYPES, memoryTypes: MEMORY_TYPES }
    this.send({
      type: "start",
      parameters: { ...own, ...types, ownFolders, suffixes: PYTHON_SUFFIXES, ignoredName: WATCHDOG_PREFIX },
    })
  }

  /** Passes a signal to the command, unless that has got it as a member of the process group. */
  signal(signal: NodeJS.Signals): void {
    this.send({ type: "signal", signal })
  }

  /** Settles `trace` with what is known so far. It never rejects. */
  async collect(): Promise<void> {
    this.send({ type: "report" })
    const limit = setTimeout(() => this.fail("stopped answering"), ANSWER_MS)
    await this.trace.catch(() => undefined)
    clearTimeout(limit)
  }

  /** Kills the command and every process that it has started, also after its end. */
  killAll(): void {
    this.process.kill("SIGKILL")
  }

  /** Kills the command, if it is still running, with all that it has started. */
  close(): void {
    this.channel?.destroy()
  }

  private send(request: TracerRequest): void {
    if (this.channel?.writable) this.channel.write(`${JSON.stringify(request)}\n`)
  }
}
