import { median } from "../../result/statistics"
import type { Sandbox } from "./sandbox"

/** A sandbox's clock minus this machine's, in ms. The true value is within `uncertainty` of `offset`. */
export interface ClockOffset {
  offset: number
  uncertainty: number
}

export interface RoundTrip {
  sentAt: number
  /** By the sandbox's clock. */
  answeredAt: number
  receivedAt: number
}

/** Both clocks are read in whole milliseconds. */
const RESOLUTION_MS = 1

/** Each round trip sets an upper and a lower bound on the offset. The tightest two are used. */
export function offsetFrom(trips: RoundTrip[]): ClockOffset {
  const upper = Math.min(...trips.map((trip) => trip.answeredAt - trip.sentAt))
  const lower = Math.max(...trips.map((trip) => trip.answeredAt - trip.receivedAt))
  // If the bounds cross, a clock was stepped by about that amount.
  return { offset: (upper + lower) / 2, uncertainty: Math.abs(upper - lower) / 2 + RESOLUTION_MS }
}

/** `tripMs` is the median time of a whole call, which one pause of this process does not change. */
export async function measureOffset(
  sandbox: Sandbox,
  signal?: AbortSignal,
  count = 5,
): Promise<ClockOffset & { tripMs: number }> {
  const trips: RoundTrip[] = []
  while (trips.length < count) {
    const sentAt = Date.now()
    trips.push({ sentAt, answeredAt: await sandbox.ask("clock", null, { signal }), receivedAt: Date.now() })
  }
  return { ...offsetFrom(trips), tripMs: median(trips.map(({ sentAt, receivedAt }) => receivedAt - sentAt)) }
}
