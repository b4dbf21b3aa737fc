/** A supervised child that runs under the tracer marks the work that counts. A mark is the lookup of an impossible path. */
import { existsSync } from "node:fs"
import { join, relative } from "node:path"
import type { Session } from "../workloads/sampling/session"

export const MARKER = "/dev/null/archil-bench-trace/"

/** Forgets what has been counted, and counts from now on. The work runs in `folder`, which is under the session's `dir`. */
export function startTrace({ settings, target, dir }: Session, folder: string): void {
  if (settings.traced) existsSync(`${MARKER}start${join(target.real_path, relative(dir, folder))}`)
}

export function setTracing(on: boolean): void {
  existsSync(MARKER + (on ? "resume" : "pause"))
}
