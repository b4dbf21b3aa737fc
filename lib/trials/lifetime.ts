import type { Provider } from "../sandbox/provider"

const UNBILLED_S = 7 * 24 * 3600
const LEAST_BILLED_S = 45 * 60

/** A sandbox's own time limit. At a vendor it must outlast the work, and need not be much longer. */
export function lifetimeS({ billed }: Provider, longestWorkS = 0): number {
  return billed ? Math.ceil(Math.max(LEAST_BILLED_S, longestWorkS)) : UNBILLED_S
}
