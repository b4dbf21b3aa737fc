import { randomBytes } from "node:crypto"
import { notePause } from "../../process/pauses"
import { withTimeout } from "../../process/timeout"
import { Failure, hasCode } from "../../result/failure"
import { rememberSecret, SECRET_NAMES } from "../../result/redact"
import { SandboxFiles } from "../transfer/files"
import { Agent, type CallOptions, type InputOf, type OperationName, type OutputOf } from "./agent"
import { linkToSandbox } from "./agent-links"
import type { Connection } from "./connection"
import { type Exit, exportsOf, type ShellOptions, sh, succeed } from "./shell"

export interface Variables {
  env?: Record<string, string>
  /** They are in no argument list or script, and are hidden in every message. */
  secrets?: Record<string, string>
}

/** Hiding a shorter value would also hide ordinary words and numbers. */
const SHORTEST_SECRET = 6

export function rememberSecrets(secrets: Record<string, string>): void {
  for (const secret of Object.values(secrets)) if (secret.length >= SHORTEST_SECRET) rememberSecret(secret)
}

export type ExecOptions = Variables & ShellOptions

/** The names of the secrets that are long enough to hide are listed, for the processes in the sandbox. */
function withSecretNames(secrets: Record<string, string>): Record<string, string> {
  rememberSecrets(secrets)
  const names = Object.entries(secrets).flatMap(([name, value]) => (value.length >= SHORTEST_SECRET ? [name] : []))
  return { ...secrets, [SECRET_NAMES]: names.join(" ") }
}

/** A running sandbox. It adds the behaviour that all providers share to the adapter's connection. */
export class Sandbox {
  /** Set by the deployment. */
  node: string
  private agent: Agent | undefined
  private isClosed = false

  constructor(
    readonly name: string,
    public connection: Connection,
    readonly disposable: boolean,
    /** The limit of one set-up or clean-up command. */
    readonly stepLimitS: number,
  ) {
    this.node = connection.node ?? "node"
  }

  get home(): string {
    return this.connection.home
  }

  /** The folder for the user's own files. */
  get root(): string {
    return `${this.home}/work`
  }

  /** Writes, reads, uploads and downloads files under `root`. */
  get files(): SandboxFiles {
    return new SandboxFiles(this, this.root)
  }

  get bundle(): string {
    return `${this.home}/bench.mjs`
  }

  /** Runs a script in POSIX sh. An exit code other than 0 is not an error. */
  async exec(script: string, { env = {}, secrets = {}, ...options }: ExecOptions = {}): Promise<Exit> {
    let preamble = exportsOf({ BENCH_SANDBOX: this.name, ...env })
    if (Object.keys(secrets).length > 0) {
      const file = `${this.home}/private/${randomBytes(8).toString("hex")}`
      await this.connection.put(file, Buffer.from(exportsOf(withSecretNames(secrets))))
      preamble += sh`. ${file} && rm -f ${file} || exit\n`
    }
    return this.connection.exec(preamble + script, options)
  }

  /** A step that must succeed within the limit; returns its output. `what` completes "Could not ...". */
  async must(what: string, script: string, options: ExecOptions = {}): Promise<string> {
    const run = (signal: AbortSignal): Promise<Exit> => this.exec(script, { ...options, signal })
    return succeed(what, await withTimeout(this.stepLimitS, what, run, options.signal))
  }

  /**
   * Runs one of the agent's operations inside the sandbox. An agent that has ended or is stuck is replaced.
   * @internal
   */
  async ask<Name extends OperationName>(
    operation: Name,
    input: InputOf<Name>,
    { env, secrets = {}, ...options }: Variables & CallOptions<Name> = {},
  ): Promise<OutputOf<Name>> {
    if (!this.agent?.isUsable) this.agent = new Agent(linkToSandbox(this.connection, this.node, this.bundle))
    const all = { BENCH_SANDBOX: this.name, ...env, ...withSecretNames(secrets) }
    return this.agent.call(operation, input, { ...options, env: all }).catch(async (error: unknown) => {
      const isLost = hasCode(error, "SANDBOX_LOST") && !this.isClosed
      const reason = isLost && (await this.connection.whyLost?.().catch(() => undefined))
      throw reason ? new Failure({ code: "SANDBOX_LOST", message: `The sandbox was lost. ${reason}` }) : error
    })
  }

  /** As `must`, for a script that may hold a secret: it is in no argument list. Returns its seconds, timed inside. */
  async time(what: string, script: string, { signal, ...variables }: ExecOptions = {}): Promise<number> {
    const run = (limited: AbortSignal): Promise<OutputOf<"runScript">> =>
      this.ask("runScript", { script }, { ...variables, signal: limited })
    const { seconds, code, output, paused } = await withTimeout(this.stepLimitS, what, run, signal)
    if (paused) notePause()
    succeed(what, { code, stdout: "", stderr: output })
    return seconds
  }

  /** The process id of the agent, which leads its process group where the provider allows that. */
  get agentPid(): number | undefined {
    return this.agent?.isUsable ? this.agent.pid : undefined
  }

  /** Ends the agent, before the sandbox is stopped or saved. */
  async stopAgent(): Promise<void> {
    if (this.agent?.isUsable) await this.agent.stop()
  }

  /** Lets go of the agent without contacting the sandbox, which is about to be deleted. */
  disconnect(): void {
    this.isClosed = true
    this.agent?.close()
  }
}
