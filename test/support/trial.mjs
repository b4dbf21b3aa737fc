import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, vi } from "vitest"
import { cli, scratch, startCli } from "./cli.mjs"

/** Every row but npm's, which has its own test, at a size that takes no time. */
export const QUICK = [
  ...["--only", "create,write,read,visibility,provision,fork", "--size", "1MiB", "--creates", "5"],
  ...["--runs", "1", "--rounds", "1", "--spread", "0", "--settle", "0"],
]

/** A state folder, a temporary folder and a backing folder of its own, so that a test sees what a run leaves. */
export function workplace(extra = {}) {
  const home = scratch()
  const [state, temporary, backing] = ["state", "tmp", "backing"].map((name) => join(home, name))
  for (const folder of [temporary, backing]) mkdirSync(folder)
  const env = { XDG_STATE_HOME: state, TMPDIR: temporary, BACKING: backing, ...extra }
  const list = (folder) => (existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
  const mounts = () =>
    readFileSync("/proc/self/mountinfo", "utf8")
      .split("\n")
      .filter((line) => line.includes(home))
  // Runs before `home` is removed, so that a failed test deletes nothing through a mount.
  onTestFinished(async () => {
    if (list(state).some((name) => name.endsWith(".jsonl"))) await cli(["teardown"], { env })
  })
  return {
    home,
    backing,
    env,
    mounts,
    ledgers: () =>
      list(state)
        .filter((name) => name.endsWith(".jsonl"))
        .map((name) => join(state, name)),
    run: (args, options) => cli(args, { ...options, env: { ...env, ...options?.env } }),
    start: (args, options) => startCli(args, { ...options, env: { ...env, ...options?.env } }),
    /** Starts a run, and sends it a signal while its first create is being timed. */
    async signalMidway(args, signal) {
      const running = this.start([...args, "--only", "create", "--commit", "echo in; sleep 600"])
      await running.waitForStderr(/^in$/m)
      running.child.kill(signal)
      return running.finished
    },
    /** For a trial that runs in this process. */
    enter() {
      for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value)
      onTestFinished(() => vi.unstubAllEnvs())
    },
    storeFile(content) {
      const path = join(home, `${content.name}.json`)
      writeFileSync(path, JSON.stringify(content))
      return path
    },
    expectNothingLeft() {
      expect(mounts()).toEqual([])
      const ours = (name) => /archil-bench-[0-9a-f]{16}|archil-bench\/[0-9a-f]{10}-\d|\.jsonl$/.test(name)
      expect([state, temporary, backing].flatMap(list).filter(ours)).toEqual([])
    },
  }
}

/** A store of bind mounts under $BACKING that can do every row. */
export function bindStore(name, changes = {}) {
  return {
    name,
    shared: true,
    create: 'mkdir -p "$BACKING/$BENCH_STORE/data"',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the shell's
    mount: 'mount --bind "$BACKING/$BENCH_STORE/${BENCH_BRANCH:-data}" "$BENCH_MOUNT"',
    unmount: 'umount "$BENCH_MOUNT"',
    checkpoint: 'cp -a "$BENCH_MOUNT" "$BACKING/$BENCH_STORE/$BENCH_CHECKPOINT"',
    branch: 'cp -a "$BACKING/$BENCH_STORE/$BENCH_CHECKPOINT" "$BACKING/$BENCH_STORE/$BENCH_BRANCH"',
    delete: 'rm -rf "$BACKING/$BENCH_STORE"',
    ...changes,
  }
}

export const ALL_OK = { create: "ok", write: "ok", read: "ok", visibility: "ok", provision: "ok", fork: "ok" }

/** A provider file whose sandboxes are folders under $BACKING. */
export const FOLDERS = {
  name: "folders",
  create: 'mkdir "$BACKING/$BENCH_SANDBOX"',
  exec: 'cd "$BACKING/$BENCH_SANDBOX" && sh',
  delete: 'rmdir "$BACKING/$BENCH_SANDBOX"',
}
