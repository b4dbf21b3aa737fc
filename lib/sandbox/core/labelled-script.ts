import { killDescendants } from "../../process/descendants"
import { readKernelFile } from "../../process/kernel-file"
import { runProgram } from "../../process/spawn"
import type { Exit } from "./shell"

/** Runs a script on the user's machine under a unique label, by which a later process can find it. */
export function runLabelled(label: string, script: string, signal: AbortSignal): Promise<Exit> {
  return runProgram(["sh", "-s", label], { signal, input: `{ ${script}\n} </dev/null\n` })
}

/** Kills the scripts with these labels that are still running, with their descendants. Only Linux shows the labels. */
export function stopLabelled(labels: string[]): void {
  const wanted = new Set(labels.map((label) => `sh\0-s\0${label}\0`))
  // The name comes first, as reading the arguments of a process that is stuck in a mount can block.
  killDescendants(({ name, pid }) => name === "sh" && wanted.has(readKernelFile(`/proc/${pid}/cmdline`)))
}
