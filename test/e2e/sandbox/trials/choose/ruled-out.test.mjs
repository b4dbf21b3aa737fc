import { readdirSync } from "node:fs"
import { expect, test } from "vitest"
import { scratch } from "../../../../support/cli.mjs"
import { scratchOnDisk } from "../../../../support/folders.mjs"
import { faultyStore, forTest } from "../../../../support/mounts/for-test.mjs"
import { missing, mountTmpfs } from "../../../../support/mounts/index.mjs"
import { lacks } from "../../../../support/need.mjs"
import { bindStore, FOLDERS, workplace } from "../../../../support/trial.mjs"

/** The temporary folder may be memory or an overlay. */
async function choose(place, ...args) {
  const { code, stderr, result } = await place.run(["choose", ...args, "--settle=0", "--allow-volatile", "--json"])
  expect(code, stderr).toBe(0)
  place.expectNothingLeft()
  return result
}

test.skipIf(missing("faultfs") || lacks("git"))("a store that cannot run git keeps its other rows", async () => {
  const [good, bad] = [scratch(), await faultyStore({ rules: [{ op: "rename", errno: "ENOSYS" }] })]
  const { decision, stores } = await choose(workplace(), bad.dir, good, "--files=100")
  expect(decision).toMatchObject({ by: "agent_task", verdict: "winner", winner: good, rivals: [] })
  expect(decision.ruled_out).toEqual([{ name: bad.dir, reason: expect.stringMatching(/^cannot run git \(no rename/) }])
  expect(stores[0].measurements).toMatchObject({ agent_task: { status: "unsupported" }, tree_read: { status: "ok" } })
  expect(stores[1].measurements.agent_task.n).toBe(3)
})

test.skipIf(missing("rclone"))("a store that loses fsynced data is measured, and cannot win", async () => {
  const [place, dir] = [workplace(), scratch()]
  const options = '--config /dev/null --vfs-cache-mode full --vfs-write-back 1h --cache-dir "$BENCH_MOUNT.cache"'
  const file = place.storeFile({
    name: "rclone",
    mount: `rclone mount "$BACKING" "$BENCH_MOUNT" ${options} & echo $! > "$BENCH_MOUNT.pid"`,
    cut: 'kill -KILL "$(cat "$BENCH_MOUNT.pid")"',
  })
  const exec = `--exec=case $PWD in ${dir}/*) sleep 0.3; esac`
  const { decision, stores } = await choose(place, file, dir, exec, "--records=20", "--look-again=0")
  expect(decision).toMatchObject({ winner: dir, ruled_out: [{ name: "rclone", reason: "loses fsynced data" }] })
  expect(stores[0]).toMatchObject({ durability: { verdict: "lost" }, measurements: { exec: { status: "ok" } } })
  expect(stores[1]).not.toHaveProperty("durability")
})

test.skipIf(missing("bind")).each([
  [32, /^cannot be mounted again after a crash \(.*bad superblock/],
  [127, /^failed at your command/],
])("a mount command that exits %i after the cut", async (code, reason) => {
  const place = workplace()
  const { mount } = bindStore("")
  const file = place.storeFile(
    bindStore("fragile", {
      cut: 'touch "$BACKING/$BENCH_STORE/cut"',
      mount: `if [ -e "$BACKING/$BENCH_STORE/cut" ]; then echo bad superblock; exit ${code}; fi; ${mount}`,
    }),
  )
  const { decision, stores } = await choose(place, file, scratch(), "--exec=false", "--records=20")
  expect(decision.ruled_out[0]).toEqual({ name: "fragile", reason: expect.stringMatching(reason) })
  expect(stores[0].durability.error.message).toContain("bad superblock")
})

test("a mount that fails rules its store out, and one that never ends leaves no winner", async () => {
  const [place, dir] = [workplace(), scratch()]
  const broken = place.storeFile({ name: "broken", mount: "echo no route >&2; exit 1" })
  const slow = place.storeFile({ name: "slow", mount: "sleep 900" })
  const { decision } = await choose(place, broken, slow, dir, "--exec=true", "--budget=45")
  expect(decision).toMatchObject({
    verdict: "undecided",
    leader: dir,
    ruled_out: [{ name: "broken", reason: expect.stringMatching(/^cannot be used \(.*no route/) }],
    unmeasured: [{ name: "slow", reason: "was not ready within 15.0 s" }],
    budget_needed_s: 135,
  })
})

test.skipIf(missing("faultfs"))("a store that drops writes gets no figure, though the command succeeds", async () => {
  const [good, bad] = [scratch(), await faultyStore({ rules: [{ op: "write", ignore: true }] })]
  const { decision, stores } = await choose(workplace(), bad.dir, good, "--exec=echo text > file")
  expect(decision).toMatchObject({
    winner: good,
    ruled_out: [{ reason: expect.stringMatching(/^does not keep data/) }],
  })
  expect(stores[0].measurements.exec.status).toBe("failed")
})

test.skipIf(missing("faultfs") || missing("tmpfs"))("memory is ruled out, and still has a figure", async () => {
  const [memory, other] = [await forTest(mountTmpfs()), await faultyStore()]
  const { result } = await workplace().run(["choose", memory.dir, other.dir, "--exec=true", "--settle=0", "--json"])
  expect(result.decision).toMatchObject({
    winner: other.dir,
    ruled_out: [{ reason: expect.stringMatching(/^is memory/) }],
  })
  expect(result.stores[0].measurements.exec.status).toBe("ok")
})

test.skipIf(missing("faultfs"))("a leader that hangs is ruled out, and its folder is left to teardown", async () => {
  const [place, good, bad] = [workplace(), scratch(), await faultyStore()]
  const exec = `--exec=case $PWD in ${good}/*) sleep 0.3; esac`
  const running = place.start([
    "choose",
    bad.dir,
    good,
    exec,
    "--budget=80",
    "--settle=0",
    "--allow-volatile",
    "--json",
  ])
  await running.waitForStderr(/round 1:/)
  await bad.configure({ rules: [{ op: "*", hang: true }] })
  const { code, result } = await running.finished
  await bad.configure()
  expect(result.decision).toMatchObject({
    winner: good,
    ruled_out: [{ reason: expect.stringMatching(/^stopped answering/) }],
  })
  expect([code, result.error.code]).toEqual([1, "LEFT_BEHIND"])
  expect((await place.run(["teardown"])).code).toBe(0)
  expect(readdirSync(bad.dir)).toEqual([])
  place.expectNothingLeft()
})

test("a command or a provider that fails once costs only that turn", async () => {
  const [place, dir] = [workplace(), scratch()]
  const failingOnce = (name, call) => `echo >> ${place.home}/${name}; [ $(wc -l < ${place.home}/${name}) != ${call} ]`
  const file = place.storeFile({ ...FOLDERS, create: `${failingOnce("creates", 3)} && ${FOLDERS.create}` })
  const exec = `--exec=case $PWD in ${dir}/*) exit 1;; *) ${failingOnce("runs", 4)}; esac`
  const { decision, stores } = await choose(place, `disk@${file}`, dir, exec)
  expect(decision).toMatchObject({ winner: stores[0].name, ruled_out: [{ name: dir }], unmeasured: [] })
  expect(stores[0].warnings).toContainEqual({ code: "retaken", message: expect.stringMatching(/^2 turns failed/) })
})

test.skipIf(missing("faultfs"))("a directory that hangs from the start is ruled out", async () => {
  const [good, bad] = [scratch(), await faultyStore()]
  await bad.configure({ rules: [{ op: "*", hang: true }] })
  const { decision } = await choose(workplace(), bad.dir, good, "--exec=true", "--budget=50")
  await bad.configure()
  expect(decision).toMatchObject({ winner: good, ruled_out: [{ reason: "did not answer within 5.00 s" }] })
})

test("if the command fails everywhere, the verdict is none", async () => {
  const { decision, outcome } = await choose(workplace(), scratch(), scratch(), "--exec=exit 3")
  expect([outcome, decision.verdict, decision.winner]).toEqual(["completed", "none", null])
  expect(decision.ruled_out[0].reason).toMatch(/^failed at your command \(.*3/)
})

test.skipIf(missing("faultfs"))("if one store refuses O_DIRECT, all run buffered", async () => {
  const refusing = await faultyStore({ refuseDirect: "open" })
  const args = ["--by=write", "--size=64KiB", "--direct", "--margin=100000"]
  const { stores } = await choose(workplace(), scratchOnDisk(), refusing.dir, ...args)
  expect(stores.map(({ measurements: { write } }) => [write.status, write.direct])).toEqual(
    Array(2).fill(["ok", false]),
  )
})
