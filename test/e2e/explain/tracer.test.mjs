// What the tracer counts.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { describe, expect, test } from "vitest"
import { parseResult } from "../../../dist/index.js"
import { bin, cli, scratch } from "../../support/cli.mjs"
import { faultyStore, forTest } from "../../support/mounts/for-test.mjs"
import { gvisorCommand, missing, mountBind } from "../../support/mounts/index.mjs"
import { lacks } from "../../support/need.mjs"
import { run } from "../../support/process.mjs"
import { schemaErrors } from "../../support/schema.mjs"
import { staticProgram } from "../../support/static-program.mjs"
import { counts, explained } from "./support.mjs"

const skip = missing("faultfs") ?? lacks("cc")

async function storeWith(folders, config) {
  const store = await faultyStore(config)
  for (const folder of folders) {
    mkdirSync(join(store.backing, folder), { recursive: true })
    writeFileSync(join(store.backing, folder, "file"), "some text\n")
  }
  return store
}

describe.skipIf(skip)("on a store", () => {
  test("each kind of call is counted once, also from a static program", async () => {
    const { dir } = await storeWith([])
    const program = await staticProgram(`
      struct stat s; char text[64];
      mkdir("d", 0777);
      int fd = open("d/a", O_CREAT | O_RDWR, 0666);
      write(fd, "abc", 3); pwrite(fd, "abc", 3, 3); fsync(fd); pread(fd, text, 3, 0);
      flock(fd, LOCK_EX); fchmod(fd, 0600); close(fd);
      stat("d/a", &s); stat("d/none", &s); open("d/none", O_RDONLY);
      rename("d/a", "d/b"); symlink("b", "d/c"); unlink("d/c");
      fd = open("d", O_RDONLY | O_DIRECTORY);
      syscall(SYS_getdents64, fd, text, sizeof text); close(fd);
      stat("/etc/passwd", &s); stat("/no/such/file", &s); write(1, "x", 1)`)
    const { explanation, result } = await explained(dir, [program])
    const once = ["mkdir", "create", "sync", "read", "lock", "attr", "stat", "rename", "link", "remove", "open", "list"]
    const expected = { ...Object.fromEntries(once.map((call) => [call, 1])), write: 2, close: 2, missing: 2 }
    expect(counts(explanation, "call")).toEqual(expected)
    expect(counts(explanation, "folder")).toEqual({ d: 18 })
    expect(counts(explanation, "program")).toEqual({ calls: 18 })
    expect(schemaErrors(result)).toEqual([])
  })

  test("a call counts however its path is spelled, and only if it is on the store", async () => {
    const { dir } = await storeWith(["a", "b"])
    const [outside, bound] = [scratch(), await forTest(mountBind(join(dir, "a")))]
    symlinkSync(join(dir, "a"), join(outside, "link"))
    symlinkSync("link/file", join(outside, "second"))
    const onStore = [
      "a/file",
      "./a//file",
      "b/../a/file",
      `${dir}/a/file`,
      `../${basename(dir)}/a/file`,
      `${outside}/link/file`,
      `${outside}/second`,
      `${bound.dir}/file`,
      "/proc/self/cwd/a/file",
      `/proc/self/root${dir}/a/file`,
    ]
    const elsewhere = [outside, `${dir}/..`, `${dir}-not-there/a`, "/etc/passwd"]
    const program = await staticProgram(`
      struct stat s;
      for (int i = 1; i < argc; i++) stat(argv[i], &s);
      int fd = open("a", O_PATH); chdir("/");
      fstatat(fd, "file", &s, 0); fstatat(fd, "/etc/passwd", &s, 0); stat("a/file", &s)`)
    const { explanation } = await explained(dir, [program, ...onStore, ...elsewhere])
    expect(counts(explanation, "call")).toEqual({ stat: onStore.length + 1, open: 1 })
    expect(counts(explanation, "folder")).toEqual({ a: onStore.length + 2 })
  })

  test("the calls of threads and child processes divide the time in which they overlap", async () => {
    const { dir } = await storeWith(["a"], { rules: [{ op: "getattr", match: "slow", delayMs: 100 }] })
    const program = await staticProgram(
      `pthread_t threads[3]; int child = fork();
      for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, look, 0);
      for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
      if (child) syscall(SYS_wait4, child, 0, 0, 0)`,
      `void *look(void *unused) {
        char name[64]; struct stat s;
        for (int i = 0; i < 5; i++) { sprintf(name, "a/slow-%ld-%d", syscall(SYS_gettid), i); stat(name, &s); }
        return 0;
      }`,
    )
    const { explanation } = await explained(dir, [program])
    const [lookups] = explanation.by_call
    expect(lookups).toMatchObject({ call: "missing", count: 30 })
    expect(lookups.mean_ms).toBeGreaterThan(90)
    expect(lookups.seconds).toBeCloseTo(explanation.store_s)
    expect(explanation.store_s).toBeLessThanOrEqual(explanation.wall_s)
  })

  test("the slow kind of call and its folder come first, with remedies that were not tried", async () => {
    const rules = [{ op: "getattr", match: "absent", delayMs: 200 }]
    const { dir } = await storeWith(["src", "packages/web/node_modules/left"], { rules })
    const script = `for i in $(seq 30); do test -e packages/web/node_modules/left/absent$i; test -e src/file; done`
    const { explanation, code } = await explained(dir, `cat packages/web/node_modules/left/file; ${script}`)
    expect(code).toBe(0)
    expect(explanation.verdict).toBe("store")
    expect(explanation.by_call[0]).toMatchObject({ call: "missing", count: 30 })
    expect(explanation.by_folder[0].folder).toBe("packages/web/node_modules")
    expect(explanation.remedies).toMatchObject([{ id: "local:packages/web/node_modules", verdict: "not-tried" }])
    expect(explanation.remedies[0].at_most_s).toBeGreaterThan(5.5)
  })

  test("a command that sleeps, or waits for a pipe or a lock on the store, gets no advice", async () => {
    const { dir } = await storeWith(["a"])
    const lock = "flock a/file sleep 1 & sleep 0.1; flock a/file true"
    const pipe = "mkfifo a/pipe; (sleep 1; echo x > a/pipe) & cat a/pipe"
    for (const script of ["cat a/file; sleep 1", lock, pipe]) {
      const { explanation } = await explained(dir, script)
      expect(explanation, script).toMatchObject({ verdict: "not-store", remedies: [] })
    }
  })

  test("a splice that waits for a pipe is not blamed on the store", async () => {
    const program = await staticProgram(`int ends[2]; pipe(ends);
      if (fork() == 0) { sleep(1); write(ends[1], "x", 1); return 0; }
      if (splice(ends[0], 0, creat("file", 0666), 0, 1, 0) != 1) return 1;
      wait(0)`)
    const { explanation } = await explained((await storeWith([])).dir, [program])
    expect(explanation).toMatchObject({ verdict: "unknown", unseen: [{ code: "pipe-copy" }], remedies: [] })
  })

  test("the time on another slow mount is named, and not counted as the store's", async () => {
    const [store, other] = [await storeWith([]), await storeWith(["a"], { rules: [{ op: "open", delayMs: 500 }] })]
    const { stdout } = await cli(["explain", "--", "cat", join(other.dir, "a/file")], { cwd: store.dir })
    expect(stdout.replace(/\s+/g, " ")).toMatch(/^The store is not the reason.* outside the store, on the fuse.faultfs/)
  })

  test("no argument, file name or content reaches the result", async () => {
    const { dir } = await storeWith(["a"])
    writeFileSync(join(dir, "a/hunter1"), "hunter2")
    const script = "cat a/hunter1 > hunter3; cat hunter4/x; ls hunter5; touch hunter6 hunter7/node_modules/x; true"
    const { stdout, stderr } = await explained(dir, ["sh", "-c", script, "hunter8"], { env: { TOKEN: "hunter9" } })
    expect(stderr).toContain("hunter5")
    expect(stdout).not.toContain("hunter")
  })

  test("thousands of folders leave the sums whole and the result small", async () => {
    const { dir } = await storeWith([])
    const program = await staticProgram(
      `char name[16]; for (int i = 0; i < 3000; i++) { sprintf(name, "d%d", i); mkdir(name, 0777); }`,
    )
    const { explanation } = await explained(dir, [program])
    expect(explanation.by_folder.length).toBeLessThanOrEqual(31)
    expect(explanation.by_folder.reduce((sum, { count }) => sum + count, 0)).toBe(3000)
  })

  test("what makes no file call is named", async () => {
    const { dir } = await storeWith(["a"], { rules: [{ op: "read", delayMs: 600 }] })
    const mapping = await staticProgram(
      `volatile char *text = mmap(0, 4096, PROT_READ, MAP_SHARED, open("a/file", O_RDONLY), 0); return *text != 's'`,
    )
    const { explanation } = await explained(dir, [mapping])
    expect(explanation.verdict).toBe("store")
    expect(explanation.page_faults_s).toBeGreaterThan(explanation.store_s)

    const ring = await staticProgram("char parameters[120] = {0}; syscall(425, 8, parameters); sleep(1)")
    const { stdout } = await cli(["explain", "--", ring], { cwd: dir })
    expect(stdout.replace(/\s+/g, " ")).toMatch(
      /^The reason may lie in what could not be seen.*calls did through io_uring/,
    )
  })

  test.skipIf(missing("gvisor"))("under gVisor it stops at every call, and says so", async () => {
    const { dir } = await storeWith(["a"], { rules: [{ op: "getattr", match: "absent", delayMs: 50 }] })
    const script = "for i in $(seq 20); do test -e a/absent$i; done; cat a/file"
    const command = [process.execPath, bin, "explain", "--json", "--", "sh", "-c", script]
    const { argv } = await forTest(gvisorCommand(command, { binds: [dir], cwd: dir }))
    const saved = join(scratch(), "result.json")
    writeFileSync(saved, await run(argv))
    const { explanation } = parseResult(await run(["cat", saved]))
    expect(explanation).toMatchObject({ verdict: "store", tracer: { method: "ptrace" } })
    expect(explanation.by_call[0]).toMatchObject({ call: "missing", count: 20 })
    expect((await cli(["compare", saved])).stdout).toContain("Under gVisor a seccomp filter cannot be used")
  })
})
