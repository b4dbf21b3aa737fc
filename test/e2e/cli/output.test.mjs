import { spawn } from "node:child_process"
import { chmodSync, chownSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { parseResult } from "../../../dist/index.js"
import { quote } from "../../../dist/sandbox/core/shell.js"
import { bin, cli, root, scratch, startCli } from "../../support/cli.mjs"
import { faultyStore, forTest } from "../../support/mounts/for-test.mjs"
import { missing, mountTmpfs } from "../../support/mounts/index.mjs"
import { until } from "../../support/process.mjs"

const SMALL = ["--only", "write", "--size", "64KiB", "--runs", "1"]
const appendingTo = (file) => ["sh", "-c", `exec "$@" >> ${quote(file)}`, "sh", process.execPath, bin]

function place() {
  const cwd = scratch()
  return { cwd, env: { XDG_STATE_HOME: join(cwd, "state") } }
}

describe("stdout", () => {
  it
    .skipIf(missing("tmpfs"))
    .each([
      [["./data", ...SMALL]],
      [["run", ...SMALL, "--settle", "0"]],
      [["run", "--dry-run"]],
      [["teardown"]],
      [["compare", join(root, "test", "saved", "write.json")]],
      [["--help"]],
      [["--version"]],
    ])("on a disk with 3 bytes free makes %j exit 1", async (args) => {
    const file = join((await forTest(mountTmpfs({ size: "64k" }))).dir, "out")
    writeFileSync(file, Buffer.alloc(65_536 - 3))
    const { code, stderr } = await cli(args, { ...place(), program: appendingTo(file) })
    expect(statSync(file).size).toBe(65_536)
    expect([code, stderr.match(/output could not be written: ENOSPC/g)?.length]).toEqual([1, 1])
  })

  it.skipIf(missing("faultfs"))("on a store that reports a full disk at close exits 1", async () => {
    const store = await faultyStore()
    const script = `exec > ${quote(join(store.dir, "out"))}; echo opened >&2; read go; exec "$@"`
    const run = startCli(["--version"], { program: ["sh", "-c", script, "sh", process.execPath, bin] })
    await run.waitForStderr(/opened/)
    await store.configure({ rules: [{ op: "flush", errno: "ENOSPC" }] })
    run.child.stdin.end("\n")
    expect(await run.finished).toMatchObject({ code: 1, stderr: expect.stringContaining("ENOSPC") })
  })

  it("in a file holds the whole result", async () => {
    const { cwd } = place()
    expect((await cli(["./data", ...SMALL], { cwd, program: appendingTo("out") })).code).toBe(0)
    expect(parseResult(readFileSync(join(cwd, "out"), "utf8")).outcome).toBe("completed")
  })
})

describe("SIGHUP", () => {
  const WAITING = [...SMALL, "--commit", "echo committing; sleep 600"]

  it("stops a run, and its repeats do not skip the clean-up", async () => {
    const { cwd, env } = place()
    const run = startCli(["run", ...WAITING, "--settle", "0", "--store", `dir:${cwd}`], { cwd, env })
    await run.waitForStderr(/^committing/m)
    // A signal that arrives after the result may end the process, so only the result is checked.
    const repeat = setInterval(() => run.child.kill("SIGHUP"), 20)
    const { result } = await run.finished.finally(() => clearInterval(repeat))
    expect(result).toMatchObject({ outcome: "interrupted", left_behind: [] })
    expect(readdirSync(cwd)).toEqual(["state"])
  })

  it.skipIf(missing("pty")).each([
    ["a directory", ["./data"], "> result.json"],
    ["run, with stdout on the terminal", ["run", "--settle", "0", "--store", "dir:./data", "--out", "result.json"], ""],
  ])("from a terminal that is gone exits 129, with a result and a clean-up (%s)", async (_, args, redirect) => {
    const { cwd, env } = place()
    const command = [process.execPath, bin, ...args, ...WAITING].map(quote).join(" ")
    // The inner shell outlives the hang-up to record the exit code. The outer one leads the session, and dies.
    writeFileSync(join(cwd, "inner.sh"), `mkdir data; trap : HUP; ${command} ${redirect}; echo $? > tmp; mv tmp code`)
    const terminal = spawn("script", ["-qc", "sh inner.sh; true", "/dev/null"], {
      cwd,
      env: { ...process.env, ...env, SHELL: "/bin/sh" },
    })
    onTestFinished(() => void terminal.kill("SIGKILL"))
    let shown = ""
    terminal.stdout.on("data", (text) => {
      shown += text
    })
    await until("the commit command to start", () => shown.includes("committing\r\n"))
    terminal.kill("SIGKILL")
    await until("the run to end", () => existsSync(join(cwd, "code")))
    expect(readFileSync(join(cwd, "code"), "utf8")).toBe("129\n")
    const result = parseResult(readFileSync(join(cwd, "result.json"), "utf8"))
    expect(result).toMatchObject({ outcome: "interrupted", left_behind: [] })
    expect(readdirSync(join(cwd, "data"), { recursive: true }).filter((name) => name !== "archil-bench")).toEqual([])
  })
})

describe("a replaced file", () => {
  function existing(mode) {
    const file = join(scratch(), "old.mjs")
    writeFileSync(file, "old")
    chmodSync(file, mode)
    return file
  }

  function permissions(file) {
    const { mode, uid, gid, size } = statSync(file)
    expect(size).toBeGreaterThan("old".length)
    return { mode: mode & 0o777, uid, gid }
  }

  it.each([
    [0o600, ["run", ...SMALL, "--settle", "0", "--out"]],
    [0o775, ["bundle"]],
  ])("keeps its mode %i under %j", async (mode, args) => {
    const file = existing(mode)
    expect((await cli([...args, file], place())).code).toBe(0)
    expect(permissions(file).mode).toBe(mode)
  })

  it.skipIf(missing("setpriv")).each([
    ["keeps its owner and group", [], { mode: 0o664, uid: 1234, gid: 5678 }],
    ["keeps its group for a member", ["--bounding-set=-chown", "--groups=5678"], { mode: 0o664, uid: 0, gid: 5678 }],
    ["gives another group no extra access", ["--bounding-set=-chown"], { mode: 0o644, uid: 0, gid: 0 }],
  ])("%s", async (_, rights, expected) => {
    const file = existing(0o664)
    chownSync(file, 1234, 5678)
    expect((await cli(["bundle", file], { program: ["setpriv", ...rights, process.execPath, bin] })).code).toBe(0)
    expect(permissions(file)).toEqual(expected)
  })

  it.skipIf(missing("faultfs"))("is private while it is being written", async () => {
    const store = await faultyStore({ bytesPerSecond: 1e6 })
    writeFileSync(join(store.backing, "old.mjs"), "old", { mode: 0o640 })
    const { finished } = startCli(["bundle", join(store.dir, "old.mjs")])
    const partial = () => readdirSync(store.backing).find((name) => name.endsWith(".partial"))
    await until("the temporary file", partial)
    expect(statSync(join(store.backing, partial())).mode & 0o777 & ~0o640).toBe(0)
    expect((await finished).code).toBe(0)
  })
})

it("--commit's output does not show a secret-looking variable", async () => {
  const commit = 'echo "$MY_TOKEN" | while read -r line; do echo "got $line"; sleep 0.05; done'
  const args = [scratch(), "--only", "create", "--creates", "1", "--commit", commit]
  const { code, stderr } = await cli(args, { env: { MY_TOKEN: "canary-first\ncanary-second" } })
  expect(code).toBe(0)
  expect(stderr).toContain("got ***")
  expect(stderr).not.toContain("canary")
})
