import { chmodSync, chownSync, existsSync, mkdirSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root } from "../../../support/cli.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { NOBODY } from "../../../support/mounts/nobody.mjs"
import { workplace } from "../../../support/trial.mjs"

const RUN = "0123456789abcdef"
const modeOf = (path) => statSync(path).mode & 0o777

function ledgerFolder({ env }) {
  const folder = join(env.XDG_STATE_HOME, "archil-bench", "ledgers")
  mkdirSync(folder, { recursive: true })
  chmodSync(folder, 0o777)
  return folder
}

/** The ledger of a run that has ended, whose clean-up creates the file `ran` and exits with `code`. */
function plant(place, code = 0, path = join(ledgerFolder(place), `${RUN}.jsonl`)) {
  const ran = join(place.home, "ran")
  const content = { name: "p", create: "true", exec: "false", delete: `touch ${ran}; exit ${code}` }
  const provider = { name: "p", options: { file: { path: "p.json", cwd: "/", content } }, scope: "its provider file" }
  const lines = [
    { schema: 1, run_id: RUN, owner: { space: "", pid: 0, start: 0 }, provider },
    { add: { kind: "sandbox", name: `archil-bench-${RUN}-box-1` } },
    { ended: true },
  ]
  writeFileSync(path, lines.map((line) => JSON.stringify(line)).join("\n"))
  chmodSync(path, 0o644)
  utimesSync(path, 1, 1)
  return { path, ran, folder: ledgerFolder(place) }
}

test("a run makes an open folder private, whatever the umask", async () => {
  const place = workplace()
  const folder = ledgerFolder(place)
  const commit = `--commit=ls -ld ${folder} ${folder}/*`
  const program = ["sh", "-c", 'umask 0; exec "$@"', "sh", process.execPath, join(root, "dist", "cli", "bin.js")]
  const { stderr } = await place.run(["run", "--only=create", "--creates=1", commit], { program })
  expect(stderr).toMatch(/^drwx------.*\n-rw-------.*jsonl$/m)
})

test("teardown runs the user's own ledger, and makes one that it keeps private", async () => {
  const place = workplace()
  const { path, ran, folder } = plant(place, 1)
  await place.run(["teardown"])
  expect([existsSync(ran), modeOf(path), modeOf(folder)]).toEqual([true, 0o600, 0o700])
})

test.for([
  ["that others may write", false, ({ path }) => chmodSync(path, 0o666), /may have changed/],
  ["of another user", true, ({ path }) => chownSync(path, NOBODY, NOBODY), /belongs to another user/],
  ["in another user's folder", true, ({ folder }) => chownSync(folder, NOBODY, NOBODY), /belongs to another user/],
])("teardown runs nothing from a ledger %s", async ([, needsRoot, change, cause], { skip }) => {
  skip(needsRoot && process.getuid() !== 0, "this user is not root")
  const place = workplace()
  const planted = plant(place)
  change(planted)
  const { code, stderr } = await place.run(["teardown"])
  expect([code, existsSync(planted.ran), existsSync(planted.path)]).toEqual([1, false, true])
  expect(stderr.replace(/\s+/g, " ")).toMatch(cause)
})

test("teardown follows no link to a ledger", async () => {
  const place = workplace()
  const { path, ran, folder } = plant(place, 0, join(place.home, "elsewhere"))
  symlinkSync(path, join(folder, `${RUN}.jsonl`))
  expect([(await place.run(["teardown"])).code, existsSync(ran)]).toEqual([1, false])
})

test.skipIf(missing("setpriv"))("a run creates nothing if its ledger would be in another user's folder", async () => {
  const place = workplace()
  chownSync(ledgerFolder(place), NOBODY, NOBODY)
  const { code, result } = await place.run(["run", "--only=create"])
  expect([code, result.error.code]).toEqual([1, "UNSAFE_LEDGER"])
  place.expectNothingLeft()
})
