import { byLines } from "../../../process/output"
import { runProgram } from "../../../process/spawn"
import { timeoutSignal } from "../../../process/timeout"
import { Failure, UsageError } from "../../../result/failure"
import type { Launcher } from "../../core/launcher"
import { ownName } from "../../core/names"
import type { ProviderOptions } from "../../core/provider"
import { requireProgram } from "../../core/require-program"
import { outputTail, succeed } from "../../core/shell"

export type Resource = "pods" | "persistentvolumeclaims" | "volumesnapshots.snapshot.storage.k8s.io"

interface Config {
  contexts?: { name: string; context: { namespace?: string } }[]
  clusters?: { cluster: { server: string } }[]
}

/** What a run does with its Pods and claims. */
export const VERBS = ["create", "get", "list", "watch", "delete"]

const CHECK_S = 20

export function deleted(name: string): Failure {
  return new Failure({ code: "DELETED", message: `${name} was deleted.` })
}

/** The user's own kubectl, so that their contexts and credential plugins apply. */
export class Kubectl {
  /** By name, what each object that is being waited for has last reported. */
  readonly waits = new Map<string, string | undefined>()

  /** `pin` completes `target`, which the ledger then records. */
  constructor(private readonly target: Pick<ProviderOptions, "context" | "namespace">) {}

  /** Fixes the context and the namespace, so that a later `kubectl config use-context` moves nothing. Names both. */
  async pin(): Promise<string> {
    const remedy = "Install kubectl, and choose a context with --context or kubectl config use-context."
    const printed = await requireProgram(this.argv("config", "view", "--minify", "--output=json"), remedy)
    const { contexts, clusters } = JSON.parse(printed) as Config
    const [context, cluster] = [contexts?.[0], clusters?.[0]]
    if (!context || !cluster) throw new UsageError(`kubectl has no current context. ${remedy}`)
    this.target.context = context.name
    this.target.namespace ??= context.context.namespace || "default"
    const server = cluster.cluster.server.replace(/\/\/[^/]*@/, "//")
    return `the namespace ${this.target.namespace} of the cluster ${server}`
  }

  /** Throws a UsageError unless the user may do each of `requests`, such as "create pods". */
  async requireRights(requests: string[]): Promise<void> {
    const isRefused = async (request: string): Promise<boolean> => {
      const argv = this.argv("auth", "can-i", ...request.replace("/", " --subresource=").split(" "))
      const exit = await runProgram(argv, { limitSeconds: CHECK_S })
      if (exit.code === 0 || /^no\b/.test(exit.stdout)) return exit.code !== 0
      const cause = exit.timedOut ? `It did not answer within ${CHECK_S} s.` : outputTail(exit)
      throw new UsageError(`kubectl cannot use the context ${this.target.context}: ${cause}`)
    }
    // The first call runs alone, as a credential plugin may have to sign in.
    const answers = [await isRefused(requests[0] as string), ...(await Promise.all(requests.slice(1).map(isRefused)))]
    const refused = requests.filter((_, index) => answers[index])
    if (refused.length === 0) return
    const where = `in the namespace ${this.target.namespace}`
    throw new UsageError(`RBAC forbids you to ${refused.join(", ")} ${where}. docs/kubernetes.md has the Role needed.`)
  }

  async run(what: string, args: string[], input?: string): Promise<string> {
    return succeed(what, await runProgram(this.argv(...args), { input }))
  }

  /** The marked output leaves out kubectl's own remarks, and the wrapper keeps stdout open, which a long input needs. */
  launcher(pod: string, container: string): Launcher {
    const launch: Launcher = (argv) => this.argv("exec", "--stdin", `--container=${container}`, pod, "--", ...argv)
    return Object.assign(launch, { loginShell: true })
  }

  async create(what: string, ...items: object[]): Promise<void> {
    // The server still validates. The client's validation would first download the API's schema.
    const args = ["create", "--validate=false", "--filename=-"]
    await this.run(what, args, JSON.stringify({ apiVersion: "v1", kind: "List", items }))
  }

  /** Returns the object as the admission rules would store it, and creates nothing. A misspelt field is an error. */
  async admit<T>(item: object): Promise<T> {
    const args = ["create", "--dry-run=server", "--validate=strict", "--output=json", "--filename=-"]
    return JSON.parse(await this.run("create a Pod", args, JSON.stringify(item))) as T
  }

  async get<T>(resource: string, name: string): Promise<T | null> {
    const printed = await this.run(`look for ${name}`, ["get", resource, name, "--ignore-not-found", "--output=json"])
    return printed.trim() ? (JSON.parse(printed) as T) : null
  }

  async list<T>(resource: string, ...flags: string[]): Promise<T[]> {
    const argv = this.argv("get", resource, ...flags, "--output=json")
    const printed = succeed(`list the ${resource}`, await runProgram(argv, { signal: timeoutSignal(CHECK_S) }))
    return (JSON.parse(printed) as { items: T[] }).items
  }

  /** Returns once the objects are gone. A missing object counts as deleted. */
  async delete(resources: Resource[], name: string, ...flags: string[]): Promise<void> {
    await this.run(`delete ${name}`, ["delete", resources.join(), ownName(name), "--ignore-not-found", ...flags])
  }

  /**
   * Returns the first state of an object that `isDone` accepts. Throws if `isDone` does, or the object is deleted
   * meanwhile. It waits for an object that does not exist.
   */
  watch<T>(resource: Resource, name: string, isDone: (object: T) => boolean, signal: AbortSignal): Promise<T> {
    const format = '--output=jsonpath={.type} {.object}{"\\n"}'
    // Given the name as an argument, kubectl drops a change between its first request and its watch.
    const selector = `--field-selector=metadata.name=${name}`
    const argv = this.argv("get", resource, selector, "--watch", "--output-watch-events", format)
    return new Promise((resolve, reject) => {
      const receive = byLines((line) => {
        try {
          if (line.startsWith("DELETED")) throw deleted(name)
          const object = JSON.parse(line.slice(line.indexOf(" "))) as T
          if (isDone(object)) resolve(object)
        } catch (error) {
          reject(error)
        }
      })
      runProgram(argv, { signal, onOutput: (text, stream) => (stream === "stdout" ? receive(text) : undefined) })
        .then((exit) => succeed(`watch ${name}`, exit))
        // The server ends every watch after some time.
        .then(() => this.watch(resource, name, isDone, signal))
        .then(resolve, reject)
    })
  }

  private argv(...args: string[]): string[] {
    const { context, namespace } = this.target
    const flags = Object.entries({ context, namespace }).flatMap(([flag, value]) => (value ? `--${flag}=${value}` : []))
    return ["kubectl", ...flags, ...args]
  }
}
