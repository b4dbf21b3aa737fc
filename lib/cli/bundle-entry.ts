import { isMainThread } from "node:worker_threads"
import { CHILD_ARGUMENT } from "../directory/engine/bundled"
import { restoreNodeOptions } from "../process/node-options"
import { FILES_ARGUMENT } from "../sandbox/agent/files/frames"
import { AGENT_ARGUMENT } from "../sandbox/agent/protocol"
import type { Command } from "./command"

const EXPLAIN: Command = {
  usage: "-- <command>...",
  summary: "why is my command slow in this folder?",
  help: "Example:\n  node bench.mjs explain -- git status",
  load: () => import("./explain-in-place.js"),
}

/** The one-file bundle is the command, the supervised child, the worker thread and the agent in a sandbox. */
async function start(): Promise<unknown> {
  if (!isMainThread) return import("../directory/engine/portable/worker-entry.js")
  restoreNodeOptions()
  if (process.argv[2] === CHILD_ARGUMENT) return import("../directory/runner/child-entry.js")
  if (process.argv[2] === AGENT_ARGUMENT) return import("../sandbox/agent/agent-entry.js")
  if (process.argv[2] === FILES_ARGUMENT) return import("../sandbox/agent/files/server-entry.js")
  await import("./prespawn.js")
  const { main } = await import("./main.js")
  return main(process.argv.slice(2), { explain: EXPLAIN })
}

void start()
