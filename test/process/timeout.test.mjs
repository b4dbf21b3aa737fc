import { getEventListeners, once } from "node:events"
import { expect, test } from "vitest"
import { LinkedAbortController } from "../../lib/process/abort.ts"
import { timeoutSignal } from "../../lib/process/timeout.ts"

test("a linked controller aborts with its parent's reason, and leaves no listener once it is unlinked", () => {
  const parent = new AbortController()
  const [linked, unlinked] = [new LinkedAbortController(parent.signal), new LinkedAbortController(parent.signal)]
  unlinked.unlink()
  expect(getEventListeners(parent.signal, "abort")).toHaveLength(1)
  parent.abort("reason")
  expect([linked.signal.reason, unlinked.signal.aborted]).toEqual(["reason", false])
  expect(new LinkedAbortController(parent.signal).signal.reason).toBe("reason")
})

test("a time limit does not count the time in which the process did not run", async () => {
  const signal = timeoutSignal(0.1)
  const ordinary = AbortSignal.timeout(100)
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150)
  await once(ordinary, "abort")
  expect(signal.aborted).toBe(false)
  await once(signal, "abort")
  expect(signal.reason.name).toBe("TimeoutError")
})
