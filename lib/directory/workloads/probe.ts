import { join } from "node:path"
import type { Capability } from "../../result/directory-schema"
import { Failure, hasCode } from "../../result/failure"
import { CHECKS, type Check, CheckContext, type CheckId } from "./probe/checks"
import { checkText } from "./sampling/read-back"
import type { Session, Workload } from "./sampling/session"

/** These errors mean that the store or a limit of the machine is used up, or the store is gone, not that it lacks an operation. */
const FATAL = ["ENOSPC", "EDQUOT", "EMFILE", "ENOTCONN", "ECONNABORTED", "ESTALE"]

/** These errors say that a call is not offered. Any other may be from a short outage, and counts only if it comes again. */
const REFUSALS = ["ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EPERM", "EINVAL", "DIRECT_REFUSED"]

class Prober {
  private controls = 0

  constructor(
    private readonly session: Session,
    private readonly folder: string,
    private readonly fatal: string[],
  ) {}

  /**
   * Throws unless a plain file can be written and read back. In an outage, every check would blame its own operation.
   * The first such file also keeps the folder alive on an object store.
   */
  async control(): Promise<void> {
    const path = join(this.folder, `control-${this.controls++}`)
    await this.session.files.writeNew(path, "control")
    await checkText(this.session, path, "control")
  }

  async capability(check: Check, name: string): Promise<Capability> {
    const found = await this.attempt(check, name)
    if (found === true) return { works: true }
    const { impact } = check
    if (found === false) return { works: false, detail: "the call succeeded without its effect", impact }
    if (!(found instanceof Failure)) return found.works === false ? { ...found, impact } : found
    if (!hasCode(found, ...REFUSALS) && works(await this.attempt(check, `again-${name}`))) throw found
    const { code, syscall } = found.detail
    return {
      works: false,
      detail: code === "DIRECT_REFUSED" || !syscall ? found.message : `${syscall} gave ${code}`,
      impact,
    }
  }

  /** Returns a refused call as a value. */
  private async attempt(check: Check, name: string): Promise<Outcome> {
    const { session, folder, fatal } = this
    const found = await check.run(new CheckContext(session, folder, name)).catch((error: unknown) => {
      session.signal.throwIfAborted()
      if (!(error instanceof Failure) || hasCode(error, ...FATAL, ...fatal)) throw error
      return error
    })
    if (!works(found)) await this.control()
    return found
  }
}

type Outcome = boolean | Capability | Failure

function works(found: Outcome): boolean {
  return typeof found === "boolean" ? found : !(found instanceof Failure) && found.works !== false
}

interface ProbeOptions {
  onEach?(found: Record<string, Capability>): void
  fatal?: string[]
  /** Also runs each check's `further`. */
  inFull?: boolean
}

export async function tryOperations(
  session: Session,
  ids: CheckId[],
  { onEach, fatal = [], inFull = false }: ProbeOptions = {},
): Promise<Record<string, Capability>> {
  const prober = new Prober(session, await session.work.scratch("probe"), fatal)
  await prober.control()
  const found: Record<string, Capability> = {}
  for (const id of ids) {
    session.signal.throwIfAborted()
    session.report.phase({ phase: `trying ${id}` })
    const check: Check = CHECKS[id]
    const basic = await prober.capability(check, id)
    found[id] = inFull && basic.works && check.further ? await prober.capability(check.further, `further-${id}`) : basic
    onEach?.(found)
  }
  return found
}

export const workload: Workload = async (session) => {
  await tryOperations(session, Object.keys(CHECKS) as CheckId[], {
    onEach: (capabilities) => session.report.facts({ capabilities }),
    inFull: true,
  })
}
