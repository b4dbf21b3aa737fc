// A traced command behaves as it does untraced.
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { explain } from "../../../dist/sandbox.js"
import { sharedBundle } from "../../support/bundle.mjs"
import { bin, cli, scratch, startCli } from "../../support/cli.mjs"
import { missing } from "../../support/mounts/index.mjs"
import { NOBODY } from "../../support/mounts/nobody.mjs"
import { lacks } from "../../support/need.mjs"
import { descendants, isRunning, killProcess, until } from "../../support/process.mjs"
import { findProgram } from "../../support/programs.mjs"
import { refusing } from "../../support/static-program.mjs"
import { explained } from "./support.mjs"

const stateOf = (pid) => /^State:\s+(\S)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]

/** Starts a script that prints its pid first. */
async function started(script, options) {
  const running = startCli(["explain", "--json", "--", "sh", "-c", `echo "pid $$" >&2; ${script}`], {
    cwd: scratch(),
    ...options,
  })
  let printed = ""
  running.child.stderr.on("data", (text) => {
    printed += text
  })
  await running.waitForStderr(/^ready$/m)
  return { ...running, pid: Number(/pid (\d+)/.exec(printed)[1]) }
}

describe.skipIf(process.platform !== "linux")("a command after --", () => {
  test("gets its input, arguments and variables, prints to stderr, and is all that touches its folder", async () => {
    const cwd = scratch()
    const script = 'cat; echo "$1|$2|$NODE_OPTIONS"; echo error >&2; head -c 3000000 /dev/zero | tr "\\0" x'
    const running = startCli(["explain", "--", "sh", "-c", script, "sh", "a $b", "--json"], {
      cwd,
      env: { NODE_OPTIONS: "--no-warnings" },
    })
    running.child.stdin.end("input\n")
    const { code, stdout, stderr } = await running.finished
    expect(code).toBe(0)
    expect(stderr).toBe(`input\na $b|--json|--no-warnings\nerror\n${"x".repeat(3_000_000)}`)
    expect(stdout).toMatch(/^The store is not the reason/)
    expect(readdirSync(cwd)).toEqual([])
  })

  test("has no descriptor, blocked signal or ignored signal of the tracer's", async () => {
    const script = "ls /proc/$$/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status"
    const untraced = await cli(["-c", script], { program: ["sh"] })
    expect(untraced.stdout).toMatch(/^0\n1\n2\n.*SigIgn/s)
    expect((await explained(scratch(), script)).stderr).toBe(untraced.stdout)
  })

  test.for([
    [["sh", "-c", "exit 3"], /failed \(exit 3\), so it has no figures.*\|\| true/s],
    [["sh", "-c", "kill -SEGV $$"], /was killed by SIGSEGV/],
    [["no-such-program"], /no-such-program could not start: there is no such program/],
    [["/"], /it is not an executable file/],
    [["git clone https://a:hunter2@b.invalid"], /Give each word as an argument of its own/],
  ])("that fails exits 1, with no figures: %j", async ([command, message]) => {
    const { code, result, explanation } = await explained(scratch(), command)
    expect([code, result.outcome, explanation]).toEqual([1, "failed", undefined])
    expect(result.error.message).toMatch(message)
    expect(JSON.stringify(result)).not.toContain("hunter2")
  })

  test.for(["SIGINT", "SIGTERM"])("gets %s once, from the process group or from us", async (signal) => {
    const script = `trap 'echo got >&2; n=1' INT TERM; echo ready >&2; while [ -z "$n" ]; do sleep 0.05; done; sleep 0.5`
    for (const sign of [1, -1]) {
      const { child, finished } = await started(script, { detached: true })
      process.kill(sign * child.pid, signal)
      const { stderr, result } = await finished
      expect(stderr.match(/^got$/gm)).toHaveLength(1)
      expect(result).toMatchObject({ outcome: "interrupted", explanation: { stopped: true } })
    }
  })

  test("can be stopped and continued", async () => {
    const { pid, finished } = await started("echo ready >&2; kill -STOP $$; echo continued >&2")
    await until("it to stop", () => /t/i.test(stateOf(pid)))
    await until("it to end", () => !isRunning(pid) || !process.kill(pid, "SIGCONT"))
    expect(await finished).toMatchObject({ code: 0, stderr: expect.stringContaining("continued") })
  })

  test("may leave a daemon, whose file calls go on working, and then no tracer stays", async () => {
    const cwd = scratch()
    const daemon = "until [ -e go ]; do sleep 0.05; done; grep TracerPid /proc/self/status > new && mv new done"
    const { code, explanation } = await explained(cwd, `setsid sh -c '${daemon}' >/dev/null 2>&1 & sleep 0.2`)
    expect(code).toBe(0)
    expect(explanation.unseen).toContainEqual({ code: "background", programs: expect.arrayContaining(["sh"]) })
    copyFileSync(bin, join(cwd, "go"))
    await until("the daemon to write", () => existsSync(join(cwd, "done")))
    const tracer = Number(/\d+/.exec(readFileSync(join(cwd, "done"), "utf8"))[0])
    expect(tracer).toBeGreaterThan(0)
    await until("the tracer to end", () => !isRunning(tracer))
  })

  test.for(["archil-bench", "the tracer"])("ends with all its processes when %s is killed", async (victim) => {
    const { child, finished } = await started("setsid sleep 600 & echo ready >&2; wait")
    const all = descendants(child.pid)
    onTestFinished(() => all.filter(isRunning).forEach(killProcess))
    killProcess(victim === "the tracer" ? all[0] : child.pid)
    await until("all to end", () => !all.some(isRunning))
    if (victim === "the tracer") expect((await finished).result).toMatchObject({ error: { code: "TRACER_LOST" } })
  })

  test("is stopped only by a budget that is given, and its figures say so", async () => {
    const { code, stdout } = await cli(["explain", "--budget=1s", "--", "sh", "-c", "sleep 600; true"], {
      cwd: scratch(),
    })
    // The command's output would not have ended if its child were left.
    expect(code).toBe(1)
    expect(stdout).toMatch(/^The command was stopped before its end/)
  })

  test("can be traced by the library, which reaps no child of its caller", async () => {
    const other = cli(["--version"])
    let output = ""
    const onOutput = (text) => {
      output += text
    }
    const command = ["sh", "-c", "sleep 1; echo a > file; echo done"]
    const { explanation } = await explain({ command, cwd: scratch() }, { onOutput })
    expect(explanation.by_call).toContainEqual(expect.objectContaining({ call: "create", count: 1 }))
    expect([output, (await other).code]).toEqual(["done\n", 0])
  })

  test.skipIf(missing("setpriv"))("needs no root, runs from the bundle, and names a setuid program", async () => {
    const cwd = scratch()
    chmodSync(cwd, 0o777)
    const options = {
      program: [process.execPath, await sharedBundle()],
      uid: NOBODY,
      gid: NOBODY,
      env: { TMPDIR: cwd },
    }
    const { explanation } = await explained(cwd, "echo a > file", options)
    expect(explanation).toMatchObject({ tracer: { method: "seccomp" }, by_program: [{ program: "sh" }] })

    copyFileSync(findProgram("id"), join(cwd, "as-root"))
    chmodSync(join(cwd, "as-root"), 0o4755)
    const { result } = await explained(cwd, 'test "$(./as-root -u)" = 0', options)
    expect(result.error.message).toContain("as-root cannot gain rights")
  })

  test.skipIf(lacks("cc"))("is not run where ptrace is forbidden, and the error has the way round", async () => {
    const forbidding = await refusing("SYS_ptrace")
    const [cwd, program] = [scratch(), [forbidding, process.execPath, bin]]
    for (const args of [
      ["--", "touch", "ran"],
      [cwd, "--exec", `touch ${cwd}/ran`],
    ]) {
      const { code, stderr } = await cli(["explain", ...args], { cwd, program, env: { XDG_STATE_HOME: scratch() } })
      expect(code).toBe(1)
      expect(stderr.replace(/\s+/g, " ")).toMatch(/seccomp profile forbids it. Allow it with --cap-add SYS_PTRACE/)
      expect(readdirSync(cwd)).toEqual([])
    }
  })
})

test.for([
  [[], /takes a command after --, or one candidate/],
  [["--", "TOKEN=a", "ls"], /env NAME=value/],
  [["git", "status"], /takes a command after --/],
  [["--try", "--", "ls"], /--try needs a candidate/],
  [["--cold", "--", "ls"], /--cold needs a candidate/],
  [[".", "--", "ls"], /give it as --exec/],
  [[".", "--exec=true", "--cold"], /--cold/],
  [[".", "--exec=true", "--files=100"], /Give one of them/],
  [["--json", "--format=md", "--", "ls"], /not both/],
])("explain %j is a usage error", async ([args, message]) => {
  const { code, stderr } = await cli(["explain", ...args], { cwd: scratch() })
  expect(code).toBe(2)
  expect(stderr).toMatch(message)
})
