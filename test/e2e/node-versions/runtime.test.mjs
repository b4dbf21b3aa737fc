import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { bin, cli, codes, root, scratch, startCli } from "../../support/cli.mjs"
import { expectFault, left, small } from "../../support/faults.mjs"
import { faultyStore } from "../../support/mounts/for-test.mjs"
import { missing } from "../../support/mounts/index.mjs"
import { NODES, needNode } from "../../support/nodes.mjs"
import { withInstalledTree } from "../../support/npm/wrapped-npm.mjs"
import { isRunning } from "../../support/process.mjs"

test.for(NODES)(
  "Node $major: terminating a worker ends its run, while the process lives on",
  async (entry, context) => {
    needNode(entry, context)
    const dir = scratch({ memory: true })
    const inWorker = `
    const { parentPort, workerData } = require("node:worker_threads")
    const commit = 'echo $PPID $$ > "$TEST_PIDS"; echo begun; exec sleep 600'
    require("archil-bench").timeCreate(workerData, { commit, onOutput: (text) => parentPort.postMessage(text) })`
    const source = `
    const worker = new (require("node:worker_threads").Worker)(${JSON.stringify(inWorker)}, { eval: true, workerData: process.argv[1] })
    worker.once("message", () => worker.terminate().then(() => console.error("terminated")))
    process.stdin.resume()`
    const env = { TEST_PIDS: join(dir, "pids") }
    const host = startCli(["-e", source, dir], { program: [entry.node], cwd: root, env })
    context.onTestFinished(() => host.child.stdin.end())
    await host.waitForStderr(/terminated/)

    const pids = readFileSync(env.TEST_PIDS, "utf8").trim().split(" ")
    expect(pids).toHaveLength(2)
    await expect.poll(() => pids.filter(isRunning), { timeout: 30_000 }).toEqual([])
    host.child.stdin.end()
    expect((await host.finished).code).toBe(0)
  },
)

describe.skipIf(missing("faultfs"))("on a faulty store", () => {
  test.for(NODES)("Node $major names an errno that libuv does not know", async (entry, context) => {
    needNode(entry, context)
    const { dir } = await faultyStore({ rules: [{ op: "mkdir", errno: "EDQUOT" }] })
    const run = await cli([dir, ...small()], { program: [entry.node, bin] })
    expect(expectFault(run, { code: "EDQUOT", syscall: "mkdir" }).message).toContain("A quota is used up")
  })

  test("Node 24 gets an rm_rf figure where empty folders vanish", { timeout: 400_000 }, async (context) => {
    const entry = NODES.find(({ major }) => major === 24)
    needNode(entry, context)
    const { dir, backing } = await faultyStore({ objectStore: true })
    const options = await withInstalledTree({ dir, backing, node: entry.node })
    const { code, stderr, result } = await cli([dir, ...small("npm_ci"), "--no-bin-links"], options)
    expect(code, stderr).toBe(0)
    expect(result.measurements.rm_rf.status).toBe("ok")
    expect(codes(result.measurements.rm_rf)).toContain("delete-resumed")
    expect(left(backing)).toEqual([])
  })
})
