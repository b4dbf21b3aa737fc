import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, test } from "vitest"
import { measure } from "../../../dist/index.js"
import { cli, codes, scratch } from "../../support/cli.mjs"
import { faultyStore, forTest } from "../../support/mounts/for-test.mjs"
import { missing, mountRclone, mountS3fs, mountTmpfs } from "../../support/mounts/index.mjs"
import { DESCRIBE, describeTree, project } from "../../support/project.mjs"

const run = (dir, root, exec, flags = [], options = {}) =>
  cli([dir, "--workspace", root, "--exec", exec, "--runs=1", ...flags], options)

test("the copy has the names, contents, modes, times and links of the original", async () => {
  const root = project({
    "big.bin": randomBytes(700_000),
    empty: "",
    "a b/it's $x\n.txt": "odd",
    "bin/tool": "#!/bin/sh\n",
    "locked/file": "x",
    "a/b/c/d": "deep",
    link: { link: "a/b" },
    dangling: { link: "nowhere" },
  })
  mkdirSync(join(root, "hollow"))
  writeFileSync(Buffer.from(`${root}/\xff\xfe`, "latin1"), "not UTF-8")
  for (const [name, mode] of Object.entries({ "bin/tool": 0o777, empty: 0o400, locked: 0o555, ".": 0o750 }))
    chmodSync(join(root, name), mode)
  for (const name of ["big.bin", "a/b", "."]) utimesSync(join(root, name), 1e9, 1e9)
  const [dir, seen] = [scratch(), join(scratch(), "seen")]
  const { code, result } = await run(dir, root, `${DESCRIBE} > ${seen}`)
  expect(code).toBe(0)
  expect(readFileSync(seen, "latin1")).toBe(describeTree(root))
  expect(result.measurements.exec).toMatchObject({ cache: "warm", workspace: { files: 9, bytes: 700_027 } })
  expect(readdirSync(dir)).toEqual([])
  chmodSync(join(root, "locked"), 0o755)
})

test("all runs share one copy, also through the library", async () => {
  const log = join(scratch(), "log")
  const options = { workspace: project(), prepare: "echo p >> n", exec: `echo e >> n; cat n > ${log}`, runs: 2 }
  expect(await measure("exec", scratch(), options)).toMatchObject({ status: "ok", n: 2 })
  expect(readFileSync(log, "utf8")).toBe("p\ne\np\ne\n")
})

test("no link, script, variable or repository leads back to the original", async () => {
  const root = project({
    data: "original\n",
    absolute: (at) => ({ link: `${at}/data` }),
    around: { link: "../app/data" },
    "bin/tool": (at) => `#!/bin/sh\necho tool >> ${at}/data\n`,
  })
  chmodSync(join(root, "bin/tool"), 0o755)
  const parent = join(root, "..")
  execFileSync("git", ["init", "-q", parent])
  const [before, seen] = [describeTree(root), join(scratch(), "seen")]
  const exec = `echo a >> absolute; echo b >> around; tool; echo v >> "$MINE/data"; git rev-parse || cp data ${seen}`
  const env = { PATH: `${root}/bin:${process.env.PATH}`, MINE: root }
  expect((await run(join(parent, "store"), root, exec, [], { env })).code).toBe(0)
  expect(readFileSync(seen, "utf8")).toBe("original\na\nb\ntool\nv\n")
  expect(describeTree(root)).toBe(before)
})

test.each([
  ["whose parent is a symlink", (root, alias) => [dirname(root), `${alias}/app`, root]],
  ["that is given by a symlink of another name", (root, alias) => [root, alias, alias]],
])("a script in a project %s does not lead back", async (_, layout) => {
  const [root, alias] = [project({ data: "original\n" }), join(scratch(), "alias")]
  const [target, written, given] = layout(root, alias)
  symlinkSync(target, alias)
  writeFileSync(join(root, "tool"), `echo tool >> ${written}/data\n`)
  const before = describeTree(root)
  const { code, result } = await run(scratch(), given, "sh tool && grep -q tool data")
  expect([code, describeTree(root)]).toEqual([0, before])
  expect(codes(result)).toContain("workspace-paths")
})

test("git in the copy does not know the project's other work trees", async () => {
  const root = project()
  const commit = "git -c user.name=a -c user.email=a@a.invalid commit -qm a"
  execFileSync("sh", ["-c", `git init -q && git add -A && ${commit} && git worktree add -q ../other`], { cwd: root })
  const before = describeTree(join(root, "../other"))
  expect((await run(scratch(), root, "git worktree repair")).code).toBe(0)
  expect(describeTree(join(root, "../other"))).toBe(before)
})

test("results and logs that are saved in the project do not change it", () => {
  const root = project()
  const bin = join(import.meta.dirname, "../../../dist/cli/bin.js")
  const command = `"$0" ${bin} ${scratch()} --workspace . --exec true --runs 1`
  const script = `${command} > a.json 2> log && ${command} --out b.json 2> log && ${command} --out b.json 2> log`
  execFileSync("sh", ["-c", script, process.execPath], { cwd: root })
  const [a, b] = ["a", "b"].map((name) => JSON.parse(readFileSync(join(root, `${name}.json`), "utf8")))
  expect(b.measurements.exec.workspace).toEqual(a.measurements.exec.workspace)
})

test("git finds its index fresh in the copy, also from a script", async () => {
  const root = project({ "src/a.txt": "a\n", check: "git diff-files --quiet -- src" })
  execFileSync("sh", ["-c", "git init -q && touch -d '1 hour ago' src/a.txt && git add -A"], { cwd: root })
  expect((await run(scratch(), root, "sh check")).result.measurements.exec.status).toBe("ok")
})

test("a store inside the workspace is refused, also by another name, and nothing is written", async () => {
  const root = project()
  const alias = join(scratch(), "alias")
  symlinkSync(root, alias)
  const before = describeTree(root)
  expect(await run(join(root, "store"), root, "true")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/inside the workspace/),
  })
  expect((await run(join(alias, "store"), root, "true")).result.error.code).toBe("INSIDE_WORKSPACE")
  expect(describeTree(root)).toBe(before)
})

test.each([
  [["--workspace", "/no/such/folder", "--exec", "true"], /--workspace must be a directory/],
  [["--workspace", "/bin/sh", "--exec", "true"], /--workspace must be a directory/],
  [["--workspace", "/usr"], /--workspace needs --exec/],
  [["--workspace", "/usr", "--exec", "true", "--engine=js"], /needs the native engine/],
  [["--cold", "--exec", "true"], /--cold needs a new mount/],
])("%j is bad usage", async (flags, message) => {
  expect(await cli([scratch(), ...flags])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) })
})

describe.skipIf(missing("faultfs"))("on a faulty store", () => {
  const on = async (rules) => {
    const { dir } = await faultyStore({ rules })
    const root = project({ "src/a.txt": "a\n", link: { link: "src" } })
    chmodSync(join(root, "src/a.txt"), 0o700)
    const { code, result } = await run(dir, root, "true")
    expect(readdirSync(dir)).toEqual([])
    return { code, result, exec: result.measurements.exec }
  }

  test.each(["EPERM", "ENOSYS", "EIO"])("without symlinks (%s), it is unsupported", async (errno) => {
    const { code, exec } = await on([{ op: "symlink", errno }])
    expect([code, exec.status, exec.error.missing_operations]).toEqual([0, "unsupported", ["symlink"]])
  })

  test("a refused name is unsupported", async () => {
    const { exec } = await on([{ op: "create", match: "a.txt", errno: "EINVAL" }])
    expect(exec).toMatchObject({ status: "unsupported", error: { message: expect.stringContaining("src/a.txt") } })
  })

  test.each(["zero", "ignore"])("a write that it loses (%s) gives no figure", async (effect) => {
    const { code, exec } = await on([{ op: "write", match: "a.txt", [effect]: true }])
    expect([code, exec.error.code]).toEqual([1, "DATA_MISMATCH"])
  })

  test("a mode that it ignores is a warning", async () => {
    const { result, exec } = await on([{ op: "chmod", ignore: true }])
    expect(exec.status).toBe("ok")
    expect(codes(result)).toContain("workspace-metadata")
  })
})

const smallFiles = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`d${at % 9}/f${at}`, "x"]))

test.skipIf(missing("rclone"))("rclone, which reports no free inodes, takes the copy", async () => {
  const { dir } = await forTest(mountRclone({ cacheMode: "full" }))
  expect((await run(dir, project(), "test -s src/a.txt")).result.measurements.exec.status).toBe("ok")
})

test.skipIf(missing("s3fs"))("on s3fs, which uploads after close, every file keeps its mode and time", async () => {
  const { dir } = await forTest(mountS3fs())
  const root = project(smallFiles(150))
  execFileSync("sh", ["-c", "chmod 751 */*; touch -d @1000000000 */*"], { cwd: root })
  const { result } = await run(dir, root, `test "$(stat -c '%a %Y' */* | sort -u)" = '751 1000000000'`)
  expect(result.measurements.exec.status).toBe("ok")
  expect(codes(result)).not.toContain("workspace-metadata")
})

test.skipIf(missing("tmpfs")).each([
  ["one large file", { big: Buffer.alloc(2 << 20) }],
  ["many small files", smallFiles(600)],
])("a store that is too small for %s is found before the copy", async (_, entries) => {
  const { dir } = await forTest(mountTmpfs({ size: "1m" }))
  const { code, result } = await run(dir, project(entries), "true")
  expect([code, result.error.code]).toEqual([1, "NO_SPACE"])
})
