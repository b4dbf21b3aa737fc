import { isMainThread } from "node:worker_threads"
import { CHILD_ARGUMENT } from "../engine/bundled"

// The one file is the command, the supervised child and the worker thread.
if (!isMainThread) require("../engine/portable/worker-entry")
else if (process.argv[2] === CHILD_ARGUMENT) require("../runner/child-entry")
else void (require("./main") as typeof import("./main")).main(process.argv.slice(2), [])
