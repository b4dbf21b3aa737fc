import fc from "fast-check"
import { expect, test } from "vitest"
import { offsetFrom } from "../../../lib/sandbox/core/clock-offset.ts"

const seeded = { seed: 5, numRuns: 200 }

test("the true clock offset is always within the stated uncertainty, however uneven the trips are", () => {
  const delay = fc.integer({ min: 0, max: 500 })
  fc.assert(
    fc.property(
      fc.integer({ min: -1e8, max: 1e8 }),
      fc.array(fc.tuple(delay, delay, delay), { minLength: 1 }),
      (truth, legs) => {
        const trips = legs.map(([out, work, back], index) => {
          const sentAt = index * 2000
          return {
            sentAt,
            answeredAt: sentAt + out + work + truth,
            receivedAt: sentAt + out + work + back,
          }
        })
        const { offset, uncertainty } = offsetFrom(trips)
        expect(Math.abs(offset - truth)).toBeLessThanOrEqual(uncertainty)
      },
    ),
    seeded,
  )
})
