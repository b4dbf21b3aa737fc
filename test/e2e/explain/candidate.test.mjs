// `explain` on a candidate, and `--try`. The stores' delays make each verdict plain, however busy the machine is.
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { cli, scratch } from "../../support/cli.mjs"
import { faultyStore } from "../../support/mounts/for-test.mjs"
import { missing } from "../../support/mounts/index.mjs"
import { run } from "../../support/process.mjs"
import { describeTree, project } from "../../support/project.mjs"
import { schemaErrors } from "../../support/schema.mjs"
import { bindStore, workplace } from "../../support/trial.mjs"
import { counts } from "./support.mjs"

const oneLine = (text) => text.replace(/\s+/g, " ")
const byId = ({ remedies }) => Object.fromEntries(remedies.map((remedy) => [remedy.id, remedy]))

const MODULES = Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`node_modules/a/module${at}`, `${at}\n`]))
const slowModules = (delayMs) => faultyStore({ rules: [{ op: "open", match: "module", delayMs }] })

describe.skipIf(missing("faultfs"))("on a candidate", () => {
  test("only the command is counted, not the copy or --prepare, and compare shows the same report", async () => {
    const [place, { dir, backing }] = [workplace(), await slowModules(100)]
    const out = join(scratch(), "result.json")
    const work = ["--workspace", project(MODULES), "--prepare", "mkdir made", "--exec", "cat node_modules/a/*"]
    const { code, stdout } = await place.run(["explain", dir, ...work, "--out", out])
    expect(code).toBe(0)
    const result = JSON.parse(readFileSync(out, "utf8"))
    expect(schemaErrors(result)).toEqual([])
    expect(counts(result.explanation, "call")).not.toHaveProperty("mkdir")
    expect(counts(result.explanation, "call")).not.toHaveProperty("create")
    expect(result.explanation.by_call[0].call).toBe("open")
    expect(oneLine(stdout)).toMatch(
      /went to waiting for .* in node_modules.*Put node_modules on the local disk.*add --try/,
    )
    expect((await cli(["compare", out])).stdout).toBe(stdout)
    expect(readdirSync(backing)).toEqual([])
    place.expectNothingLeft()
  })

  test("without --exec it traces the agent's task", async () => {
    const [place, { dir }] = [workplace(), await faultyStore({ rules: [{ op: "create", delayMs: 5 }] })]
    const { result } = await place.run(["explain", dir, "--files=100", "--json"])
    expect(result.explanation).toMatchObject({ subject: "task", verdict: "store" })
    expect(counts(result.explanation, "call").create).toBeGreaterThanOrEqual(100)
    expect(counts(result.explanation, "program")).toHaveProperty("git")
    place.expectNothingLeft()
  })

  test("a command that fails exits 1, and nothing is tried", async () => {
    const [place, { dir }] = [workplace(), await faultyStore()]
    const { code, stdout, stderr } = await place.run(["explain", dir, "--exec", "exit 4", "--try"])
    expect([code, stdout]).toEqual([1, ""])
    expect(oneLine(stderr)).toMatch(/exit 4.*--exec 'COMMAND \|\| true'/)
    place.expectNothingLeft()
  })

  test("--try runs nothing more when the store is not the reason", async () => {
    const [place, { dir }, log] = [workplace(), await faultyStore(), join(scratch(), "log")]
    const { result } = await place.run(["explain", dir, "--exec", `echo >> ${log}; sleep 1`, "--try", "--json"])
    expect(result.explanation).toMatchObject({ verdict: "not-store", remedies: [] })
    expect(readFileSync(log, "utf8")).toBe("\n")
  })

  test("--try proves a local folder, and its lines give the same files without the store", async () => {
    const [place, store, workspace] = [workplace(), await slowModules(200), project(MODULES)]
    const before = describeTree(workspace)
    const exec = 'test "$(cat node_modules/a/* | xargs)" = "1 2 3 4 5"'
    const { result } = await place.run([
      "explain",
      store.dir,
      "--workspace",
      workspace,
      "--exec",
      exec,
      "--try",
      "--json",
    ])
    const remedy = byId(result.explanation)["local:node_modules"]
    expect(remedy, remedy.reason).toMatchObject({ verdict: "faster", fill_s: expect.any(Number) })
    expect(remedy.ratio).toBeGreaterThan(3)
    expect(describeTree(workspace)).toBe(before)
    expect(readdirSync(store.backing)).toEqual([])
    place.expectNothingLeft()

    const lines = remedy.apply.join("\n").replaceAll("/tmp/", `${scratch()}/`).replace("sudo ", "")
    const script = `set -e\n${lines}\n${exec}\nmountpoint -q node_modules`
    await run(["unshare", "--mount", "sh", "-c", script], { cwd: project(MODULES) })
  })

  test("--try advises no local folder that is faster only because the command skips it", async () => {
    const [place, { dir }] = [workplace(), await slowModules(200)]
    const modules = {
      ...MODULES,
      ...Object.fromEntries([...Array(50).keys()].map((at) => [`node_modules/b/${at}`, ""])),
    }
    const work = ["--workspace", project(modules), "--exec", "find . -xdev -type f -exec cat {} +"]
    const { result } = await place.run(["explain", dir, ...work, "--try", "--json"])
    expect(result.explanation.remedies).toMatchObject([{ verdict: "failed", reason: expect.stringContaining("skips") }])
  })

  test("--try races the variants, and says what the faster one loses", async () => {
    const [place, slow] = [workplace(), await slowModules(200)]
    const folder = '"$(test "$BENCH_OPTIONS" = fast && echo "$BACKING" || echo "$SLOW")/$BENCH_STORE"'
    const file = place.storeFile(
      bindStore("two", {
        variants: { fast: "fast", same: "same" },
        create: `mkdir ${folder}`,
        mount: `mount --bind ${folder} "$BENCH_MOUNT"`,
        cut: 'test "$BENCH_OPTIONS" != fast || find "$BENCH_MOUNT" -type f -delete',
        delete: `rm -r ${folder}`,
      }),
    )
    const work = ["--workspace", project({ module1: "", module2: "", module3: "" }), "--exec", "cat module*"]
    const out = join(scratch(), "result.json")
    const flags = ["--try", "--budget=3m", "--out", out]
    const { stdout, code } = await place.run(["explain", file, ...work, ...flags], { env: { SLOW: slow.dir } })
    expect(code).toBe(0)
    const remedies = byId(JSON.parse(readFileSync(out, "utf8")).explanation)
    expect(remedies["variant:fast"]).toMatchObject({ verdict: "faster", apply: ["BENCH_OPTIONS=fast"] })
    expect(remedies["variant:same"].verdict).toBe("no-gain")
    expect(oneLine(stdout)).toMatch(/^Use the variant fast: .* × faster.* But it loses fsynced data.*No gain: same\./)
    place.expectNothingLeft()
  }, 300_000)

  test("--dry-run runs nothing", async () => {
    const [place, { dir, backing }] = [workplace(), await faultyStore()]
    const { stdout } = await place.run(["explain", dir, "--exec", `touch ${backing}/ran`, "--try", "--dry-run"])
    expect(oneLine(stdout)).toContain("race each remedy")
    expect(readdirSync(backing)).toEqual([])
  })
})
