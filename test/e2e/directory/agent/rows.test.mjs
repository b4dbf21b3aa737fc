import { execFileSync } from "node:child_process"
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { sum } from "simple-statistics"
import { describe, expect, it } from "vitest"
import { measure } from "../../../../dist/index.js"
import { AGENT_ROWS, all, fewFiles, GIT_ROWS, TREE_ROWS } from "../../../support/agent.mjs"
import { cli, scratch, startCli } from "../../../support/cli.mjs"
import { left } from "../../../support/faults.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { lacks } from "../../../support/need.mjs"
import { pathWithOnly } from "../../../support/programs.mjs"

describe.skipIf(lacks("git", "sqlite3"))("the agent group", () => {
  it("takes every row from one pass a run, and leaves nothing", async () => {
    const dir = scratch({ memory: true })
    const { code, stderr, result } = await cli([dir, ...fewFiles(), "--runs=2", "--jobs=2"])
    expect([code, statuses(result)], stderr).toEqual([0, all(AGENT_ROWS, "ok")])
    const { agent_task, sqlite_commit, ...steps } = result.measurements
    expect(stderr.match(/\[bench\] git clone/g)).toHaveLength(2)
    for (const [id, { samples, files }] of Object.entries(steps)) {
      expect([samples, files]).toEqual([agent_task.parts[id], 100])
    }
    expect(Object.keys(agent_task.parts)).toEqual(expect.arrayContaining(["edit", "delete"]))
    expect(agent_task.samples[1]).toBeCloseTo(sum(Object.values(agent_task.parts).map((part) => part[1])), 9)
    expect(execFileSync("git", ["--version"]).toString()).toContain(`version ${agent_task.program.slice(4)}`)
    expect(sqlite_commit).toMatchObject({ unit: "ms", n: 2, program: expect.stringMatching(/^sqlite3 3\./) })
    expect(left(dir)).toEqual([])
  })

  it.skipIf(missing("faultfs"))("keeps the steps that a single stopped run has finished", async () => {
    const { dir } = await faultyStore({ rules: [{ op: "create", match: "COMMIT_EDITMSG", delayMs: 1000 }] })
    const only = ["git_clone", "git_status", "git_commit", "agent_task"]
    const running = startCli([dir, `--only=${only}`, "--files=100", "--runs=1"])
    await running.waitForStderr(/git add|git commit/)
    running.child.kill("SIGINT")
    const { result } = await running.finished
    expect(only.map((row) => result.measurements[row].status)).toEqual(["ok", "ok", "interrupted", "interrupted"])
  })

  it.each(["git_clone", "git_status", "git_commit", "tree_read"])("measure() gives %s alone", async (id) => {
    const measurement = await measure(id, scratch({ memory: true }), { files: 150, runs: 1 })
    expect(measurement).toMatchObject({ status: "ok", unit: "s", n: 1, files: 150, engine: "native" })
  })

  it("is not changed by the user's git or SQLite set-up, and touches no repository of theirs", async () => {
    const [home, repository] = [scratch(), scratch({ memory: true })]
    const hooks = join(home, "hooks")
    mkdirSync(hooks)
    for (const hook of ["pre-commit", "post-checkout"]) {
      writeFileSync(join(hooks, hook), `#!/bin/sh\ntouch ${home}/ran; exit 1\n`, { mode: 0o755 })
    }
    const config = `[core]\nhooksPath=${hooks}\nautocrlf=true\n[commit]\ngpgSign=true\n[init]\ntemplateDir=${home}\n`
    mkdirSync(join(home, "git"))
    for (const name of [".gitconfig", "git/config"]) writeFileSync(join(home, name), config)
    writeFileSync(join(home, "git/ignore"), "*\n")
    writeFileSync(join(home, ".sqliterc"), ".headers on\n.mode json\n")
    execFileSync("git", ["init", "--quiet", repository])
    const gitDir = join(repository, ".git")
    appendFileSync(join(gitDir, "config"), config)
    const state = () => readdirSync(gitDir, { recursive: true }).map((name) => statSync(join(gitDir, name)).mtimeMs)
    const before = state()
    const env = {
      HOME: home,
      XDG_CONFIG_HOME: home,
      GIT_CONFIG_GLOBAL: join(home, ".gitconfig"),
      GIT_DIR: gitDir,
      GIT_INDEX_FILE: join(gitDir, "index"),
      GIT_TRACE: join(home, "ran"),
      TMPDIR: repository,
    }
    const { result, stderr } = await cli([repository, ...fewFiles()], { env, cwd: repository })
    expect(statuses(result), stderr).toEqual(all(AGENT_ROWS, "ok"))
    expect([existsSync(join(home, "ran")), state()]).toEqual([false, before])
  })

  it("builds the repository once, and again if it is damaged", async () => {
    const env = { TMPDIR: scratch() }
    const builds = async () => {
      const { code, stderr } = await cli([scratch({ memory: true }), ...fewFiles("git_clone")], { env })
      expect(code, stderr).toBe(0)
      return stderr.includes("building the repository")
    }
    expect([await builds(), await builds()]).toEqual([true, false])
    const pack = readdirSync(env.TMPDIR, { recursive: true }).find((name) => name.endsWith(".pack"))
    execFileSync("chmod", ["u+w", join(env.TMPDIR, pack)])
    writeFileSync(join(env.TMPDIR, pack), readFileSync(join(env.TMPDIR, pack)).subarray(0, 1000))
    expect(await builds()).toBe(true)
  })

  it("with the portable engine, only the rows that need no tree loop run", async () => {
    const { code, result } = await cli([scratch({ memory: true }), ...fewFiles(), "--engine=js"])
    expect([code, statuses(result)]).toEqual([
      0,
      { ...all(AGENT_ROWS, "ok"), ...all([...TREE_ROWS, "agent_task"], "unsupported") },
    ])
  })

  it("runs from the bundle", async () => {
    const bundle = join(scratch(), "bench.mjs")
    await cli(["bundle", bundle])
    const { result } = await cli([scratch({ memory: true }), ...fewFiles()], { program: [process.execPath, bundle] })
    expect(statuses(result)).toEqual(all(AGENT_ROWS, "ok"))
  })
})

it("without git and sqlite3, their rows say how to install them, and the tree rows run", async () => {
  const env = { PATH: pathWithOnly(scratch(), ["sh"]) }
  const { code, stderr, result } = await cli([scratch({ memory: true }), ...fewFiles()], { env })
  expect([code, statuses(result)]).toEqual([
    0,
    { ...all(TREE_ROWS, "ok"), ...all([...GIT_ROWS, "sqlite_commit"], "unsupported") },
  ])
  expect(stderr).toMatch(/git is not installed.* install .*git$/m)
  expect(result.measurements.sqlite_commit.error.message).toMatch(/install .*sqlite3$/)
  expect(result.measurements.tree_read.how).toBe("tree written without git")
})

it("measure() takes the rows of a directory, and no other name", async () => {
  const dir = scratch({ memory: true })
  expect(await measure("write", dir, { size: "1MiB", runs: 1 })).toMatchObject({ status: "ok", size_bytes: 1 << 20 })
  expect(await measure("read", dir)).toMatchObject({ status: "ok", sha_ok: true })
  for (const id of ["agent", "agent_resume", "toString", undefined]) {
    await expect(measure(id, dir)).rejects.toMatchObject({ name: "UsageError" })
  }
  await expect(measure("tree_stat", dir, { files: 99 })).rejects.toThrow("from 100 to 1,000,000")
})
