import { spawn } from "node:child_process"
import { once } from "node:events"
import fc from "fast-check"
import { expect, it } from "vitest"
import { findDescendants, hasMark, markCommand, parseStat, stopDescendants } from "../../lib/process/descendants.ts"
import { forAll } from "../support/property.mjs"

it("reads a process with any name", () => {
  const rest = `S 7 8 9 ${Array(18).fill(0).join(" ")} 4096 0`
  const name = fc.string({ unit: fc.constantFrom(..."() \nZ1a") })
  forAll([name], (text) => {
    const expected = { pid: 12, parent: 7, session: 9, name: text, isZombie: false, mark: "4096" }
    expect(parseStat(`12 (${text}) ${rest}`)).toEqual(expected)
  })
})

it("follows parents and sessions downwards only", () => {
  const all = [
    [-1, 0, -1],
    [-2, -1, -2],
    [-3, -2, -2],
    [-4, -1, -2],
    [-5, -4, -5],
    [-6, -1, -1],
  ].map(([pid, parent, session]) => ({ pid, parent, session }))
  const below = (root) => findDescendants(({ pid }) => pid === root, all).map(({ pid }) => pid)
  expect([below(-2), below(-6)]).toEqual([[-2, -3, -4, -5], [-6]])
})

it.runIf(process.platform === "linux")("stops the processes of one mark, and leaves another's", async () => {
  const [mine, other] = ["a", "b"].map((name) => `${name}-${process.pid}`)
  const start = async (name) => {
    const child = spawn("sh", ["-c", `${markCommand(name)}; env -i setsid -f sleep 600`], { stdio: "ignore" })
    await once(child, "exit")
  }
  await Promise.all([mine, other].map(start))
  const count = (name) => findDescendants(hasMark(name)).length
  expect([count(mine), count(other)]).toEqual([1, 1])
  expect([await stopDescendants(hasMark(mine)), count(mine), count(other)]).toEqual([[], 0, 1])
  await stopDescendants(hasMark(other))
})
