import fc from "fast-check"
import { expect, test } from "vitest"
import { answerLines } from "../../lib/report/answer/index.ts"
import { spansOf } from "../../lib/report/document.ts"
import { gridOf } from "../../lib/report/overview.ts"
import { compare } from "../../lib/report.ts"
import { around, chosen, inputs, rival, sandboxes, store } from "../support/results.mjs"

const numberIn = (text) => Number(/\d[\d,.]*/.exec(text)[0].replaceAll(",", ""))

/** Each figure is rounded to three digits, and the ratio to its last digit. */
function expectAgreement(text, slower, faster) {
  const shown = numberIn(text)
  const step = shown <= 1.09 ? 0.01 : 10 ** (Math.floor(Math.log10(shown)) - 1)
  expect(Math.abs(shown - slower / faster), `${text} for ${slower} and ${faster}`).toBeLessThan(
    step / 2 + shown * 0.011,
  )
}

const level = fc.integer({ min: -200, max: 300 }).map((power) => 10 ** (power / 100))
const levels = fc.record({ agent_task: level, create: level, write: level })

test("every ratio agrees with the figures beside it, whatever ratio the decision saved", () => {
  const kinds = fc.constantFrom("winner", "undecided", "run")
  const property = fc.property(
    levels,
    levels,
    level,
    kinds,
    fc.constantFrom("agent_task", "create", "write"),
    (x, y, savedRatio, kind, by) => {
      const isAhead = x[by] < y[by] === (by !== "write")
      const stores = (isAhead ? [x, y] : [y, x]).map((one, at) =>
        store("ab"[at], Object.fromEntries(Object.entries(one).map(([id, value]) => [id, around(value, 7)]))),
      )
      const rivals = [
        rival("b", kind === "winner" ? "beaten" : "open", savedRatio, { interval: [savedRatio, savedRatio] }),
      ]
      const comparison = compare(
        inputs(kind === "run" ? sandboxes(stores) : chosen(stores, { by, verdict: kind, rivals })),
      )
      const pairs = new Map()
      for (const [label, ...cells] of gridOf(comparison).rows) {
        const row = comparison.rows.find((one) => one.label === label)
        if (!row) continue
        const [[first], [second, ratio]] = cells.map((cell) => spansOf(cell).map(({ text }) => text))
        const [a, b] = [first, second].map(numberIn)
        const pair = [Math.max(a, b), Math.min(a, b)]
        pairs.set(row.id, pair)
        expectAgreement(ratio.includes("×") ? ratio : "1", ...pair)
        if (a !== b && ratio.includes("×"))
          expect(ratio).toMatch(b > a === (row.better === "lower") ? "slower" : "faster")
      }
      expect(pairs.size).toBe(3)

      const [opening, ...rest] = answerLines(comparison)
      const gap = /[\d,.]+ × faster/.exec(opening)?.[0]
      if (gap || kind !== "run") expectAgreement(gap ?? "1", ...pairs.get(kind === "run" ? "agent_task" : by))
      const [, behind, label] = /is (\S+) × slower than b at (.*?)(, and|\.$)/.exec(rest.join("\n")) ?? []
      if (behind) expectAgreement(behind, ...pairs.get(comparison.rows.find((one) => one.label === label).id))
      for (const { ratio, interval } of comparison.decision?.rivals ?? []) {
        expect(interval[0] <= ratio && ratio <= interval[1]).toBe(true)
      }
    },
  )
  fc.assert(property, { seed: 1, numRuns: 150 })
})
