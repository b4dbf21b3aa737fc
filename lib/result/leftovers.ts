/** What to tell the user about the resources that a trial could not remove. */
import type { Leftover } from "./sandbox-schema"

/** True for a mount that the run did not make, and for a resource that stays only because of one. */
export function awaitsUnmount({ error }: Leftover): boolean {
  return error.code === "FOREIGN_MOUNT"
}

/** One sentence for all the leftovers that wait for an unmount, or "" if there are none. */
export function unmountAdvice(leftovers: Leftover[]): string {
  const mounts = [...new Set(leftovers.filter(awaitsUnmount).flatMap(({ error }) => error.mounts ?? []))]
  if (mounts.length === 0) return ""
  return `Mounts that archil-bench did not make were left alone, with what holds them. Unmount ${mounts.join(", ")}, and then run archil-bench teardown.`
}
