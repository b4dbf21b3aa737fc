import { expect, test } from "vitest"
import { firstUnanswered, whyRuledOut, worstOf } from "../../../lib/result/findings/finding.ts"
import { findingsOf } from "../../../lib/result/findings/saved.ts"
import { verdict } from "../../support/results.mjs"

const errorOf = (code) => code && { code, message: "It failed." }

/** Why the store is ruled out, and why it is unchecked. */
function judged(store) {
  const findings = findingsOf(store)
  return [whyRuledOut(findings), firstUnanswered(findings)?.reason]
}

test("a fail outranks an unknown, which outranks a pass, and then the severity decides", () => {
  const rising = ["pass", "unknown", "fail"].flatMap((verdict) =>
    ["minor", "major", "fatal"].map((severity) => ({ verdict, severity })),
  )
  for (const [at, worse] of rising.entries()) {
    for (const better of rising.slice(0, at)) {
      expect([worstOf([better, worse]), worstOf([worse, better])]).toEqual([worse, worse])
    }
  }
})

test.each([
  [["never", "corrupt"], undefined, "serves corrupt data to a second sandbox", undefined],
  [["immediate", "never"], undefined, "did not show a change to a second sandbox within 30 s", undefined],
  [[], "EIO", undefined, "could not be checked for consistency (it failed)"],
  [[], "BUDGET", undefined, "was not checked for consistency within the budget"],
  [["immediate"], "BUDGET", undefined, undefined],
  [["stale", "unsupported"], undefined, undefined, undefined],
])("the changes %j, with the error %s", (verdicts, code, ...reasons) => {
  const changes = Object.fromEntries(verdicts.map((verdict) => [verdict, { verdict, detail: "not seen within 30 s" }]))
  expect(judged({ consistency: { changes, checks: {}, error: errorOf(code) } })).toEqual(reasons)
})

test.each([
  ["random_ops", "fails random operations on one file"],
  ["flock", undefined],
])("a broken %s", (id, reason) => {
  const checks = { [id]: { verdict: "broken", detail: "" } }
  expect(judged({ consistency: { changes: {}, checks } })).toEqual([reason, undefined])
})

test.each([
  ["lost", {}, "loses fsynced data", undefined],
  ["kept", { directory_fsync: { works: false, error: errorOf("EINVAL") } }, undefined, undefined],
  ["inconclusive", {}, undefined, undefined],
  ["inconclusive", { error: errorOf("BUDGET") }, undefined, "was not checked for durability within the budget"],
  ["inconclusive", { error: errorOf("EIO") }, undefined, "could not be checked for durability (it failed)"],
  [
    "inconclusive",
    { error: errorOf("COMMAND_FAILED"), remounted: false },
    "cannot be mounted again after a crash (it failed)",
    undefined,
  ],
])("durability that is %s, with %j", (name, rest, ...reasons) => {
  expect(judged({ durability: { ...verdict(name, 0), ...rest } })).toEqual(reasons)
})

test("a probe rules no store out, and leaves none unchecked", () => {
  const store = { capabilities: { rename: { works: false } }, probe_error: errorOf("EIO") }
  expect(findingsOf(store).map(({ verdict }) => verdict)).toEqual(["fail", "unknown"])
  expect(judged(store)).toEqual([undefined, undefined])
})
