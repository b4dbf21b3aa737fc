import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { describeOptions } from "../../../lib/options/describe.ts"
import { cli, root, scratch } from "../../support/cli.mjs"

test.for([
  [[], /name a directory/],
  [["vol"], /neither a command nor an existing directory/],
  [["./vol", "wirte"], /the mode takes write, read/],
  [["./vol", "read", "extra"], /takes no argument "extra"/],
  [["./vol", "--rnus", "3"], /unknown option '--rnus'.*--runs/],
  [["./vol", "--runs"], /--runs.*missing/],
  [["./vol", "--runs", "0"], /--runs must be a whole number from 1 to 1,000/],
  [["./vol", "--runs", "1.5"], /--runs must be a whole number/],
  [["./vol", "--creates=1000001"], /1 to 1,000,000/],
  [["./vol", "--jobs=65"], /1 to 64/],
  [["./vol", "--size", "banana"], /--size must be.*"banana"/],
  [["./vol", "--size", "17TiB"], /to 16 TiB/],
  [["./vol", "--only", "create,\nspeed"], /--only takes create, write/],
  [["./vol", "--engine", "rust"], /auto, native, js/],
  [["./vol", "watch", "--timeout", "-1"], /--timeout must be/],
  [["./vol", "mark", "../outside"], /a marker name is one file name/],
  [["./vol", "mark", ".."], /a marker name is one file name/],
  [["./vol", "mark", "seq.bin"], /the tool's own files/],
  [["bundle"], /takes one file name/],
  [["bundle", "bench.js"], /ends in \.mjs/],
])("%j is bad usage: exit 2, one line, no output and nothing created", async ([args, message]) => {
  const cwd = scratch({ memory: true })
  const { code, stdout, stderr } = await cli(args, { cwd })
  expect({ code, stdout, created: readdirSync(cwd) }).toEqual({ code: 2, stdout: "", created: [] })
  expect(stderr).toMatch(/^archil-bench: [^\n]+\n$/)
  expect(stderr).toMatch(message)
})

test("a bad NPM_TIMEOUT_S is bad usage too", async () => {
  const { code, stderr } = await cli([scratch()], { env: { NPM_TIMEOUT_S: "soon" } })
  expect([code, stderr]).toEqual([2, expect.stringContaining("NPM_TIMEOUT_S must be")])
})

test.for([
  "two words",
  `it's "quoted"`,
  "$(touch made)`touch made`",
  "line\nbreak",
  "ünï\u001b[31m",
  "-dash",
  "bundle",
])("a directory named %j just works", async (name) => {
  const cwd = scratch({ memory: true })
  mkdirSync(join(cwd, name))
  const flags = ["--only=create,write,read", "--creates=2", "--size=4KiB", "--runs=1", "--commit=true", "--strict"]
  const { code, stderr, result } = await cli([`./${name}`, ...flags], { cwd })
  expect([code, result.dir, result.sha_ok]).toEqual([0, `./${name}`, true])
  expect(readdirSync(cwd)).toEqual([name])
  expect(stderr).not.toContain("\u001b")
})

test("flags stand anywhere, with a space or an equals sign", async () => {
  const cwd = scratch()
  mkdirSync(join(cwd, "vol"))
  const args = ["--runs", "2", "--direct", "vol", "--timeout=7", "mark", "--commit", "true", "name", "--size=1MB"]
  const { result } = await cli(args, { cwd })
  expect(result).toMatchObject({
    dir: "vol",
    mode: "mark",
    settings: { runs: 2, timeout_s: 7, commit: "true", marker: "name", size_bytes: 1_000_000 },
  })
})

test("--version prints the package's version alone", async () => {
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  expect(await cli(["--version"]).then(({ code, stdout }) => [code, stdout])).toEqual([0, `${version}\n`])
})

test("choose --help opens with the main flags, and lists every flag once", async () => {
  const { stdout } = await cli(["choose", "--help"])
  const flagsIn = (text) => text.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm)
  const main = /^Main options:.*?\n\n/ms.exec(stdout)[0]
  expect(flagsIn(main).join(" ")).toBe(
    "--exec --prepare --workspace --cold --by --budget --margin --only --format --out",
  )
  const all = [...describeOptions("choose").map(({ flag }) => flag), "--version", "--help"]
  expect(flagsIn(stdout).sort()).toEqual(all.sort())
})

test("--help lists the modes, the flags with their limits, and examples, and runs nothing", async () => {
  const cwd = scratch()
  const { code, stdout } = await cli(["./vol", "--help"], { cwd })
  expect([code, readdirSync(cwd)]).toEqual([0, []])
  for (const text of ["watch [name]", "--stall-timeout", "at most", "Examples:", "bundle <file>"]) {
    expect(stdout).toContain(text)
  }
  expect((await cli(["--help", "bundle"])).stdout).toContain("Usage: archil-bench bundle <file>")
})
