import { expect, it } from "vitest"
import { asClause } from "../../lib/result/failure.ts"

it("shortens a long message between words, and keeps its start and its end", () => {
  const clause = asClause(`The command failed: ${"something ".repeat(40)}no route.`)
  expect(clause).toMatch(/^the command failed: (something )+… (something )+no route$/)
  expect(clause.length).toBeLessThan(165)
})
