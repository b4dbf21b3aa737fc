import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { median } from "../../../../lib/result/statistics.ts"
import { Rounds } from "../../../../lib/sandbox/trials/choose/rounds.ts"
import { secondsNeeded, standingsOf } from "../../../../lib/sandbox/trials/choose/standings.ts"
import { forAll } from "../../../support/property.mjs"

const rules = (more) => ({ margin: 0.1, candidates: 2, final: false, ...more })
const stopped = (timedS) => ({ time: null, timedS })
const repeated = (count, ...cycle) => Array.from({ length: count }, (_, at) => cycle[at % cycle.length])

/** Each round gives the seconds of each candidate's turn. The turns follow one another without a pause. */
function played(list, rounds = new Rounds()) {
  let atS = rounds.seconds
  for (const times of list) {
    const turns = Object.entries(times).map(([name, given]) => {
      const turn = typeof given === "number" ? { time: given, timedS: given } : given
      atS += turn.timedS
      return [name, { ...turn, wallS: turn.timedS, atS }]
    })
    rounds.add(new Map(turns))
  }
  return rounds
}

const ofTwo = (list, more) => standingsOf(["b", "a"], played(list), rules(more))
const ofThree = (list) => standingsOf(["a", "b", "c"], played(list), rules({ candidates: 3 }))
const states = ({ rivals }) => rivals.map(({ name, state }) => `${name} ${state}`)

describe("a verdict", () => {
  it("never comes from one or two rounds", () => {
    const time = fc.constantFrom(0.001, 1, 50, 5000, stopped(5000))
    forAll([fc.array(fc.record({ a: time, b: time }), { maxLength: 2 }), fc.boolean()], (list, final) => {
      expect(ofTwo(list, { final }).verdict).toBe("undecided")
    })
  })

  it.each([
    ["a large gap in 3 long rounds", 3, { a: 2, b: 9 }, "winner"],
    ["a large gap in 3 short rounds", 3, { a: 0.005, b: 5 }, "undecided"],
    ["a large gap for 29 s", 290, { a: 0.01, b: 0.09 }, "undecided"],
    ["a large gap for 31 s", 310, { a: 0.01, b: 0.09 }, "winner"],
    ["a small gap for 44 s", 44, { a: 0.4, b: 0.6 }, "undecided"],
    ["a small gap for 46 s", 46, { a: 0.4, b: 0.6 }, "winner"],
    ["no gap for 9 s", 9, { a: 0.5, b: 0.5 }, "undecided"],
    ["no gap for 10 s", 10, { a: 0.5, b: 0.5 }, "tie"],
  ])("after %s", (_, count, times, verdict) => {
    for (const final of [false, true]) expect(ofTwo(repeated(count, times), { final }).verdict).toBe(verdict)
  })

  it("is not brought forward by one long stall after a short spell", () => {
    const list = [...repeated(20, { a: 0.005, b: 0.05 }), { a: 0.005, b: 60 }]
    expect(ofTwo(list, { final: true }).verdict).toBe("undecided")
  })

  it("is a tie for a large gap within a larger margin", () => {
    expect(ofTwo(repeated(3, { a: 4, b: 16 }), { margin: 9 }).verdict).toBe("tie")
  })

  it("uses the rounds since the last look only when no more follow", () => {
    const list = [...repeated(2, { a: 0.99, b: 0.01 }), ...repeated(64, { a: 0.4, b: 0.6 })]
    expect([false, true].map((final) => ofTwo(list, { final }).verdict)).toEqual(["undecided", "winner"])
  })
})

describe("a beaten candidate", () => {
  const early = repeated(3, { a: 1, b: 1.3, c: 9 }, { a: 1.3, b: 1, c: 9 })

  it("stays beaten while the others tie", () => {
    expect(ofThree(early)).toMatchObject({ verdict: "undecided", unbeaten: ["a", "b"] })
    const standings = ofThree([...early, ...repeated(200, { a: 1, b: 1.01 })])
    expect([standings.verdict, states(standings)]).toEqual(["tie", ["b tied", "c beaten"]])
  })

  it("is compared with all the leader's turns, and its interval also holds the ratio of the shared rounds", () => {
    const { rivals } = ofThree([...repeated(3, { a: 1, b: 1, c: 9 }), ...repeated(9, { a: 2, b: 2.1 })])
    expect(rivals[1]).toMatchObject({ name: "c", state: "beaten", rounds: 3, ratio: 4.5 })
    expect(rivals[1].interval).toEqual([expect.closeTo(4.5), expect.closeTo(9)])
  })

  it("returns if the others slow down to its level", () => {
    expect(ofThree([...early, ...repeated(4, { a: 10, b: 10 })]).unbeaten).toContain("c")
  })

  it("returns if the one that beat it is ruled out", () => {
    const rounds = played(repeated(3, { a: 1, b: 8, c: 8.01 }))
    expect(standingsOf(["b", "c"], rounds, rules())).toMatchObject({ verdict: "tie", unbeaten: ["b", "c"] })
    expect(standingsOf([], rounds, rules())).toMatchObject({ verdict: "none", leader: null })
  })
})

describe("a stopped turn", () => {
  it("gives a lower bound, which can prove a loss", () => {
    const { verdict, rivals } = ofTwo(repeated(3, { a: 1.9, b: stopped(10.1) }))
    expect([verdict, rivals[0]]).toMatchObject(["winner", { at_least: true, interval: null, range: null }])
    expect(rivals[0].ratio).toBeCloseTo(5)
  })

  it.each([1, 2.2])("supports neither a win nor a tie: stopped at %d s beside 2 s", (timedS) => {
    const { verdict, leader, rivals } = ofTwo(repeated(60, { a: 2, b: stopped(timedS) }), { final: true })
    expect([verdict, leader, rivals[0].ratio]).toEqual(["undecided", "a", null])
  })

  it("keeps a candidate from winning on its finished turns alone", () => {
    const list = repeated(60, { a: 0.5, b: 1 }, { a: 0.5, b: 1 }, { a: stopped(0.2), b: 1 })
    expect(ofTwo(list, { final: true }).verdict).toBe("undecided")
  })

  it("does not prevent a verdict if it is one among many", () => {
    const withStop = (b) => [{ a: stopped(1), b }, ...repeated(250, { a: 0.1, b })]
    expect([0.1, 0.15].map((b) => ofTwo(withStop(b)).verdict)).toEqual(["tie", "winner"])
  })
})

describe("for any rounds", () => {
  const time = fc.integer({ min: 1, max: 900 }).map((hundredths) => hundredths / 100)
  const lists = fc.array(fc.record({ a: time, b: time, c: time }), { minLength: 1, maxLength: 40, size: "max" })

  it("a ratio is that of the medians, and lies in its interval", () => {
    forAll([lists, fc.boolean()], (list, final) => {
      const { leader, rivals } = standingsOf(["a", "b", "c"], played(list), rules({ candidates: 3, final }))
      const medianOf = (name) => median(list.map((times) => times[name]))
      for (const { name, ratio, interval } of rivals) {
        expect(ratio).toBe(medianOf(name) / medianOf(leader))
        if (interval) expect([interval[0] <= ratio, ratio <= interval[1]]).toEqual([true, true])
      }
    })
  })

  it("the standings do not depend on how often they were asked for", () => {
    forAll([lists], (list) => {
      const rounds = new Rounds()
      const each = list.map((times) => standingsOf(["a", "b", "c"], played([times], rounds), rules({ candidates: 3 })))
      expect(each.at(-1)).toEqual(ofThree(list))
    })
  })
})

it("the standings after every round read each turn a bounded number of times", () => {
  let reads = 0
  class Counted extends Map {
    get(name) {
      reads += 1
      return super.get(name)
    }
  }
  const rounds = new Rounds()
  const turn = (time, atS) => ({ time, timedS: time, wallS: time, atS })
  for (let at = 1; at <= 10_000; at++) {
    rounds.add(new Counted(Object.entries({ a: turn(1, at / 40), b: turn(1 + (at % 7), at / 40) })))
    standingsOf(["a", "b"], rounds, rules())
  }
  expect(reads).toBeLessThan(20 * 10_000)
})

describe("the seconds needed", () => {
  const needed = (list) => {
    const rounds = played(list)
    return secondsNeeded(standingsOf(["a", "b"], rounds, rules()), rounds, rules())
  }
  const noisy = (gap, noise) => [1 / noise, 1, noise, 1].map((factor) => ({ a: 2, b: 2 * gap * factor }))

  it("grow as the gap shrinks", () => {
    expect(needed(noisy(2, 1.1))).toBeCloseTo(48, 0)
    expect(needed(noisy(1.2, 1.1))).toBeGreaterThan(60)
  })

  it("are known from one round only for a large gap", () => {
    expect([needed([{ a: 2, b: 18 }]), needed([{ a: 100, b: 200 }]), needed([])]).toEqual([60, null, null])
  })

  it("are unknown if the noise is too high", () => {
    expect(needed(noisy(1.05, 2))).toBeNull()
  })
})
