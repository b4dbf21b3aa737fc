import { randomBytes } from "node:crypto"
import { notePause, timed } from "../../process/pauses"
import { timeoutSignal, withTimeout } from "../../process/timeout"
import { rememberSecret, SECRET_NAMES } from "../../result/redact"
import type { Operations } from "../agent/operations"
import type { AgentContext } from "../agent/protocol"
import { RemoteFiles } from "../transfer/files"
import { callAgent } from "./agent-call"
import type { Connection } from "./connection"
import { type Exit, exportsOf, type ShellOptions, sh, succeed } from "./shell"

export interface Variables {
  env?: Record<string, string>
  /** They are passed in a private file that is removed as the command starts, and are hidden in every message. */
  secrets?: Record<string, string>
}

/** Hiding a shorter value would also hide ordinary words and numbers. */
const SHORTEST_SECRET = 6

export function rememberSecrets(secrets: Record<string, string>): void {
  for (const secret of Object.values(secrets)) if (secret.length >= SHORTEST_SECRET) rememberSecret(secret)
}

export type ExecOptions = Variables & ShellOptions

type EventOf<Name extends keyof Operations> =
  Parameters<Operations[Name]>[1] extends AgentContext<infer Event> ? Event : never

export interface AskOptions<Event> extends Variables {
  signal?: AbortSignal
  onEvent?(event: Event): void
  onStart?(pid: number): void
}

/** A running sandbox. It adds the behaviour that all providers share to the adapter's connection. */
export class Sandbox {
  /** Set by the deployment. */
  node: string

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
      rememberSecrets(secrets)
      const file = `${this.home}/private/${randomBytes(8).toString("hex")}`
      const names = Object.entries(secrets).flatMap(([name, value]) => (value.length >= SHORTEST_SECRET ? [name] : []))
      await this.connection.put(file, Buffer.from(exportsOf({ ...secrets, [SECRET_NAMES]: names.join(" ") })))
      preamble += sh`. ${file} && rm -f ${file} || exit\n`
    }
    return this.connection.exec(preamble + script, options)
  }

  /** A step that must succeed within the limit; returns its output. `what` completes "Could not ...". */
  async must(what: string, script: string, options: ExecOptions = {}): Promise<string> {
    const run = (signal: AbortSignal): Promise<Exit> => this.exec(script, { ...options, signal })
    return succeed(what, await withTimeout(this.stepLimitS, what, run, options.signal))
  }

  /** Runs one of the agent's operations inside the sandbox. */
  async ask<Name extends keyof Operations>(
    operation: Name,
    input: Parameters<Operations[Name]>[0],
    options: AskOptions<EventOf<Name>> = {},
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    return (await this.call(operation, input, options)).value as Awaited<ReturnType<Operations[Name]>>
  }

  /** The seconds that a script takes, timed inside the sandbox. */
  async time(what: string, script: string, variables: Variables = {}): Promise<number> {
    // A script with much output waits for a paused controller, so pauses on both sides count.
    const [{ value, tail }] = await timed(() =>
      withTimeout(this.stepLimitS, what, (signal) => this.call("timeScript", { script }, { ...variables, signal })),
    )
    const { seconds, code, paused } = value as Awaited<ReturnType<Operations["timeScript"]>>
    if (paused) notePause()
    succeed(what, { code, stdout: "", stderr: tail })
    return seconds
  }

  private call(
    operation: string,
    input: unknown,
    { env, secrets, ...options }: AskOptions<never>,
  ): ReturnType<typeof callAgent> {
    return callAgent({
      ...options,
      argv: [this.node, this.bundle],
      operation,
      input,
      run: (script, shell) => this.exec(script, { env, secrets, ...shell }),
      kill: (pid) => this.exec(sh`kill -TERM ${pid}`, { signal: timeoutSignal(5) }),
    })
  }
}

/** `sandbox.files`. Paths are relative to `root`, and cannot lead out of it. */
export class SandboxFiles extends RemoteFiles {
  // The released type takes a Sandbox, which RemoteFiles cannot name without an import cycle.
  constructor(sandbox: Sandbox, root: string) {
    super(sandbox, root)
  }
}
