import { describe, expect, it } from "vitest"
import { blameOf, STORE_COMMAND } from "../../../lib/result/blame.ts"
import { FixedCount } from "../../../lib/sandbox/trials/fixed-count.ts"
import { schedule } from "../../../lib/sandbox/trials/schedule.ts"
import { failure } from "../../support/scripted.mjs"

/** `take` gets the store, the number of its attempt from 1, and the scheduler's attempt. */
async function scheduled(stores, count, take, more = {}) {
  const [log, samples, failures] = [[], {}, {}]
  const executor = {
    take: async (store, _, attempt) => {
      log.push(store)
      return take(store, log.filter((entry) => entry === store).length, attempt)
    },
    ...more.executor?.(log),
  }
  const rule = new FixedCount(stores, {
    countOf: () => count,
    onTurn: (store, all, error) => {
      samples[store] = all
      if (error) failures[store] = error.code
    },
    onRetake: () => log.push("retake"),
  })
  await schedule(executor, rule, more.signal ?? new AbortController().signal)
  return { log: log.join(" "), samples, failures }
}

const counting = (_, sample) => ({ sample })
const failingFirst = (times, error) => (store, sample) =>
  store === "a" && sample <= times ? Promise.reject(error) : { sample }

describe("schedule", () => {
  it("rotates the order, and settles between turns", async () => {
    const executor = (log) => ({ settle: async (previous, next) => log.push(`(${previous}>${next})`) })
    const { log } = await scheduled(["a", "b", "c"], 2, counting, { executor })
    expect(log).toBe("a (a>b) b (b>c) c (c>b) b (b>c) c (c>a) a")
  })

  it("ends only the turns of a store that fails", async () => {
    const { log, failures } = await scheduled(["a", "b"], 3, failingFirst(1, failure("EXEC_FAILED")))
    expect([log, failures]).toEqual(["a b b b", { a: "EXEC_FAILED" }])
  })

  it.each([
    [2, {}, [3]],
    [3, { a: "PAUSED" }, []],
  ])("takes a paused turn three times at most: %i pauses", async (pauses, expected, kept) => {
    const { failures, samples } = await scheduled(["a"], 1, failingFirst(pauses, failure("PAUSED")))
    expect([failures, samples.a]).toEqual([expected, kept])
  })

  it.each([
    ["SANDBOX_LOST", "a retake recover a"],
    ["DATA_MISMATCH", "a"],
  ])("recovers once from %s, unless that is the store's fault", async (code, expected) => {
    const executor = (log) => ({ recover: async () => log.push("recover") })
    expect((await scheduled(["a"], 1, failingFirst(9, failure(code)), { executor })).log).toBe(expected)
  })

  it("replaces the direct samples of a store that later refuses O_DIRECT, and of no other", async () => {
    const take = (store, attempt, { buffered }) => {
      const direct = !buffered.has("read") && (store === "b" || attempt !== 2)
      return { sample: direct, io: [{ row: "read", direct }] }
    }
    expect((await scheduled(["a", "b"], 3, take)).samples).toEqual({ a: [false, false, false], b: [true, true, true] })
  })

  it("rejects with the reason of an abort", async () => {
    const stop = new AbortController()
    const take = () => Promise.reject(stop.abort(failure("INTERRUPTED")))
    await expect(scheduled(["a"], 3, take, { signal: stop.signal })).rejects.toMatchObject({ code: "INTERRUPTED" })
  })
})

it.each([
  ["store", "ENOSPC", { path: "/store/file" }],
  ["store", "STALLED", { syscall: "fsync", phase: "writing" }],
  ["store", "GIT_FAILED", { missing_operations: ["rename"] }],
  ["command", "EXEC_FAILED", {}],
  ["command", "COMMAND_FAILED", { phase: STORE_COMMAND, message: "Could not mount it (exit 32)." }],
  ["ours", "COMMAND_FAILED", { phase: STORE_COMMAND, message: "Could not mount it (exit 127)." }],
  ["ours", "COMMAND_FAILED", {}],
  ["ours", "EMFILE", { path: "/store/file" }],
  ["ours", "STALLED", { phase: "writing" }],
  ["ours", "NO_PROGRAM", {}],
  ["ours", "A_CODE_OF_AN_ADAPTER", {}],
])("the blame is %s for %s with %j", (blame, code, more) => {
  expect(blameOf(failure(code, more))).toBe(blame)
})
