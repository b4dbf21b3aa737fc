import { execFileSync } from "node:child_process"
import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { cli, scratch } from "../../../support/cli.mjs"
import { left } from "../../../support/faults.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { cliAsNobody, NOBODY } from "../../../support/mounts/nobody.mjs"
import { need } from "../../../support/need.mjs"
import { dataset, unmountUnder } from "../../../support/user-data.mjs"

describe.each(["native", "js"])("the clean-up, with the %s engine", (engine) => {
  const once = ["--engine", engine, "--runs=1"]

  it.for([
    ["a folder", "mkdir -p a/in b && touch b/file a/file && mount --bind $DATA a/in", "/a/in"],
    ["a file", "touch in && mount --bind $DATA/sub/file in", "/in"],
    ["the command's own folder", "mount --bind $DATA .", ""],
    ["a name that is not UTF-8", 'n=$(printf \'caf\\351 x\'); mkdir "$n" && mount --bind $DATA "$n"', "/caf\ufffd x"],
  ])("leaves a bind mount on %s alone, and names it", async ([, prepare, point], context) => {
    need(context, !missing("bind"), missing("bind"))
    const [dir, data] = [scratch(), dataset()]
    const unmount = unmountUnder(dir)
    const { code, result } = await cli([dir, ...once, "--prepare", prepare, "--exec", "ls"], {
      env: { DATA: data.dir },
    })
    data.expectIntact()
    expect([code, result.error.code, result.measurements.exec.status]).toEqual([1, "FOREIGN_MOUNT", "ok"])
    const [folder] = result.left_behind
    expect(result.left_behind).toEqual([...new Set([folder, folder + point])])
    const { message } = result.warnings.find(({ code }) => code === "leftovers")
    expect(message).toBe(`Left behind: ${folder}. Unmount ${folder + point}, and then run clean on the directory.`)
    if (point === "/a/in") expect([readdirSync(folder), readdirSync(join(folder, "a"))]).toEqual([["a"], ["in"]])

    writeFileSync(join(dir, "archil-bench", "seq.bin"), "")
    const refused = await cli([dir, "clean", "--engine", engine])
    expect([refused.code, refused.result.removed]).toEqual([1, ["seq.bin"]])
    data.expectIntact()
    unmount()
    expect([(await cli([dir, "clean", "--engine", engine])).code, left(dir)]).toEqual([0, []])
    data.expectIntact()
  })

  it("removes odd names and a tree deeper than a path may be, and follows no symlink", async () => {
    const [dir, data] = [scratch(), dataset()]
    const exec = `n=$(printf '\\377\\376'); mkdir "$n" && touch "$n/$n" 'a
b' && mkfifo fifo && ln -s $DATA link && ln -s $DATA/sub/file "$n/link" &&
for i in $(seq 60); do mkdir ${"d".repeat(100)} && cd -P ${"d".repeat(100)} || exit; done 2>/dev/null`
    const { code, stderr } = await cli([dir, ...once, "--exec", `bash -c "$SCRIPT"`], {
      env: { DATA: data.dir, SCRIPT: exec },
    })
    expect([code, left(dir)], stderr).toEqual([0, []])
    data.expectIntact()
  })

  it("removes read-only folders without root, and changes no file's mode", async (context) => {
    need(context, process.getuid() === 0, "it needs root, to run as another user")
    const dir = scratch()
    chmodSync(dir, 0o777)
    const [file, folder] = [join(dir, "linked"), join(dir, "outside")]
    writeFileSync(file, "mine", { mode: 0o444 })
    mkdirSync(folder, 0o500)
    for (const path of [file, folder]) chownSync(path, NOBODY, NOBODY)
    const exec = `mkdir -p a/b/c/d && ln ${file} a/b/c/d/file && ln -s ${folder} a/b/link && touch a/file &&
chmod 555 a/b/c/d && chmod 0 a/b/c && chmod 444 a/b && chmod 111 a && chmod 500 .`
    const { code, stderr } = await cliAsNobody([dir, ...once, "--exec", exec])
    expect([code, readdirSync(dir).sort()], stderr).toEqual([0, ["linked", "outside"]])
    expect([file, folder].map((path) => statSync(path).mode & 0o777)).toEqual([0o444, 0o500])
    expect(readFileSync(file, "utf8")).toBe("mine")
  })

  it("removes the rest of a tree around a file that cannot go", async (context) => {
    need(context, process.getuid() === 0, "it needs root, to run as another user")
    const dir = scratch()
    const folder = join(dir, "archil-bench", "scratch-exec-0123456789abcdef-0")
    for (const name of ["a", "roots", "z"]) mkdirSync(join(folder, name), { recursive: true })
    for (const name of ["a", "z"]) writeFileSync(join(folder, name, "file"), "")
    execFileSync("chown", ["-R", String(NOBODY), dir])
    chownSync(join(folder, "roots"), 0, 0)
    writeFileSync(join(folder, "roots", "file"), "")
    const { code, result } = await cliAsNobody([dir, "clean", "--engine", engine])
    expect([code, result.error]).toMatchObject([1, { code: "EACCES", path: join(folder, "roots", "file") }])
    expect(readdirSync(folder)).toEqual(["roots"])
  })
})
