import { execSync } from "node:child_process"
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { cli, codes, scratch } from "../../../support/cli.mjs"
import { left } from "../../../support/faults.mjs"
import { faultyStore, forTest } from "../../../support/mounts/for-test.mjs"
import { missing, mountLoop } from "../../../support/mounts/index.mjs"
import { need, needProgram } from "../../../support/need.mjs"
import { isRunning, until } from "../../../support/process.mjs"
import { workplace } from "../../../support/trial.mjs"

const lines = (path) => readFileSync(path, "utf8").trim().split("\n")

const REDIS =
  "redis-server --port 0 --unixsocket $PWD/s --daemonize yes; until redis-cli -s s ping; do sleep 0.01; done"

describe.runIf(process.platform === "linux").each(["native", "js"])("with the %s engine", (engine) => {
  it("a daemon that rewrites its title lives from --prepare to the end of its run, and no longer", async (context) => {
    needProgram(context, "redis-server")
    const [dir, log] = [scratch(), join(scratch(), "log")]
    const exec = `redis-cli -s s info server | tr -d '\\r' | sed -n 's/^process_id://p' | grep . >> ${log}`
    const { code, stderr, result } = await cli([
      dir,
      "--engine",
      engine,
      "--runs=2",
      "--prepare",
      REDIS,
      "--exec",
      exec,
    ])
    expect([code, left(dir)], stderr).toEqual([0, []])
    expect(lines(log).map(isRunning)).toEqual([false, false])
    expect(codes(result)).not.toContain("stopped-processes")
  })

  it("a daemon with no environment is stopped and named", async () => {
    const log = join(scratch(), "log")
    const exec = `env -i setsid -f sh -c 'echo $$ > ${log}; exec sleep 600'; until [ -s ${log} ]; do sleep 0.01; done; sleep 0.1`
    const { result } = await cli([scratch(), "--engine", engine, "--runs=1", "--exec", exec])
    expect(result.warnings.find(({ code }) => code === "stopped-processes").message).toMatch(/while sleep still ran/)
    expect(lines(log).map(isRunning)).toEqual([false])
  })
})

it("a daemon that su has started is stopped", async (context) => {
  need(context, process.platform === "linux" && process.getuid() === 0, "it needs root on Linux")
  const folder = scratch()
  chmodSync(folder, 0o777)
  const log = join(folder, "log")
  const exec = `su nobody -s /bin/sh -c 'setsid -f sh -c "echo \\$\\$ > ${log}; exec sleep 600"'; until [ -s ${log} ]; do sleep 0.01; done`
  expect((await cli([scratch(), "--runs=1", "--exec", exec])).code).toBe(0)
  expect(lines(log).map(isRunning)).toEqual([false])
})

it.runIf(process.platform === "linux")("a command can stop its daemon and wait until it is gone", async () => {
  const prepare = "setsid -f sh -c 'echo $$ > pid; exec sleep 600'; until [ -s pid ]; do sleep 0.01; done"
  const exec = "kill $(cat pid); while kill -0 $(cat pid); do sleep 0.01; done"
  const { result } = await cli([scratch(), "--runs=1", "--row-timeout=20", "--prepare", prepare, "--exec", exec])
  expect(result.measurements.exec.status).toBe("ok")
})

it("times the client of `server & client`", async () => {
  const { result } = await cli([scratch(), "--runs=1", "--exec", "sleep 600 & sleep 0.2; echo done >/dev/stderr"])
  expect(result.measurements.exec.median).toBeGreaterThanOrEqual(0.2)
  expect(result.measurements.exec.median).toBeLessThan(60)
})

it("refuses a command that sh would misread, before it runs anything", async () => {
  const dir = scratch()
  const { code, stderr } = await cli([dir, "--exec", "sleep 1 &>/dev/null"])
  expect([code, left(dir)]).toEqual([2, []])
  expect(stderr).toMatch(/--exec has bash's &>.*> FILE 2>&1/s)
})

it("keeps the working path of choose within 50 bytes of the candidate", async () => {
  const [a, b, log] = [scratch(), scratch(), join(scratch(), "log")]
  const { code } = await workplace().run(["choose", a, b, "--exec", `pwd >> ${log}`, "--margin=100000", "--settle=0"])
  expect(code).toBe(0)
  expect(new Set(lines(log).map((path) => path.slice(0, a.length)))).toEqual(new Set([a, b]))
  for (const path of lines(log)) expect(path.length - a.length).toBeLessThanOrEqual(50)
})

it("flushes after each run, outside the figure, and shows a flush that is longer than the run", async (context) => {
  const obstacle = missing("faultfs") ?? missing("ext4")
  need(context, !obstacle, obstacle)
  const slow = await faultyStore()
  const disk = await forTest(mountLoop("ext4", { folder: slow.dir, size: 64 << 20 }))
  await slow.configure({ bytesPerSecond: 5e6 })
  const { stderr, result } = await cli([disk.dir, "--runs=1", "--exec", "head -c 10000000 /dev/urandom > file"])
  const { median, flush_s } = result.measurements.exec
  expect(flush_s[0]).toBeGreaterThan(Math.max(1.5, median))
  expect(stderr).toMatch(/your command.*then [\d.]+ s to flush its writes/)
})

it("a write error fails the flush only if it is from the run", async (context) => {
  const obstacle = missing("faultfs") ?? missing("ext4")
  need(context, !obstacle, obstacle)
  const faulty = await faultyStore()
  const disk = await forTest(mountLoop("ext4", { folder: faulty.dir, size: 64 << 20 }))
  // An overwrite with fdatasync needs no journal commit, so the file system stays healthy when it fails.
  const overwrite = `dd if=/dev/urandom of=${disk.dir}/other bs=4k count=1 conv=notrunc,fdatasync`
  execSync(`${overwrite} && sync -f ${disk.dir}`, { stdio: "ignore" })
  const failOneWrite = () => faulty.configure({ rules: [{ op: "write", errno: "EIO", times: 1 }] })
  await failOneWrite()
  expect(() => execSync(overwrite, { stdio: "pipe" })).toThrow(/Input.output error/)
  const earlier = await cli([disk.dir, "--runs=1", "--exec", "true"])
  expect(earlier.code, earlier.stderr).toBe(0)

  for (const flags of [["--exec"], ["--exec=true", "--prepare"]]) {
    const gate = join(scratch(), "gate")
    const command = `sync -f .; touch ${gate}; while [ -e ${gate} ]; do sleep 0.01; done; ! ${overwrite}`
    const running = cli([disk.dir, "--runs=1", ...flags, command])
    await until("the command to start", () => existsSync(gate))
    await failOneWrite()
    rmSync(gate)
    expect((await running).result.error.code).toBe("FLUSH_FAILED")
  }
})
