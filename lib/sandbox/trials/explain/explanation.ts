/** From the tracer's sums to the figures of a result. */
import { groupBy, sortBy, sumBy } from "es-toolkit"
import type { Cell } from "../../../directory/engine/tracer"
import type { Trace } from "../../../directory/trace/protocol"
import { type Explanation, OTHERS } from "../../../result/trial-schemas/explanation"

/** The store is a reason from this share of the wall time. */
const REASON_SHARE = 0.2

const MOST_ENTRIES = 30

/** Each of these could hide time that went to the store. */
const BLIND_SPOTS = ["asynchronous", "unreadable", "32-bit", "mapped", "commit", "pipe-copy"]

export function secondsOf(cells: Cell[], key: "shareNs" | "waitingNs" | "latencyNs" = "shareNs"): number {
  return sumBy(cells, (cell) => cell[key]) / 1e9
}

/** A name comes from the user's files, and may be `__proto__`. */
export function groupsOf(cells: Cell[], key: "call" | "folder" | "program"): Cell[][] {
  return Object.values(groupBy(cells, (cell): string => `=${cell[key]}`))
}

type Share = Omit<Explanation["by_call"][number], "call">

function shareOf(cells: Cell[]): Share {
  const count = sumBy(cells, (cell) => cell.count)
  const mean = count > 0 && { mean_ms: (1000 * secondsOf(cells, "latencyNs")) / count }
  return { count, seconds: secondsOf(cells), ...mean }
}

/** Largest first, and then the rest as one entry. */
function breakDown<Key extends "call" | "folder" | "program">(
  cells: Cell[],
  key: Key,
): (Record<Key, string> & Share)[] {
  const groups = sortBy(groupsOf(cells, key), [(group) => -secondsOf(group)])
  const named = groups.filter(([cell]) => cell?.[key]).slice(0, MOST_ENTRIES)
  const rest = groups.filter((group) => !named.includes(group)).flat()
  const entry = (name: string | undefined, group: Cell[]): Record<Key, string> & Share =>
    ({ [key]: name, ...shareOf(group) }) as Record<Key, string> & Share
  const entries = [...named.map((group) => entry(group[0]?.[key], group)), ...(rest[0] ? [entry(OTHERS, rest)] : [])]
  return sortBy(entries, [({ seconds }) => -seconds])
}

export interface Run {
  subject: Explanation["subject"]
  cpuS?: number
  stopped?: boolean
  /** Whether a commit command ran in the traced time. */
  hasCommit?: boolean
}

function unseenOf({ unseen, samplesFaults, hasScheduling }: Trace, { hasCommit }: Run): Explanation["unseen"] {
  const all = { ...unseen, ...(hasCommit && { commit: [] }), ...(!hasScheduling && { "cpu-wait": [] }) }
  return Object.entries(all).flatMap(([code, programs]) =>
    code === "mapped" && samplesFaults ? [] : { code, programs },
  )
}

export function explanationOf(trace: Trace, run: Run): Explanation {
  const { cells, mounts, wallNs } = trace.totals
  const { subject, cpuS, stopped } = run
  const [wall_s, waiting_s, faultS] = [wallNs / 1e9, secondsOf(cells, "waitingNs"), trace.faultNs / 1e9]
  const unseen = unseenOf(trace, run)
  const elsewhere = mounts.map(({ point, count, waitingNs }) => ({
    mount_point: point,
    fs_type: trace.types[point] ?? "unknown",
    count,
    seconds: waitingNs / 1e9,
  }))
  const unexplainedS = wall_s - (cpuS ?? 0) - sumBy(elsewhere, ({ seconds }) => seconds)
  const mayHide = unseen.some(({ code }) => BLIND_SPOTS.includes(code)) && unexplainedS >= REASON_SHARE * wall_s
  return {
    subject,
    verdict: waiting_s + faultS >= REASON_SHARE * wall_s ? "store" : mayHide ? "unknown" : "not-store",
    ...(stopped && { stopped }),
    wall_s,
    store_s: secondsOf(cells),
    waiting_s,
    ...(trace.samplesFaults && { page_faults_s: faultS }),
    ...(cpuS !== undefined && { cpu_s: cpuS }),
    calls: sumBy(cells, ({ count }) => count),
    by_call: breakDown(cells, "call"),
    by_folder: breakDown(cells, "folder"),
    by_program: breakDown(cells, "program"),
    elsewhere: sortBy(elsewhere, [({ seconds }) => -seconds]).slice(0, MOST_ENTRIES),
    unseen,
    tracer: { method: trace.usesFilter ? "seccomp" : "ptrace", stop_us: trace.stopNs / 1000, stops: trace.stops },
    remedies: [],
  }
}
