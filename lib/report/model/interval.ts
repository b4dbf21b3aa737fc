import type { Ranked } from "../../result/statistics"

/**
 * The narrowest pair of order statistics that holds the true median at least 95% of the time, whatever the
 * distribution. Five samples have none.
 */
export function medianInterval(values: Ranked): [number, number] | null {
  const n = values.length
  // In logarithms, as 2 ** -n is 0 from about a thousand samples on.
  let logChance = -n * Math.LN2
  let tail = Math.exp(logChance)
  let outside = 0
  while (tail <= 0.025) {
    outside += 1
    logChance += Math.log((n - outside + 1) / outside)
    tail += Math.exp(logChance)
  }
  if (outside === 0) return null
  const ends: [number, number] = [values.at(outside - 1) as number, values.at(n - outside) as number]
  return ends.every(Number.isFinite) ? ends : null
}
