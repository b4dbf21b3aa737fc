import { expect, onTestFinished, test, vi } from "vitest"
import { creationLimit } from "../../../lib/sandbox/providers/vendor.ts"

const waits = vi.hoisted(() => [])
vi.mock("node:timers/promises", () => ({ setTimeout: async (ms) => void waits.push(ms) }))

test("no more sandboxes start in a window than the vendor allows, and none waits without need", async () => {
  let nowMs = 0
  vi.spyOn(performance, "now").mockImplementation(() => nowMs)
  onTestFinished(() => vi.restoreAllMocks())
  const beforeCreate = creationLimit(2, 10)
  for (nowMs of [0, 1000, 2000, 2000, 2000, 60_000]) await beforeCreate()
  expect(waits.map(Math.round)).toEqual([0, 0, 9000, 10_000, 20_000, 0])
})
