import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { compare, render } from "../../../../dist/report.js"
import { scratch } from "../../../support/cli.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { DESCRIBE, describeTree, project } from "../../../support/project.mjs"
import { bindStore, FOLDERS, workplace } from "../../../support/trial.mjs"

const linesOf = (path) => readFileSync(path, "utf8").trim().split("\n")

/** A store whose mount takes 0.3 s, and is logged. */
function loggedStore(place, name = "bind", more = {}) {
  const log = join(scratch(), "log")
  const mount = `echo "mount$BENCH_OPTIONS" >> ${log}; sleep 0.3; ${bindStore(name).mount}`
  return { log, file: place.storeFile(bindStore(name, { mount, ...more })) }
}

describe("in a sandbox that cannot read the project", () => {
  const providerFile = (place) => {
    writeFileSync(join(place.home, "folders.json"), JSON.stringify(FOLDERS))
    return join(place.home, "folders.json")
  }

  test("the copy arrives whole", async () => {
    const place = workplace()
    const root = project({
      "a/big": randomBytes(5_000_000),
      empty: "",
      z: "last",
      link: { link: "z" },
      self: (at) => `${at}/z`,
    })
    const seen = join(scratch(), "seen")
    const exec = `test "$(cat self)" = "$PWD/z" && ${DESCRIBE} > ${seen}`
    const { result } = await place.run(["run", providerFile(place), "--workspace", root, "--exec", exec, "--runs=1"])
    expect(result.stores[0].measurements.exec).toMatchObject({ status: "ok", workspace: { files: 5 } })
    const withoutChecksum = (text) => text.replace(/^\d+ \d+ \.\/self\n/m, "")
    expect(withoutChecksum(readFileSync(seen, "latin1"))).toBe(withoutChecksum(describeTree(root)))
    place.expectNothingLeft()
  })

  test("--dry-run says what would be sent", async () => {
    const place = workplace()
    const args = [
      "run",
      providerFile(place),
      "--workspace",
      project({ ".env": "K=1", a: "a" }),
      "--exec=true",
      "--dry-run",
    ]
    const { stdout, stderr } = await place.run(args)
    expect(JSON.parse(stdout).plan.workspace).toMatchObject({ files: 2, bytes: 4, sent_to: ["folders"] })
    expect(stderr).toMatch(/with \.env[\s\S]*send all of the workspace to folders/)
  })
})

describe.skipIf(missing("tmpfs"))("on a store that each sandbox mounts", () => {
  test("--cold mounts again for --prepare and for --exec, at one path, and is not ranked against warm", async () => {
    const place = workplace()
    const { log, file } = loggedStore(place)
    const commands = [
      "--prepare",
      `echo prepare >> ${log}; pwd > made`,
      "--exec",
      `echo exec >> ${log}; test "$(cat made)" = "$PWD"`,
    ]
    const args = ["run", "--store", file, "--workspace", project(), ...commands, "--runs=2"]
    const cold = await place.run([...args, "--cold"])
    expect(linesOf(log).join(" ")).toBe("mount mount prepare mount exec mount prepare mount exec")
    expect(cold.result.stores[0].measurements.exec).toMatchObject({ cache: "cold", n: 2, sandboxes: 2 })
    expect(cold.result.stores[0].measurements.exec.median).toBeLessThan(0.3)
    expect(cold.stderr).toMatch(/cold\s+\(a\s+new\s+sandbox/)
    const warm = await place.run(args)
    expect(warm.result.stores[0].measurements.exec.cache).toBe("warm")
    const { rows } = compare([cold, warm].map(({ stdout }, at) => ({ name: `r${at}`, content: stdout })))
    expect(rows[0].cells[1].against_first.verdict).toBe("not comparable")
    place.expectNothingLeft()
  })

  test("git status saves no index for the next cold run", async () => {
    const [place, root, log] = [workplace(), project(), join(scratch(), "log")]
    execFileSync("sh", ["-c", "git init -q && git add -A"], { cwd: root })
    const exec = `--exec=touch -d @1$$ src/a.txt; git status; cksum .git/index >> ${log}`
    await place.run(["run", "--store", loggedStore(place).file, "--workspace", root, exec, "--cold", "--runs=2"])
    const [first, second] = linesOf(log)
    expect(second).toBe(first)
  })

  test("a warm attach beside a cold one is labelled, and is not ranked", async () => {
    const place = workplace()
    const stores = ["--store", loggedStore(place).file, "--store", scratch()]
    const { stdout, stderr } = await place.run(["run", ...stores, "--only=attach", "--files=100,200", "--rounds=1"])
    expect(stderr).toMatch(/attach on bind: 100 files, cold[\s\S]*attach on \S+:\s+100\s+files,\s+warm/)
    const html = render(JSON.parse(stdout), "html")
    expect(html).toContain("the stores did not all do the same work")
    expect(html).toMatch(/Warm, and not comparable with the others: \S*\//)
  })

  test("without a workspace, each cold run has a new folder that --prepare has filled", async () => {
    const place = workplace()
    const args = [
      "--store",
      loggedStore(place).file,
      "--prepare=mkdir made",
      "--exec=test -d made",
      "--cold",
      "--runs=2",
    ]
    expect((await place.run(["run", ...args])).result.stores[0].measurements.exec).toMatchObject({ status: "ok", n: 2 })
  })

  test("attach is the sum of its parts, at each size, and shares its checkout with agent_resume", async () => {
    const place = workplace()
    const { file } = loggedStore(place)
    const { code, result, stderr } = await place.run([
      "run",
      "--store",
      file,
      "--only=attach,agent_resume",
      "--files=300,100",
      "--rounds=1",
    ])
    const { attach, agent_resume } = result.stores[0].measurements
    expect([code, agent_resume.files, attach.files, attach.cache]).toEqual([0, 100, 100, "cold"])
    const { sandbox, mount, command } = attach.parts
    expect(attach.median).toBeCloseTo(sandbox[0] + mount[0] + command[0], 4)
    expect(mount[0]).toBeGreaterThanOrEqual(0.3)
    expect(attach.sizes).toMatchObject([
      { files: 100, status: "ok", median: attach.median },
      { files: 300, status: "ok", median: expect.any(Number) },
    ])
    expect(stderr).toMatch(/of which mount[\s\S]*attach, 300 files/)
    expect(render(result, "html")).toContain("attach: time against size")
    place.expectNothingLeft()
  })

  test("choose --by attach counts the mount, and names a variant's options", async () => {
    const place = workplace()
    const mount = `sleep 0$BENCH_OPTIONS; ${bindStore("").mount}`
    const file = place.storeFile(bindStore("bind", { mount, variants: { slow: "1.5" } }))
    const { result } = await place.run([
      "choose",
      `${file}#slow`,
      file,
      "--by=attach",
      "--files=100",
      "--budget=30s",
      "--json",
    ])
    expect(result.decision).toMatchObject({ by: "attach", leader: "bind", ruled_out: [], unmeasured: [] })
    expect(result.stores[0].measurements.attach.median).toBeGreaterThan(1.5)
    expect(render(result, "markdown")).toMatch(/bind\\?#slow has the options 1\.5/)
    place.expectNothingLeft()
  })

  test("choose --cold has no warm-up, and copies the workspace once", async () => {
    const place = workplace()
    const files = ["a", "b"].map((name) => place.storeFile(bindStore(name)))
    const { result } = await place.run([
      "choose",
      ...files,
      "--workspace",
      project(),
      "--exec=cat src/a.txt",
      "--cold",
      "--budget=20s",
      "--json",
    ])
    for (const { measurements } of result.stores) {
      expect(measurements.exec).toMatchObject({ status: "ok", cache: "cold" })
      expect(measurements.exec.first_s).toBeUndefined()
    }
    expect(result.timings.workspace_copy).toHaveLength(2)
    place.expectNothingLeft()
  })

  test("teardown removes a variant's store", async () => {
    const place = workplace()
    const remove = `test "$BENCH_OPTIONS" = -x && ${bindStore("").delete}`
    const { file } = loggedStore(place, "bind", { variants: { x: "-x" }, delete: remove })
    await place.signalMidway(["run", "--store", `${file}#x`], "SIGKILL")
    expect((await place.run(["teardown"])).code).toBe(0)
    place.expectNothingLeft()
  })
})

test("on a directory, attach is warm, and a size that would pass --row-timeout is skipped with its estimate", async () => {
  const place = workplace()
  const args = [
    "run",
    "--store",
    place.backing,
    "--only=attach",
    "--files=100,1000000",
    "--rounds=1",
    "--row-timeout=10",
  ]
  const { code, result, stderr } = await place.run(args)
  const { cache, sizes } = result.stores[0].measurements.attach
  expect([code, cache, sizes[1].status, sizes[1].median]).toEqual([0, "warm", "skipped", null])
  expect(sizes[1].estimate_s).toBeGreaterThan(10)
  expect(stderr).toMatch(/1,000,000 files:\s+skipped/)
})

test.skipIf(missing("faultfs"))("a size whose checkout passes --row-timeout is skipped, and is no fault", async () => {
  const { dir } = await faultyStore({ rules: [{ op: "create", delayMs: 80 }] })
  const args = ["--only=attach", "--files=100,3000", "--rounds=1", "--row-timeout=12"]
  const { code, result } = await workplace().run(["run", "--store", dir, ...args])
  expect([code, result.stores[0].measurements.attach.sizes[1].status]).toEqual([0, "skipped"])
})

test("choose warms one copy on each directory", async () => {
  const place = workplace()
  const args = [
    "choose",
    scratch(),
    scratch(),
    "--workspace",
    project(),
    "--exec=cat src/a.txt",
    "--budget=10s",
    "--json",
  ]
  const { result } = await place.run(args)
  for (const { measurements } of result.stores)
    expect(measurements.exec).toMatchObject({ cache: "warm", first_s: expect.any(Number) })
  expect(result.timings.workspace_copy).toHaveLength(2)
})

test("--dry-run names a variant's options", async () => {
  const place = workplace()
  const { file } = loggedStore(place, "bind", { variants: { x: "-o fast" } })
  const { stderr } = await place.run(["run", "--store", `${file}#x`, "--dry-run"])
  expect(stderr).toContain("give bind#x the options -o fast")
})

test("bad usage names its cause", async () => {
  const place = workplace()
  const [dir, root] = [place.backing, project()]
  const file = place.storeFile(bindStore("bind", { variants: { x: "-x" } }))
  const alias = join(scratch(), "alias")
  symlinkSync(join(root, "src"), alias)
  const cases = [
    [["run", "--store", dir, "--exec=true", "--cold"], /is a plain directory/],
    [["choose", dir, file, "--exec=true", "--cold"], /is a plain directory/],
    [["choose", dir, file, "--by=attach"], /--by attach needs a new mount/],
    [["run", "--store", file, "--cold"], /--cold needs --exec/],
    [["run", "--only=agent", "--files=100,200"], /takes a list only/],
    [["run", "--only=attach", "--files=1,000"], /from 100/],
    [["run", "--store", join(root, "src"), "--workspace", root, "--exec=true"], /inside the workspace/],
    [["run", "--store", alias, "--workspace", root, "--exec=true"], /inside the workspace/],
    [["run", "--scratch", join(alias, "new"), "--workspace", root, "--exec=true"], /inside the workspace/],
    [["run", "--store", `${file}#y`], /no variant "y"; it has x/],
    [["run", "--store", `${file}#x`], /would change nothing/],
  ]
  for (const [args, message] of cases) {
    expect(await place.run(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) })
  }
})
