/** Seeded simulation of the rounds of `choose`. */
import { Rounds } from "../../lib/sandbox/trials/choose/rounds.ts"
import { standingsOf } from "../../lib/sandbox/trials/choose/standings.ts"

const BUDGET_S = 270

/** A Lehmer generator. */
function randomFrom(seed) {
  let state = seed
  const uniform = () => {
    state = (state * 48271) % 2147483647
    return state / 2147483647
  }
  return {
    uniform,
    normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()),
    exponential: (mean) => -mean * Math.log(uniform()),
  }
}

/**
 * Returns how long some work takes from a given time on. The store is `depth` times slower in a spell. Spells last
 * `lengthS`, exactly if `fixed` and else on average, and start `apartS` after the last on average.
 */
function storeWith(spells, random) {
  if (!spells) return (_, workS) => workS
  const { depth, lengthS, apartS, fixed } = spells
  // The store has been running for a while, so the rounds may begin in a spell.
  let [isSlow, changeS] = [false, -10 * (lengthS + apartS) * (1 + random.uniform())]
  return (beganS, workS) => {
    let [atS, leftS] = [beganS, workS]
    while (true) {
      while (changeS <= atS) {
        isSlow = !isSlow
        changeS += isSlow && fixed ? lengthS : random.exponential(isSlow ? lengthS : apartS)
      }
      const factor = isSlow ? depth : 1
      if (atS + leftS * factor <= changeS) return atS + leftS * factor - beganS
      leftS -= (changeS - atS) / factor
      atS = changeS
    }
  }
}

/** `times` are the candidates' true times, in any unit. A round of them all takes `roundS` outside spells. */
function contest({ times, roundS, noise, autocorrelation = 0, spells }, random) {
  const unitS = roundS / times.reduce((sum, time) => sum + time)
  const stores = times.map((time, at) => ({
    name: `s${at}`,
    workS: time * unitS,
    error: random.normal(),
    run: storeWith(spells, random),
  }))
  const names = stores.map(({ name }) => name)
  const rounds = new Rounds()
  const standings = (final) => standingsOf(names, rounds, { margin: 0.1, candidates: names.length, final })
  let [atS, askedS, entrants] = [0, 0, stores]
  while (atS < BUDGET_S) {
    const round = new Map()
    const start = Math.floor(random.uniform() * entrants.length)
    for (let at = 0; at < entrants.length; at++) {
      const store = entrants[(start + at) % entrants.length]
      store.error = autocorrelation * store.error + Math.sqrt(1 - autocorrelation ** 2) * random.normal()
      const time = store.run(atS, store.workS * Math.exp(noise * store.error))
      atS += time
      round.set(store.name, { time, timedS: time, wallS: time, atS })
    }
    rounds.add(round)
    // Scheduled looks are seconds apart, so asking less often after the first rounds misses none.
    if (rounds.length > 10 && atS < askedS + 0.5) continue
    askedS = atS
    const { verdict, unbeaten } = standings(false)
    if (verdict !== "undecided") break
    entrants = stores.filter(({ name }) => unbeaten.includes(name))
  }
  return { ...standings(true), rounds: rounds.length, seconds: atS }
}

/** Plays `count` contests, and returns the final standings, rounds and seconds of each. Candidates are s0, s1 and so on. */
export function simulate(conditions, count) {
  const random = randomFrom(20_240_229)
  return Array.from({ length: count }, () => contest(conditions, random))
}

export const share = (contests, test) => contests.filter(test).length / contests.length
