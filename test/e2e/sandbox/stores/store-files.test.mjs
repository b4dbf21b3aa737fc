import { spawn, spawnSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { readStoreFile } from "../../../../lib/sandbox/stores/store-file.ts"
import { root, scratch } from "../../../support/cli.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { missing, mountS3fs, startSshd } from "../../../support/mounts/index.mjs"
import { sshOnPath } from "../../../support/programs.mjs"
import { ALL_OK, bindStore, QUICK, workplace } from "../../../support/trial.mjs"

describe.skipIf(missing("bind"))("a store of commands", () => {
  test("gets its values as variables, unique where they should be, and its commit runs inside the timing", async () => {
    const place = workplace()
    const log = join(place.home, "log")
    const plain = bindStore("it's $(a) name")
    const logged = (step) =>
      `echo "${step} $BENCH_STORE \${BENCH_SANDBOX:--}" >> ${log}; ${plain[step] ?? "sleep 0.05"}`
    const steps = ["create", "mount", "unmount", "commit", "checkpoint", "branch", "delete"]
    const file = place.storeFile({ ...plain, ...Object.fromEntries(steps.map((step) => [step, logged(step)])) })
    const { code, result } = await place.run(["run", "--store", file, ...QUICK])
    expect(code).toBe(0)
    expect(result.stores[0].name).toBe("it's $(a) name")
    expect(statuses(result.stores[0])).toEqual(ALL_OK)
    expect(result.stores[0].measurements.create.calls.commit.min).toBeGreaterThanOrEqual(50)

    const lines = readFileSync(log, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "))
    const of = (step) => lines.filter(([name]) => name === step)
    expect(new Set(lines.map(([, store]) => store)).size).toBe(1)
    expect(new Set(of("mount").map(([, , sandbox]) => sandbox)).size).toBe(4)
    expect(of("unmount")).toHaveLength(of("mount").length)
    expect([lines[0][0], lines.at(-1)[0]]).toEqual(["create", "delete"])
    for (const step of ["create", "branch", "delete"]) expect(of(step)[0][2]).toBe("-")
    place.expectNothingLeft()
  })

  test("that says it mounted and did not is never measured, and the store beside it is", async () => {
    const place = workplace()
    const stores = [bindStore("liar", { mount: "true" }), bindStore("honest")].flatMap((one) => [
      "--store",
      place.storeFile(one),
    ])
    const { code, result } = await place.run(["run", ...stores, "--only", "create", "--stall-timeout", "8"])
    expect(code).toBe(1)
    expect(result.stores[0].measurements.create).toMatchObject({ status: "failed", error: { code: "NOT_MOUNTED" } })
    expect(result.stores[1].measurements.create.status).toBe("ok")
    place.expectNothingLeft()
  })

  test("whose mount goes away gives no figure of the disk beneath", async () => {
    const place = workplace()
    const file = place.storeFile(bindStore("fickle"))
    const commit = '[ ! -s "$BENCH_MOUNT/archil-bench/seq.sha256" ] || umount -l "$BENCH_MOUNT" || true'
    const { result } = await place.run([
      "run",
      "--store",
      file,
      "--only",
      "write",
      "--size",
      "1",
      "--runs",
      "2",
      "--commit",
      commit,
    ])
    expect(result.stores[0].measurements.write).toMatchObject({ status: "failed", error: { code: "NOT_MOUNTED" } })
  })

  test("with no delete is the user's: the run keeps to a folder of its own and removes that", async () => {
    const place = workplace()
    mkdirSync(join(place.backing, "archil-bench"))
    writeFileSync(join(place.backing, "archil-bench", "seq.bin"), "the user's")
    const file = place.storeFile({ name: "mine", mount: 'mount --bind "$BACKING" "$BENCH_MOUNT"' })
    const { code, result } = await place.run(["run", "--store", file, ...QUICK])
    expect(code).toBe(0)
    expect(statuses(result.stores[0])).toEqual({
      ...ALL_OK,
      visibility: "unsupported",
      provision: "unsupported",
      fork: "unsupported",
    })
    expect(readdirSync(place.backing, { recursive: true })).toEqual(["archil-bench", "archil-bench/seq.bin"])
    place.expectNothingLeft()
  })

  test("that never shows a marker keeps every round as more than the limit", async () => {
    const place = workplace()
    const mount =
      'mkdir "$BACKING/$BENCH_STORE/$BENCH_SANDBOX" && mount --bind "$BACKING/$BENCH_STORE/$BENCH_SANDBOX" "$BENCH_MOUNT"'
    const file = place.storeFile(bindStore("apart", { mount }))
    const { code, result } = await place.run([
      "run",
      "--store",
      file,
      "--only",
      "visibility",
      "--rounds",
      "2",
      "--timeout",
      "0.3",
      "--spread",
      "0.2",
    ])
    expect(code).toBe(0)
    expect(result.stores[0].measurements.visibility).toMatchObject({
      status: "timed-out",
      samples: [null, null],
      rounds: [{ delay_ms: 0 }, { delay_ms: 100 }],
    })
  })

  test("whose mount goes on in the background has that time in its fork", async () => {
    const place = workplace()
    const { mount } = bindStore("")
    const file = place.storeFile(
      bindStore("late", { mount: `if [ "$BENCH_BRANCH" ]; then (sleep 3; ${mount}) & else ${mount}; fi` }),
    )
    const { result } = await place.run(["run", "--store", file, ...QUICK, "--only", "fork"])
    expect(result.stores[0].measurements.fork.parts.mount[0]).toBeGreaterThan(2.9)
  })

  test("with create and no delete says that its stores stay, and a commit that fails leaves no folder", async () => {
    const place = workplace()
    const file = place.storeFile({
      name: "lasting",
      create: "true",
      mount: 'mount --bind "$BACKING" "$BENCH_MOUNT"',
      commit: "false",
    })
    const { result } = await place.run(["run", "--store", file, "--only", "create"])
    expect(result.stores[0].warnings.map(({ code }) => code)).toContain("no-delete")
    expect(result.left_behind).toEqual([])
    expect(readdirSync(place.backing)).toEqual([])
  })

  test("keeps a variable's value out of a host command's error and the mount's source", async () => {
    const place = workplace({ STORE_LOGIN: "canary" })
    const early = { name: "early", env: ["STORE_LOGIN"], create: 'echo "refused $STORE_LOGIN"; false', mount: "true" }
    const named = {
      name: "named",
      env: ["STORE_LOGIN"],
      delete: "true",
      mount: 'mount -t tmpfs "$STORE_LOGIN" "$BENCH_MOUNT"',
    }
    const stores = [early, named].flatMap((one) => ["--store", place.storeFile(one)])
    const { stdout, stderr, result } = await place.run(["run", ...stores, "--only", "create"])
    expect(result.stores[1].target.source).toBe("***")
    expect(stdout + stderr).not.toContain("canary")
  })

  test("hides a value of two lines that its commit prints in pieces, and that is written in a command", async () => {
    const place = workplace({ STORE_LOGIN: "canary-first\ncanary-second" })
    const commit = [
      `cp "$XDG_STATE_HOME"/*/*/*.jsonl ${place.home}/ledger # canary-second`,
      `echo "$STORE_LOGIN" | while read -r line; do printf 'line: %s\\r\\n' "$line"; sleep 0.05; done`,
      `printf %s "$STORE_LOGIN" | head -c 3; sleep 0.05; echo "$STORE_LOGIN" | tail -c +4`,
    ].join("\n")
    const file = place.storeFile(bindStore("talkative", { commit, env: ["STORE_LOGIN"] }))
    const args = ["run", "--store", file, "--only", "create", "--creates", "1", "--runs", "1"]
    const { code, stdout, stderr } = await place.run(args)
    expect(code, stderr).toBe(0)
    expect(stderr.match(/line: \*\*\*/g).length).toBeGreaterThanOrEqual(2)
    expect(stdout + stderr + readFileSync(join(place.home, "ledger"), "utf8")).not.toMatch(/ary-first|ary-second/)
  })

  test.for(["true", "false"])("keeps its commit command out of the result: %s", async (program) => {
    const place = workplace()
    const file = place.storeFile(bindStore("committing", { commit: `${program} -phunter2` }))
    const { stdout, result } = await place.run(["run", "--store", file, "--only", "create", "--creates", "1"])
    expect(result.stores[0].settings).toMatchObject({ commit: "***", commit_digest: expect.any(String) })
    expect(stdout).not.toContain("hunter2")
  })

  test("keeps its secrets out of the result, the ledger and the messages", async () => {
    const place = workplace({ STORE_LOGIN: "canary-from-the-environment" })
    const mount = `cp "$XDG_STATE_HOME"/*/*/*.jsonl ${place.home}/ledger; echo "$STORE_LOGIN" password=canary-inline; exit 3`
    const file = place.storeFile(bindStore("secretive", { mount, env: ["STORE_LOGIN"] }))
    const { stdout, stderr, result } = await place.run(["run", "--store", file, "--only", "create"])
    expect(result.stores[0].measurements.create.error.message).toContain("(exit 3)")
    expect(stdout + stderr + readFileSync(join(place.home, "ledger"), "utf8")).not.toContain("canary")
  })
})

describe("the example store files work", () => {
  const example = (name) => ["run", "--store", join(root, "examples", "stores", `${name}.json`), ...QUICK]

  /** Runs the file's mount and cut commands: the cut must leave the mount without its client. */
  async function expectCut(name, variables) {
    const { mount, cut } = readStoreFile(example(name)[2])
    const point = join(scratch(), "a mount")
    mkdirSync(point)
    const env = { ...process.env, ...variables, BENCH_STORE: ".", BENCH_BRANCH: ".", BENCH_MOUNT: point }
    const run = (command) => spawnSync("sh", ["-c", command], { env, stdio: "ignore" }).status
    // The client stays in the foreground.
    const client = spawn("sh", ["-c", mount], { env, stdio: "ignore" })
    try {
      await expect.poll(() => run('mountpoint -q "$BENCH_MOUNT"'), { timeout: 60_000 }).toBe(0)
      expect([run('ls "$BENCH_MOUNT"'), run(cut)]).toEqual([0, 0])
      await expect.poll(() => readdir(point).catch(({ code }) => code), { timeout: 10_000 }).toBe("ENOTCONN")
    } finally {
      run('fusermount3 -uz "$BENCH_MOUNT"')
      client.kill()
    }
  }

  test.skipIf(missing("sshfs"))("sshfs", async () => {
    const sshd = await startSshd()
    onTestFinished(sshd.stop)
    const place = workplace()
    const env = { STORE_HOST: sshd.host, STORE_PATH: place.backing, PATH: sshOnPath(scratch(), sshd.sshConfig) }
    const { code, result, stderr } = await place.run(example("sshfs"), { env })
    expect(code, stderr).toBe(0)
    expect(statuses(result.stores[0])).toEqual(ALL_OK)
    expect(result.stores[0].target.fs_type).toBe("fuse.sshfs")
    place.expectNothingLeft()
    await expectCut("sshfs", env)
  })

  test.skipIf(missing("rclone"))("rclone", async () => {
    const place = workplace({ RCLONE_CONFIG: "/dev/null" })
    const { code, result, stderr } = await place.run(example("rclone"), { env: { STORE_REMOTE: place.backing } })
    expect(code, stderr).toBe(0)
    expect(statuses(result.stores[0])).toEqual({ ...ALL_OK, fork: "unsupported" })
    place.expectNothingLeft()
    await expectCut("rclone", { ...place.env, STORE_REMOTE: place.backing })
  })

  test.skipIf(missing("s3fs"))(
    "s3fs",
    async () => {
      const own = await mountS3fs()
      onTestFinished(own.stop)
      const { bucket, endpoint, accessKey, secretKey } = own.server
      const place = workplace({
        STORE_BUCKET: bucket,
        STORE_URL: endpoint,
        AWS_ACCESS_KEY_ID: accessKey,
        AWS_SECRET_ACCESS_KEY: secretKey,
      })
      const { code, result, stderr } = await place.run(example("s3fs"))
      expect(code, stderr).toBe(0)
      expect(statuses(result.stores[0])).toEqual({ ...ALL_OK, provision: "unsupported", fork: "unsupported" })
      expect(readdirSync(own.dir, { recursive: true }).filter((name) => name.includes("store"))).toEqual([])
      place.expectNothingLeft()
      await expectCut("s3fs", place.env)
    },
    240_000,
  )
})
