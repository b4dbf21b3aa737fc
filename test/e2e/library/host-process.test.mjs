import { expect, test } from "vitest"
import { cli, root, scratch } from "../../support/cli.mjs"

/** Inside the package, its own name resolves through its `exports`. */
const evaluate = (type, source, dir) =>
  cli([`--input-type=${type}`, "-e", source, dir], { program: [process.execPath], cwd: root })

test("import and require give the same functions", async () => {
  const source = `
    import { createRequire } from "node:module"
    import * as imported from "archil-bench"
    const required = createRequire(process.cwd() + "/")("archil-bench")
    console.log(Object.keys(required).filter((name) => imported[name] === required[name]).join(" "))`
  const names = (await evaluate("module", source, "")).stdout.trim().split(" ")
  const promised = "runSuite timeCreate timeWrite timeRead timeNpmCi timeRemove mark watch probe clean parseResult"
  expect(names).toEqual(expect.arrayContaining(promised.split(" ")))
})

test("a call prints nothing, handles no signal, and keeps the process alive just until it settles", async () => {
  const source = `
    const handlers = () => process.eventNames().filter((name) => /^SIG(INT|TERM|HUP)/.test(String(name))).length
    let most = 0
    const onProgress = () => { most = Math.max(most, handlers()) }
    require("archil-bench")
      .timeCreate(process.argv[1], { creates: 2, commit: "echo out; echo err >&2", onProgress })
      .then(({ status }) => console.log(status, most + handlers()))`
  const { code, stdout, stderr } = await evaluate("commonjs", source, scratch())
  expect({ code, stdout, stderr }).toEqual({ code: 0, stdout: "ok 0\n", stderr: "" })
})
