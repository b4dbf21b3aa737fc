import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { missing } from "../../../support/mounts/index.mjs"
import { bindStore, QUICK, workplace } from "../../../support/trial.mjs"

const CLIENT = 'bindfs -f "$BACKING/$BENCH_STORE/data" "$BENCH_MOUNT"'
const CREATE = ["--only", "create", "--creates=2"]

describe.skipIf(missing("bindfs"))("a mount command", () => {
  test.each([
    ["stays in the foreground", `sleep 0.2; ${CLIENT}`],
    ["stays in the foreground, in a pipeline", `${CLIENT} 2>&1 | cat`],
  ])("that %s works, and the wait to be sure of that is in no figure", async (_, mount) => {
    const place = workplace()
    const { code, stderr, result } = await place.run([
      "run",
      "--store",
      place.storeFile(bindStore("fg", { mount })),
      ...CREATE,
    ])
    expect(code, stderr).toBe(0)
    expect(result.stores[0].target.fs_type).toMatch(/^fuse/)
    expect(result.timings.mount[0]).toBeLessThan(9)
    place.expectNothingLeft()
  })

  test.each([
    ["a daemon", CLIENT.replace("-f ", "")],
    ["a client in the background", `${CLIENT} & until mountpoint -q "$BENCH_MOUNT"; do sleep 0.01; done`],
  ])("that has more to do after it starts %s is waited for", async (_, start) => {
    const place = workplace()
    const file = place.storeFile(bindStore("later", { mount: `${start}; sleep 1; echo too late >&2; exit 3` }))
    const { result } = await place.run(["run", "--store", file, ...CREATE])
    expect(result.stores[0].measurements.create.error.message).toMatch(/mount command of later \(exit 3\)\. too late/)
    place.expectNothingLeft()
  })

  test("that leaves a daemon with no environment loses it with the sandbox", async () => {
    const place = workplace()
    const pid = join(place.home, "pid")
    const plain = bindStore("daemon")
    const mount = `env -i setsid -f sh -c 'echo $$ > ${pid}; exec sleep 600'; ${plain.mount}`
    expect((await place.run(["run", "--store", place.storeFile({ ...plain, mount }), ...CREATE])).code).toBe(0)
    const stat = `/proc/${readFileSync(pid, "utf8").trim()}/stat`
    expect(existsSync(stat) ? readFileSync(stat, "utf8") : ") Z").toContain(") Z")
  })
})

describe.skipIf(missing("bind"))("a store file's commands", () => {
  test.each(["native", "js"])("are in no argument list, with the %s engine", async (engine) => {
    const place = workplace()
    const log = join(place.home, "log")
    const plain = { ...bindStore("quiet"), commit: "true", cut: 'umount -l "$BENCH_MOUNT"' }
    const steps = ["create", "mount", "unmount", "commit", "checkpoint", "branch", "cut", "delete"]
    const watched = (step) =>
      `: hunter${process.pid}; { echo "step ${step}"; ps -eww -o args; } >> ${log}; ${plain[step]}`
    const file = place.storeFile({ ...plain, ...Object.fromEntries(steps.map((step) => [step, watched(step)])) })
    const trial = ["--durability", "--records=2", "--look-again=0", "--commit=true"]
    await place.run(["run", "--store", file, ...QUICK, ...trial, "--engine", engine])
    const seen = readFileSync(log, "utf8")
    expect(new Set(seen.match(/(?<=^step )\w+$/gm))).toEqual(new Set(steps))
    expect(seen).toContain("--archil-bench-agent")
    expect(seen).not.toContain(`hunter${process.pid}`)
  })

  test("are refused if sh would not wait for a timed one", async () => {
    const place = workplace()
    const { code, stderr } = await place.run([
      "run",
      "--store",
      place.storeFile(bindStore("x", { commit: "sync &>/dev/null" })),
    ])
    expect(code).toBe(2)
    expect(stderr).toMatch(/"commit" in \S+ has bash's &>/)
  })
})
