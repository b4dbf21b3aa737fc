/** What the tracer could not see. */
import type { Explanation } from "../../result/trial-schemas/explanation"
import { formatNumber } from "../../result/units"
import { findById, shortList } from "../text"
import { timeText } from "./words"

/** Page faults are named from this share of the wall time. */
const NOTABLE_SHARE = 0.02

/** Each takes the names of the programs. */
const UNSEEN: Record<string, (programs: string) => string> = {
  asynchronous: (programs) => `Not seen: what ${programs} did through io_uring or AIO, which makes no file call.`,
  unreadable: (programs) => `Not seen: the calls of ${programs}, which forbids a tracer to read its memory.`,
  "32-bit": (programs) => `Not seen: the calls of the 32-bit program ${programs}.`,
  mapped: (programs) => `Not seen: the time that ${programs} took to read mapped files, which makes no file call.`,
  "pipe-copy": (programs) =>
    `Not counted: the time of the calls in which ${programs} moved data between a file and a pipe or socket. They may have waited for either.`,
  background: (programs) => `Not seen: what ${programs} did after the command had ended.`,
  commit: () => "The commit command is in the wall time, but only its file calls count as waiting for the store.",
  "held-lock": (programs) =>
    `${programs} waited for locks. Another process may have held them, so that is not blamed on the store.`,
  setuid: (programs) => `${programs} could not gain its owner's rights under the tracer, and may have done other work.`,
  ptrace: (programs) => `${programs} could not use ptrace under the tracer, and may have done other work.`,
  "cpu-wait": () =>
    "This kernel does not tell how long a thread waited for a CPU, so on a busy machine that counts too.",
}

export function unseenLines(explanation: Explanation, isGvisor: boolean): string[] {
  const { unseen, page_faults_s = 0, wall_s, tracer } = explanation
  const where = isGvisor ? "Under gVisor a seccomp filter cannot be used" : "A seccomp filter could not be used here"
  return [
    ...(page_faults_s >= NOTABLE_SHARE * wall_s
      ? [`Not in the table: about ${timeText(page_faults_s)} of page faults, in which mapped files are read.`]
      : []),
    ...unseen.map(({ code, programs }) => findById(UNSEEN, code)?.(shortList(programs)) ?? `Not seen: ${code}.`),
    ...(tracer.method === "ptrace"
      ? [
          `${where}, so the command was stopped at every system call with plain ptrace. That added about ${formatNumber(tracer.stop_us / 1000)} ms to each, which is in the wall time.`,
        ]
      : []),
  ]
}
