import { execFileSync } from "node:child_process"
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { compare, render } from "../../dist/report.js"
import { root, scratch } from "../support/cli.mjs"
import { faultyStore } from "../support/mounts/for-test.mjs"
import { missing } from "../support/mounts/index.mjs"
import { inputs } from "../support/results.mjs"
import { workplace } from "../support/trial.mjs"

const section = readFileSync(join(root, "CONTRIBUTING.md"), "utf8").split("## Add a check")[1]
const [file, row] = [...section.matchAll(/```ts\n(.*?)```/gs)].map(([, code]) => code)

/** A second check, which cannot do its work. */
const FAILING = `{
  check: mountCheck({ check: "failing", severity: "fatal", look: () => Promise.reject(new Error("No tool.")) }),
  run: ({ settings }) => settings.probe,
  choose: () => false,
},`

const copy = mkdtempSync(join(tmpdir(), "archil-bench-test-"))
const program = [process.execPath, join(copy, "dist", "cli", "bin.js")]
afterAll(() => rmSync(copy, { recursive: true, force: true }))

beforeAll(() => {
  for (const name of ["lib", "scripts", "binding.gyp", "package.json", "tsconfig.json", "LICENSE"]) {
    cpSync(join(root, name), join(copy, name), { recursive: true })
  }
  for (const name of ["node_modules", "build"]) symlinkSync(join(root, name), join(copy, name))
  writeFileSync(join(copy, "lib/sandbox/trials/symlinks.ts"), file)
  const table = join(copy, "lib/sandbox/trials/checks.ts")
  const imports = 'import { mountCheck } from "./check"\nimport { symlinks } from "./symlinks"\n'
  writeFileSync(table, imports + readFileSync(table, "utf8").replace(/^(?=\]$)/m, row + FAILING))
  execFileSync(process.execPath, [join(copy, "scripts/build.mjs"), "--no-addon"])
})

const RUN = ["run", "--only=create", "--creates=1", "--settle=0"]

async function run(args, expectedCode = 0) {
  const place = workplace()
  const ended = await place.run(args, { program })
  expect(ended.code, ended.stderr).toBe(expectedCode)
  place.expectNothingLeft()
  return ended
}

test("run plans CONTRIBUTING's example, takes it, and shows its finding", async () => {
  const { plan } = JSON.parse((await run([...RUN, "--dry-run"])).stdout)
  expect(plan).toMatchObject({ sandboxes: 2, steps: expect.arrayContaining([expect.stringMatching(/^symlinks /)]) })
  const { result, stderr } = await run(RUN)
  expect(result.stores[0].findings).toMatchObject([{ check: "symlinks", verdict: "pass" }])
  expect(stderr).toMatch(/^ {2}symlinks +pass$/m)
})

test("a check that fails says nothing against the store, and gives exit 1", async () => {
  const { result, stderr } = await run([...RUN, "--probe"], 1)
  expect(result.stores[0].findings[1]).toMatchObject({ verdict: "unknown", error: { message: "No tool." } })
  expect(stderr).toMatch(/^ {2}failing +not finished$/m)
})

test.skipIf(missing("faultfs"))("its failure rules a store out, fails the gate, and is in each format", async () => {
  const [good, { dir: bad }] = [scratch(), await faultyStore({ rules: [{ op: "symlink", errno: "EPERM" }] })]
  const { result } = await run(["choose", bad, good, "--exec=true", "--settle=0", "--allow-volatile", "--json"])
  expect(result.decision).toMatchObject({ winner: good, ruled_out: [{ name: bad, reason: "cannot keep a symlink" }] })

  // This build does not have the check, so it reads the finding alone.
  for (const format of ["table", "markdown", "html"]) {
    expect(render(result, format)).toMatch(/cannot\s+keep\s+a\s+symlink.*symlinks.*pass.*fail/s)
  }
  expect(render(result, "html")).toContain("Operation not permitted")
  expect(render(result, "csv")).toMatch(/^symlinks,[^,]+,fail,.*Operation not permitted/m)
  const { findings } = JSON.parse(render(result, "json")).columns[1]
  expect(findings).toContainEqual(expect.objectContaining({ check: "symlinks", verdict: "fail" }))

  const alone = (name) => ({ ...result, decision: undefined, stores: result.stores.filter((one) => one.name === name) })
  const { gate } = compare(inputs(alone(good), alone(bad)), { failOnRegression: 1000 })
  expect(gate.regressions).toContainEqual(
    expect.objectContaining({ row: "symlinks", message: expect.stringContaining("now cannot keep a symlink") }),
  )
})
