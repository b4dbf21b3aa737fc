import { expect, test } from "vitest"
import { warnings } from "../../../lib/result/warnings.ts"
import { StoreRecorder } from "../../../lib/sandbox/trials/store-recorder.ts"
import { directory } from "../../support/results.mjs"

test("what a turn left on a store is no warning of the trial, which removes the store", () => {
  const recorder = new StoreRecorder({ name: "store" }, [], () => undefined)
  const other = { code: "memory-backed", message: "It is in memory." }
  recorder.copyFacts(directory({}, { warnings: [warnings.leftovers(["/vol/scratch"]), other] }), {})
  expect(recorder.snapshot().warnings).toEqual([other])
})
