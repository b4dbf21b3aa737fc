import { isMainThread } from "node:worker_threads"
import { FILES_ARGUMENT } from "../agent/files/frames"
import { AGENT_ARGUMENT } from "../agent/protocol"
import { CHILD_ARGUMENT } from "../engine/bundled"

// The one file is the command, the supervised child, the worker thread and the agent in a sandbox.
if (!isMainThread) require("../engine/portable/worker-entry")
else if (process.argv[2] === CHILD_ARGUMENT) require("../runner/child-entry")
else if (process.argv[2] === AGENT_ARGUMENT) require("../agent/agent-entry")
else if (process.argv[2] === FILES_ARGUMENT) require("../agent/files/server-entry")
else {
  require("./head-start")
  void (require("./main") as typeof import("./main")).main(process.argv.slice(2), [])
}
