/** Why no trace can be taken, and the way round. */
import { readKernelFile } from "../../process/kernel-file"
import { errnoName } from "../../result/errno"
import { Failure } from "../../result/failure"
import type { TraceParameters, TracerReport } from "../engine/tracer"

const WITHOUT_TRACE = "archil-bench choose can still compare settings, as variants of a store file."

function noTracer(why: string): Failure {
  return new Failure({ code: "NO_TRACER", message: `explain cannot trace a command here: ${why} ${WITHOUT_TRACE}` })
}

export function needsLinux(): Failure {
  return noTracer(
    `it needs Linux's ptrace, and this is ${process.platform === "darwin" ? "macOS" : process.platform}. Run it in a Linux sandbox, as in: archil-bench explain DIR@docker --exec COMMAND.`,
  )
}

export function needsAddon(reason: string): Failure {
  return noTracer(`the tracer is in the native engine, and ${reason}.`)
}

function whyNoPtrace(code: string): string {
  const status = readKernelFile("/proc/self/status")
  const scope = Number(readKernelFile("/proc/sys/kernel/yama/ptrace_scope"))
  if (scope === 3) return "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot."
  if (scope === 2 && process.getuid?.() !== 0) {
    return "kernel.yama.ptrace_scope is 2, which allows ptrace only to root. Run as root, or set it to 1."
  }
  if (/^TracerPid:\s*[1-9]/m.test(status)) return "a debugger or strace traces this process already. Run without it."
  const cause = /^Seccomp:\s*2/m.test(status) ? "The sandbox's seccomp profile" : "The sandbox or a security module"
  return `ptrace gave ${code}. ${cause} forbids it. Allow it with --cap-add SYS_PTRACE in Docker or podman, or with that capability in a Pod's securityContext.`
}

export function refusalFailure(
  { step, errno }: NonNullable<TracerReport["refusal"]>,
  { arguments: [program], folder }: TraceParameters,
): Failure {
  const code = errnoName(errno)
  if (step === "ptrace") return noTracer(whyNoPtrace(code))
  if (step === "chdir") return new Failure({ code, message: `The command could not start in ${folder}: ${code}.` })
  if (step !== "exec") return noTracer(`${step} gave ${code}.`)
  const why = { ENOENT: "there is no such program", EACCES: "it is not an executable file" }[code] ?? code
  const hint = /\s/.test(program as string) ? " Give each word as an argument of its own, or use sh -c." : ""
  const name = (program as string).split(/\s/)[0]
  return new Failure({ code: "EXEC_FAILED", message: `The command ${name} could not start: ${why}.${hint}` })
}
