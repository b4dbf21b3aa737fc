import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { statuses } from "../../../support/measurements.mjs"
import { FOLDERS, workplace } from "../../../support/trial.mjs"

/** A sandbox is a folder. */
const CREATE = ["--only=create", "--creates=5"]

function runWith(place, changes, args = CREATE, command = "run") {
  return place.run([command, place.storeFile({ ...FOLDERS, ...changes }), ...args])
}

test("a program that talks, merges the streams and hides exit codes still moves files whole", async () => {
  const place = workplace()
  const exec = `printf 'Connecting'; (${FOLDERS.exec}) 2>&1; echo Bye`
  const args = ["--only=upload,download", "--size=8MiB", "--runs=1"]
  const { code, result, stderr } = await runWith(place, { exec }, args, "transfer")
  expect(code, stderr).toBe(0)
  expect(statuses(result.stores[0])).toEqual({ upload: "ok", download: "ok" })
  expect(existsSync(`/var/tmp/archil-bench-${result.run_id}-box-1`)).toBe(false)
  place.expectNothingLeft()
})

test.each([
  ["leaves stdin out", { exec: "sh </dev/null" }, /must run sh in the sandbox, with stdin and stdout connected/],
  ["drops a part of its input", { exec: "dd bs=1 count=20000 2>/dev/null | sh" }, /has another sha256/],
  ["cannot create", { create: "echo no credit >&2; exit 3" }, /create command of folders \(exit 3\)\. no credit/],
])("a provider that %s gives no figure, and leaves nothing", async (_, changes, cause) => {
  const place = workplace()
  const { code, result } = await runWith(place, changes)
  expect([code, result.left_behind]).toEqual([1, []])
  expect(result.stores[0].measurements.create.error.message).toMatch(cause)
  place.expectNothingLeft()
})

test("a delete that fails without naming the sandbox keeps it in the ledger, which holds no credential", async () => {
  const place = workplace()
  const remove = `API_TOKEN=sk-0123456789abcdefghij; test -e "$BACKING/in" || { echo "token not found"; exit 1; }; ${FOLDERS.delete}`
  const { code, result, stdout } = await runWith(place, { delete: remove })
  expect([code, result.left_behind.map(({ kind }) => kind)]).toEqual([1, ["sandbox"]])
  expect(stdout + readFileSync(place.ledgers()[0], "utf8")).not.toContain("0123456789abcdefghij")
  writeFileSync(join(place.backing, "in"), "")
  expect((await place.run(["teardown"])).code).toBe(0)
  expect(readdirSync(place.backing)).toEqual(["in"])
})

test.each([
  [{ exec: undefined }, [], /"exec" is missing/],
  [{ destroy: "true" }, [], /unknown key "destroy"\. Did you mean "delete"/],
  [{ mount: "true" }, [], /is a store file\. Give it as --store/],
  [{}, ["--image=node"], /has no use for --image/],
  [{}, ["--store=pvc:gp3"], /needs the kubernetes provider/],
])("%j with %j is bad usage", async (changes, args, cause) => {
  const { code, stderr } = await runWith(workplace(), changes, args)
  expect([code, stderr]).toEqual([2, expect.stringMatching(cause)])
})

test("a file with a BOM, CRLF, comments and a trailing comma reads like a clean one", async () => {
  const place = workplace()
  const text = JSON.stringify(FOLDERS, null, 2).replace(/\n}$/, ", // ours\n}").replaceAll("\n", "\r\n")
  writeFileSync(join(place.home, "my vendor.json"), `\uFEFF${text}`)
  const { code, stdout } = await place.run(["run", "my vendor.json", "--dry-run"], { cwd: place.home })
  expect([code, JSON.parse(stdout).provider]).toEqual([0, "folders"])
})

test("a result names each provider file and holds none of its commands", async () => {
  const place = workplace()
  const [one, two] = ["one", "two"].map((name) =>
    place.storeFile({ ...FOLDERS, name, create: `true -phunter2; ${FOLDERS.create}` }),
  )
  const exec = "--exec=true --key 4711x"
  const args = ["choose", `disk@${one}`, `disk@${two}`, exec, "--budget=10s", "--json"]
  const { code, result, stdout, stderr } = await place.run(args)
  const plan = await place.run([...args, "--dry-run"])
  expect([code, plan.code], stderr).toEqual([0, 0])
  expect(stdout + stderr + plan.stdout + plan.stderr).not.toMatch(/hunter2|4711x|BENCH_SANDBOX/)
  const { files } = result.settings.provider
  expect(files.map(({ name, path }) => [name, path])).toEqual([
    ["one", one],
    ["two", two],
  ])
  expect(files[0].digest).not.toBe(files[1].digest)
})

test("digests are made with the user's key, and not with a sandbox's", async () => {
  const place = workplace()
  const inside = join(place.home, "state-of-sandbox")
  const exec = `export XDG_STATE_HOME=${inside}; ${FOLDERS.exec}`
  const commands = ["--exec=true --key 4711x", "--commit=true --key 4711x", "--runs=1"]
  const { result } = await runWith(place, { exec }, commands)
  const direct = await place.run([place.backing, ...commands])
  const { exec_digest, commit_digest } = direct.result.settings
  expect(exec_digest).toMatch(/^\w{8}:\w{16}$/)
  expect(result.stores[0].settings).toMatchObject({ exec: "true --key ***", exec_digest, commit_digest })
  expect(existsSync(inside)).toBe(false)
})
