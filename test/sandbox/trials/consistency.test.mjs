import { expect, test } from "vitest"
import { quoteState } from "../../../lib/sandbox/agent/peer/changes.ts"
import { judgeLooks, worstOf } from "../../../lib/sandbox/trials/consistency/changes.ts"
import { broken, holds, unsupported } from "../../../lib/sandbox/trials/consistency/check.ts"
import { judgeAppends } from "../../../lib/sandbox/trials/consistency/file-checks.ts"
import { judgeModes } from "../../../lib/sandbox/trials/consistency/sqlite-check.ts"

test.each([
  [null, "ENOENT"],
  ["", '""'],
  ["new\nnew\nold\n\0\0", '2 × "new\\n" + 1 × "old\\n" + 2 × "\\u0000"'],
  ["new\nne", '1 × "new\\n" + "ne"'],
])("the contents %j are quoted as %s", (state, text) => {
  expect(quoteState(state)).toBe(text)
})

test("repeats give the worst verdict and the longest lag", () => {
  const looked = (lagMs, count, mixture) => judgeLooks({ lagMs, count, mixture, cacheAgeMs: 5 }, 60)
  const [immediate, stale, corrupt, never] = [looked(0, 1), looked(900, 9), looked(40, 2, "cut"), looked(null, 99)]
  expect(worstOf([immediate, immediate])).toMatchObject({ verdict: "immediate", lag_ms: 0, tries: 2 })
  expect(worstOf([immediate, stale])).toMatchObject({ verdict: "stale", lag_ms: 900 })
  expect(worstOf([stale, corrupt, immediate])).toMatchObject({ verdict: "corrupt", lag_ms: 900, detail: "cut" })
  expect(worstOf([stale, never])).toMatchObject({ verdict: "never", lag_ms: null })
})

test.each([
  ["start\nb\na\n", "holds"],
  ["start\na\n", "broken"],
  ["start\nab\n", "broken"],
  ["start\na\nb\na\n", "broken"],
  ["a\nb\n", "broken"],
])("the appended file %j: %s", (text, verdict) => {
  expect(judgeAppends(text, "start", ["a", "b"]).verdict).toBe(verdict)
})

test("SQLite holds only if both modes do, and the locks are not broken", () => {
  const intact = { wal: holds(5, ""), rollback: holds(5, "") }
  expect(judgeModes(intact, holds(4, ""))).toMatchObject({ verdict: "holds", tries: 10 })
  expect(judgeModes(intact, broken(""))).toMatchObject({ verdict: "broken", modes: { rollback: "broken" } })
  expect(judgeModes({ ...intact, wal: unsupported("") }, holds(4, "")).verdict).toBe("unsupported")
})
