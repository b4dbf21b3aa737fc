import { once } from "node:events"
import { expect, test } from "vitest"
import { runProgram } from "../../../lib/process/spawn.ts"
import { openChannel } from "../../../lib/sandbox/core/channel.ts"
import { holdSession } from "../../../lib/sandbox/providers/sbx/session.ts"

test.for([
  ["ENOENT", ["/no/such/program"]],
  ["ENOTDIR", ["/dev/null/program"]],
  ["E2BIG", ["true", "x".repeat(4 << 20)]],
])("a program that cannot start gives %s, however it is run", async ([code, argv]) => {
  const failure = { code, message: `Could not start ${argv[0]}: ${code}.` }
  await expect(runProgram(argv)).rejects.toMatchObject(failure)
  await expect(holdSession({ argv: () => argv }, "name", false)).rejects.toMatchObject(failure)
  expect(await once(openChannel(argv).output, "error")).toMatchObject([failure])
})
