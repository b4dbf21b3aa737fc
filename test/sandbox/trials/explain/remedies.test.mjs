// From a trace to its explanation and remedies.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { sumBy } from "es-toolkit"
import fc from "fast-check"
import { expect, test } from "vitest"
import { tuningVariables } from "../../../../lib/directory/workloads/exec/tuning-variables.ts"
import { explanationOf } from "../../../../lib/sandbox/trials/explain/explanation.ts"
import { mountOptionsFor } from "../../../../lib/sandbox/trials/explain/mount-options.ts"
import { suggest } from "../../../../lib/sandbox/trials/explain/remedies.ts"
import { holdsWork } from "../../../../lib/sandbox/trials/explain/work-folders.ts"
import { compareSafety } from "../../../../lib/sandbox/trials/explain/worse.ts"
import { scratch } from "../../../support/folders.mjs"
import { run } from "../../../support/process.mjs"
import { project } from "../../../support/project.mjs"
import { forAll } from "../../../support/property.mjs"
import { saved } from "../../../support/results.mjs"

function cell(program, call, folder, seconds, overlap = 1) {
  const shareNs = seconds * 1e9
  return { program, call, folder, count: 500, shareNs, waitingNs: shareNs, latencyNs: overlap * shareNs }
}

/** Of a command that took 10 s. */
function traceOf(cells, more) {
  const executables = Object.entries({ git: "git", npm: "node", pytest: "python3.12" })
  const totals = { wallNs: 10e9, cells, mounts: [] }
  return {
    totals,
    unseen: {},
    faultNs: 0,
    suffixNs: 9e9,
    stopNs: 0,
    stops: 0,
    hasScheduling: true,
    executables,
    ...more,
  }
}

const explained = (trace) => explanationOf(trace, { subject: "command", cpuS: 1 })

async function suggested(cells, more) {
  const trace = traceOf(cells, more)
  const isWork = async (folder) => ["src", "src/target", ".venv"].includes(folder)
  return (await suggest({ trace, explanation: explained(trace), variants: {}, isWork })).map(({ id }) => id)
}

test("each list is in order, and adds up to the calls and the store's time", () => {
  const name = fc.oneof(fc.string({ maxLength: 2 }), fc.constant("__proto__"))
  const anyCell = fc.tuple(name, fc.constantFrom("stat", "read"), name, fc.nat(1000)).map((parts) => cell(...parts))
  forAll([fc.array(anyCell, { maxLength: 100, size: "max" })], (cells) => {
    const { by_call, by_folder, by_program, calls, store_s } = explained(traceOf(cells))
    for (const list of [by_call, by_folder, by_program]) {
      const seconds = list.map((one) => one.seconds)
      expect(seconds).toEqual(seconds.toSorted((a, b) => b - a))
      expect([sumBy(list, (one) => one.count), sumBy(list, (one) => one.seconds)]).toEqual([calls, store_s])
    }
  })
})

test("calls that only compute in the kernel do not make the store the reason", () => {
  expect(explained(traceOf([{ ...cell("cp", "read", "data", 9), waitingNs: 0 }])).verdict).toBe("not-store")
})

test.for([
  ["a store that is not the reason", [cell("cat", "read", "node_modules", 1.5)], []],
  ["a busy generated folder", [cell("cat", "read", ".venv", 5), cell("cat", "read", "tmp", 0.5)], ["local:.venv"]],
  ["the user's own work", [cell("cat", "read", "src", 4), cell("cat", "read", "src/target", 5)], []],
  ["folders that cannot move", [".", "../b", "", "a\nb"].map((folder) => cell("cat", "read", folder, 2)), []],
  ["git that reads the work tree", [cell("git", "read", "src", 9)], ["setting:git-check-stat"]],
  ["git that reads its own folder", [cell("git", "read", ".git", 9)], ["local:.git"]],
  ["git that writes the work tree", [cell("git", "create", "src", 9)], ["setting:git-parallel-checkout"]],
  ["Node with calls that overlap", [cell("npm", "create", "src", 9, 4)], ["setting:node-threads"]],
  ["Node with one call at a time", [cell("npm", "create", "src", 9)], []],
  ["a Python script", [cell("pytest", "open", "src", 9)], ["setting:python-cache"]],
])("the remedies for %s", async ([, cells, ids]) => {
  expect(await suggested(cells)).toEqual(ids)
})

test("Python that reads only data gets no remedy for its modules", async () => {
  expect(await suggested([cell("pytest", "open", "src", 9)], { suffixNs: 0 })).toEqual([])
})

test("a folder holds work if git tracks it, if it is a repository, or if git cannot tell", async () => {
  const app = project({ "src/a": "", "built/a": "", "inner/.git/HEAD": "" })
  const found = () => Promise.all(["src", "built", "inner"].map((folder) => holdsWork(app, folder)))
  expect(await found()).toEqual([false, false, true])
  await run(["sh", "-c", "git init -q && git add src"], { cwd: app })
  expect(await found()).toEqual([true, false, true])
  writeFileSync(join(app, ".git", "index"), "damaged")
  expect(await found()).toEqual([true, true, true])
})

test("the lines of a symlink keep the files, and leave git's status clean", async () => {
  const trace = traceOf([cell("cat", "read", "it's built", 9)])
  const [{ apply }] = await suggest({ trace, explanation: explained(trace), variants: {}, isWork: async () => false })
  const lines = apply({ how: "by a symlink", isFilled: true }).join("\n").replaceAll("/tmp/", `${scratch()}/`)
  const script = `set -e; git init -q\n${lines}\ngit status --porcelain; ls -A "it's built/"`
  expect(await run(["sh", "-c", script], { cwd: project({ "it's built/a": "" }) })).toBe("a\n")
})

test("no folder is moved from the local disk to the local disk", async () => {
  expect(await suggested([cell("cat", "read", "vendor", 9)], { isOwnDisk: true })).toEqual([])
})

test("only the mount options that bear on the slow calls are listed", () => {
  const explanation = explained(traceOf([cell("cat", "missing", "src", 9), cell("cat", "read", "src", 0.1)]))
  const optionsOf = (fs_type, isGvisor = false) =>
    mountOptionsFor(explanation, { fs_type, source: "a" }, isGvisor).mount_options?.map(({ options }) => options)
  expect([optionsOf("fuse.sshfs"), optionsOf("nfs4")]).toEqual([["negative_timeout"], ["lookupcache=all"]])
  expect([optionsOf("ext4"), optionsOf("9p", true)]).toEqual([undefined, undefined])
})

test("a setting of git follows those that the user's variables have", () => {
  expect(tuningVariables({ git: { "a.b": "c" }, root: "/r" }, { GIT_CONFIG_COUNT: "2" })).toEqual({
    GIT_CONFIG_COUNT: "3",
    GIT_CONFIG_KEY_2: "a.b",
    GIT_CONFIG_VALUE_2: "c",
  })
})

test("only what got worse with a variant is named, and a check that did not run is too", () => {
  const [keeps, loses] = saved("durability").stores
  const unchecked = ["The budget did not allow the check of consistency."]
  expect(compareSafety(keeps, loses)).toEqual({ worse: [expect.stringMatching(/^loses fsynced data/)], unchecked })
  expect(compareSafety(loses, loses).worse).toEqual([])

  const [shared] = saved("consistency").stores
  const lagging = structuredClone(shared)
  Object.assign(lagging.consistency.changes.grow, { verdict: "delayed", lag_ms: 20_000 })
  expect(compareSafety(shared, lagging).worse).toContainEqual(expect.stringContaining("after 20"))
  expect(compareSafety(lagging, shared).worse).toEqual([])
})
