import type { Fault } from "../engine"
import { errnoName } from "../errno"

/** Carries a Fault from where it happens in a worker to where that worker began. */
export class FaultError extends Error {
  constructor(readonly fault: Fault) {
    super(`${fault.code} in ${fault.syscall}`)
  }
}

/** An error without an errno is not the store's doing, so it gets the code `ENGINE_FAILED`. */
export function faultOf(error: unknown, syscall: string, path: string): Fault {
  if (error instanceof FaultError) return error.fault
  const errno = (error as NodeJS.ErrnoException | null)?.errno
  if (typeof errno === "number") return { code: errnoName(Math.abs(errno)), syscall, path, detail: "" }
  return { code: "ENGINE_FAILED", syscall, path, detail: error instanceof Error ? error.message : String(error) }
}
