import { notePause, observePauses, timed } from "../../process/pauses"
import type { Failure } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { deploy, ensureNode, ensureProgram } from "./deploy"
import { type Provider, type SandboxSpec, withWaitReason } from "./provider"
import type { ResourceTracker } from "./resource-tracker"
import { Sandbox } from "./sandbox"
import type { Timings } from "./timings"

export interface StarterOptions {
  provider: Provider
  tracker: ResourceTracker
  stepLimitS: number
}

/** Starts sandboxes, and installs in them what a run needs. */
export class SandboxStarter {
  readonly machines: Record<string, string> = {}
  private readonly programs = new WeakMap<Sandbox, Set<string>>()

  constructor(
    private readonly options: StarterOptions,
    private readonly timings: Timings,
  ) {}

  async start(spec: SandboxSpec, signal: AbortSignal | undefined): Promise<[Sandbox, number]> {
    const { tracker, provider, stepLimitS } = this.options
    const { name } = spec
    let started: Sandbox | undefined
    try {
      const create = async (): Promise<[Sandbox["connection"], number]> => {
        await provider.beforeCreate?.(spec, signal)
        return timed(() => provider.create(spec))
      }
      const remove = (): Promise<void> => {
        started?.disconnect()
        return provider.delete(name)
      }
      const { value, paused } = await observePauses(() =>
        tracker.create({ kind: "sandbox", name }, "create a sandbox", create, remove, signal),
      )
      const [connection, seconds] = value
      if (paused) notePause()
      this.timings.note("sandbox_create", seconds, paused)
      if (connection.machine) this.machines[name] = connection.machine
      const sandbox = new Sandbox(name, connection, provider.disposable, stepLimitS)
      started = sandbox
      await this.timings.step("setup", "set the sandbox up", () => ensureNode(sandbox, provider.nodeAdvice), signal)
      await this.timings.step("deploy", "deploy the bundle", () => deploy(sandbox), signal)
      return [sandbox, seconds]
    } catch (error) {
      const explained = withWaitReason(error, provider, name)
      if (!signal?.aborted) await tracker.release(name)
      throw explained
    }
  }

  /** Installs a program once in a disposable sandbox that lacks it. Returns the failure, if that did not work. */
  async provideProgram(sandbox: Sandbox, program: string, signal: AbortSignal): Promise<Failure | undefined> {
    const tried = this.programs.get(sandbox) ?? new Set()
    if (!sandbox.disposable || tried.has(program)) return undefined
    this.programs.set(sandbox, tried.add(program))
    try {
      const install = (): Promise<void> => ensureProgram(sandbox, program, signal)
      await this.timings.step("program_setup", `install ${program}`, install, signal)
      return undefined
    } catch (error) {
      signal.throwIfAborted()
      return safeFailure(error)
    }
  }
}
