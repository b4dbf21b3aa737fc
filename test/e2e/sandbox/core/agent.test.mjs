import { readdirSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { createProvider, withSandbox } from "../../../../dist/sandbox.js"
import { workplace } from "../../../support/trial.mjs"

/** The local provider, with or without streams. It records every script. */
function recordingProvider(hasStreams, scripts) {
  const local = createProvider("local")
  const create = async (spec) => {
    const { open, exec, ...rest } = await local.create(spec)
    return {
      ...rest,
      ...(hasStreams && { open }),
      exec: (script, options) => scripts.push(script) && exec(script, options),
    }
  }
  return { ...local, create }
}

describe.each([
  ["a stream", true],
  ["an inbox", false],
])("the agent, over %s", (_, hasStreams) => {
  test("serves many large requests at once in one process, with each one's variables, in no script", async () => {
    workplace().enter()
    const scripts = []
    await withSandbox(recordingProvider(hasStreams, scripts), async (sandbox) => {
      const ask = (id) => {
        const script = `: ${"é".repeat(6000)}; echo $PPID $ID $PASS`
        return sandbox.ask(
          "runScript",
          { script },
          { env: { ID: String(id) }, secrets: id % 2 ? { PASS: "hunter22" } : {} },
        )
      }
      const ids = Array.from({ length: 40 }, (_, id) => id)
      const answers = await Promise.all(ids.map(ask))
      expect(answers.map(({ output }) => output)).toEqual(
        ids.map((id) => `${sandbox.agentPid} ${id}${id % 2 ? " hunter22" : ""}\n`),
      )
      expect(readdirSync(`${sandbox.home}/private`)).toEqual([])
    })
    expect(scripts.join()).not.toMatch(/hunter22|é/)
  })

  test("is replaced after it was killed", async () => {
    workplace().enter()
    await withSandbox(recordingProvider(hasStreams, []), async (sandbox) => {
      await expect(sandbox.time("kill it", "kill -KILL $PPID")).rejects.toMatchObject({ code: "SANDBOX_LOST" })
      expect(await sandbox.ask("runScript", { script: "echo again" })).toMatchObject({ code: 0, output: "again\n" })
    })
  })
})
