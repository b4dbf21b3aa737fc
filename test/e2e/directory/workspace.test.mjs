import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { measure } from "../../../dist/index.js"
import { cli, codes, scratch } from "../../support/cli.mjs"
import { faultyStore, forTest } from "../../support/mounts/for-test.mjs"
import { missing, mountTmpfs } from "../../support/mounts/index.mjs"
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

test("git finds its index fresh in the copy", async () => {
  const root = project()
  execFileSync("sh", ["-c", "git init -q && touch -d '1 hour ago' src/a.txt && git add -A"], { cwd: root })
  expect((await run(scratch(), root, "git diff-files --quiet")).result.measurements.exec.status).toBe("ok")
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

test.skipIf(missing("tmpfs"))("a store that is too small is found before the copy", async () => {
  const { dir } = await forTest(mountTmpfs({ size: "1m" }))
  const { code, result } = await run(dir, project({ big: Buffer.alloc(2 << 20) }), "true")
  expect([code, result.error.code]).toEqual([1, "NO_SPACE"])
})
