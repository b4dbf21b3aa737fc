import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { cli, scratch } from "../../../support/cli.mjs"
import { expectFault, left, small } from "../../../support/faults.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { isRunning, until } from "../../../support/process.mjs"

describe.each(["native", "js"])("with the %s engine, a commit command that", (engine) => {
  const run = (dir, command, ...more) => cli([dir, ...small(), "--engine", engine, "--commit", command, ...more])

  it("fails gives its exit code and no number", async () => {
    const dir = scratch({ memory: true })
    const ended = await run(dir, "exit 7")
    expect(expectFault(ended, { code: "COMMIT_FAILED" }).message).toContain("exit code 7")
    expect(statuses(ended.result)).toEqual({ create: "failed", write: "failed" })
    expect(left(dir)).toEqual([])
  })

  it("prints has all of it on stderr", async () => {
    const { code, stderr, result } = await run(scratch({ memory: true }), "seq 30000; echo done >&2", "--creates=1")
    expect(code).toBe(0)
    expect(result.outcome).toBe("completed")
    expect(stderr.match(/^30000\ndone$/gm)).toHaveLength(3)
  })

  it.skipIf(process.platform !== "linux")("starts daemons has them stopped and named", async () => {
    const pids = join(scratch({ memory: true }), "pids")
    const daemon = `env -i setsid sleep 600 >/dev/null 2>&1 & echo $! >> ${pids}; until grep -q sleep /proc/$!/comm; do :; done`
    const { code, result } = await run(scratch({ memory: true }), daemon, "--creates=1")
    expect(code).toBe(0)
    expect(result.warnings.find(({ code }) => code === "stopped-processes").message).toMatch(/commit.* sleep still ran/)
    expect(readFileSync(pids, "utf8").trim().split("\n").map(isRunning)).toEqual([false, false, false])
  })

  it.skipIf(process.platform !== "linux")("hangs on a healthy store times out and is ended", async () => {
    const [dir, pidFile] = [scratch({ memory: true }), join(scratch({ memory: true }), "pid")]
    const ended = await run(dir, `trap '' TERM; echo $$ > ${pidFile}; exec sleep 600`, "--commit-timeout", "2")
    expectFault(ended, { code: "COMMIT_TIMEOUT" })
    expect(statuses(ended.result)).toEqual({ create: "timed-out", write: "interrupted" })
    expect(ended.result.measurements.write.error.code).toBe("NOT_RUN")
    expect(left(dir)).toEqual([])
    await until("the command to end", () => !isRunning(Number(readFileSync(pidFile, "utf8"))))
  })
})

it("a commit command that fails leaves no marker", async () => {
  const dir = scratch({ memory: true })
  expectFault(await cli([dir, "mark", "--commit", "false"]), { code: "COMMIT_FAILED" })
  expect(left(dir)).toEqual([])
})
