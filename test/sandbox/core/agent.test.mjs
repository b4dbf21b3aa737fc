import fc from "fast-check"
import { expect, onTestFinished, test, vi } from "vitest"
import { Agent, agentLines } from "../../../lib/sandbox/core/agent.ts"
import { pieceLength, split } from "../../support/pieces.mjs"
import { forAll } from "../../support/property.mjs"

test("a line that is not the agent's is other output, whatever JSON it holds", () => {
  const near = fc.constantFrom('{"type":"alive","pid":-1}', '{"type":"failed"}', '{"type":"done"', "[".repeat(50_000))
  forAll([fc.oneof(fc.json(), fc.string(), near), pieceLength], (json, size) => {
    const [own, other] = [[], []]
    const feed = agentLines(
      (line) => own.push(line),
      (line) => other.push(line),
    )
    split(`@archil-bench ${json}\n@archil-bench {"type":"done","id":0,"value":1}\n`, size * 20).forEach(feed)
    expect({ own, other }).toEqual({ own: [{ type: "done", id: 0, value: 1 }], other: [`@archil-bench ${json}`] })
  })
})

const seeded = { seed: 5, numRuns: 200 }

test("the agent's lines are found wherever the stream is cut, among other output", () => {
  fc.assert(
    fc.property(fc.array(fc.string()), fc.integer({ min: 1, max: 40 }), (events, piece) => {
      const text = events
        .map((event) => `motd\n@archil-bench ${JSON.stringify({ type: "event", id: 0, event })}\r\n`)
        .join("")
      const found = []
      const feed = agentLines(
        ({ event }) => found.push(event),
        (other) => expect(other).toBe("motd"),
      )
      for (let at = 0; at < text.length; at += piece) feed(text.slice(at, at + piece))
      expect(found).toEqual(events)
    }),
    seeded,
  )
})

function scriptedAgent() {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const link = { sent: [], close: vi.fn() }
  const agent = new Agent((onOutput) => {
    link.answer = (line) => onOutput(`@archil-bench ${JSON.stringify(line)}\n`)
    const ended = new Promise((resolve) => (link.end = resolve))
    return { send: (text) => link.sent.push(JSON.parse(text)), ended, close: link.close }
  })
  return { agent, link }
}

test("a call that ignores its cancellation retires the agent, which still finishes its other calls", async () => {
  const { agent, link } = scriptedAgent()
  const cancel = new AbortController()
  const stuck = agent.call("clock", null, { signal: cancel.signal }).catch((reason) => reason)
  const other = agent.call("clock", null)
  cancel.abort("too slow")
  await vi.advanceTimersByTimeAsync(5000)
  expect([await stuck, agent.isUsable]).toEqual(["too slow", false])
  expect(link.sent.map(({ type }) => type)).toEqual(["call", "call", "cancel"])
  link.answer({ type: "done", id: 1, value: 7 })
  expect([await other, link.sent.at(-1)]).toEqual([7, { type: "exit" }])
})

test("open calls fail as SANDBOX_LOST when the agent ends or falls silent", async () => {
  const { agent, link } = scriptedAgent()
  const silent = agent.call("clock", null).catch((error) => error)
  await vi.advanceTimersByTimeAsync(119_000)
  link.answer({ type: "alive", pid: 9 })
  await vi.advanceTimersByTimeAsync(119_000)
  expect([agent.isUsable, agent.pid]).toEqual([true, 9])
  await vi.advanceTimersByTimeAsync(1000)
  expect(await silent).toMatchObject({ code: "SANDBOX_LOST", message: expect.stringContaining("120 s") })

  const second = scriptedAgent()
  const cut = second.agent.call("clock", null).catch((error) => error)
  second.link.end("Killed")
  expect(await cut).toMatchObject({ code: "SANDBOX_LOST", message: expect.stringMatching(/no answer.*Killed$/) })
})
