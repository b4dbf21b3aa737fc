// What the README and the manual of a release offer keeps working. A release adds to these lists, and nothing leaves them.
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { cli, root, scratch } from "../support/cli.mjs"
import { workplace } from "../support/trial.mjs"

const words = (text) => text.trim().split(/\s+/)

const FUNCTIONS = {
  "archil-bench": `runSuite probe clean mark measure watch timeCreate timeWrite timeRead timeNpmCi timeRemove
    openSession parseResult UsageError`,
  "archil-bench/sandbox": `choose explain run load durability consistency persistence transfer teardown createProvider
    withSandbox connectionOver sh`,
  "archil-bench/report": "compare render",
}

const WORK = `--runs=1 --creates=1 --size=1MiB --files=100 --duration=1 --block-size=4KiB --depth=1 --exec=true --prepare=true
  --only=create --jobs=1 --commit=true --direct --keep-cache --no-bin-links --engine=js --expect-fs=ext4 --timeout=1
  --stall-timeout=1 --commit-timeout=1 --npm-timeout=1 --row-timeout=1`
const OUTPUT = "--json --no-json --quiet"
const TRIAL = `--host=a --ssh-config=a --scratch=a --image=a --cpus=1 --memory=1GiB --region=a --cloud --context=a
  --namespace=a --runtime-class=a --access-mode=ReadWriteOnce --volume-size=1GiB --run-as-user=1 --node-selector=a=b
  --toleration=a --pull-secret=a --pod-overrides=a --yes --out=a --dry-run --commit=true --expect-fs=ext4 --stall-timeout=1 ${OUTPUT}`

const FLAGS = {
  "./vol": `${WORK} ${OUTPUT} --batches=1 --out=a --strict`,
  run: `${WORK} ${TRIAL} --store=disk --batches=1 --rounds=1 --spread=1 --settle=1 --durability --consistency --probe
    --records=1 --look-again=1 --strict`,
  choose: `${WORK} ${TRIAL} --by=create --budget=1m --margin=1 --allow-volatile --settle=1 --consistency --records=1 --look-again=1
    --format=md`,
  explain: `${TRIAL} --exec=true --prepare=true --workspace=. --cold --try --budget=1m --margin=1 --files=100 --format=md`,
  load: `${WORK} ${TRIAL} --store=disk --sandboxes=1,2 --concurrency=1 --yes --strict`,
  durability: `${TRIAL} --store=disk --timeout=1 --records=1 --look-again=1`,
  consistency: `${TRIAL} --store=disk --timeout=1 --seed=1 --look-again=1`,
  persistence: `${TRIAL} --store=disk --look-again=1`,
  transfer: `${TRIAL} --store=disk --runs=1 --size=1MiB --only=upload --rounds=1 --streams=1 --strict`,
  teardown: `${OUTPUT} --stall-timeout=1 --dry-run`,
  compare: "--out=a --label=a --format=csv --fail-on-regression=1 --require=durable --json",
  bundle: "--quiet",
}

const ROWS = `create write npm_ci rm_rf read visibility provision fork git_clone tree_stat tree_read git_status git_commit
  git_checkout agent_task agent_resume sqlite_commit rand_read rand_write sustained_write exec upload download`

/** Keys of the JSON Schema, under the key that holds them. */
const KEYS = {
  "": `schema method outcome error run_id started_at ended_at settings environment warnings left_behind dir mode engine
    measurements target harness capabilities removed kept create_4k_fsync_ms write_1gib_fsync_mb_s rm_rf_s npm_ci_s
    npm_files read_1gib_mb_s sha_ok written_at_ms not_seen_within_s visible_after_ms command provider stores decision
    persistence timings machines`,
  measurements: ROWS,
  create: `status unit warnings error samples sampled n min median max p90 p99 calls batches per_second runs size_bytes
    direct block_bytes depth duration_s files variant program how cache resident_share same_machine sha_ok first_byte_ms
    operations seconds latency_ms histogram steady burst workers cpu_s parts rounds clock poll_interval_ms retries
    sandboxes context`,
  error: "code message syscall path phase",
  runs: "bytes seconds calls_ms timeline",
  stores: `name measurements warnings target environment extras details capabilities distance_ms durability consistency
    load`,
  decision: "by verdict winner leader rounds ruled_out rivals stopped seconds margin_pct budget_s budget_needed_s",
  explanation: `subject verdict stopped wall_s cpu_s store_s waiting_s calls page_faults_s by_call by_folder by_program
    elsewhere unseen tracer remedies samples_s together budget_needed_s mount_options try_with`,
  remedies: "id change gives_up at_most_s verdict ratio interval samples_s fill_s apply worse unchecked",
  rivals: "state ratio interval range at_least",
  persistence: "matrix two_writers export_before_removal worksheet",
  worksheet: "limits_asked limits_seen versions timestamps disk_inside disk_on_host timings",
}

/** A user's project with the package installed. */
function project() {
  const cwd = scratch()
  mkdirSync(join(cwd, "node_modules"))
  symlinkSync(root, join(cwd, "node_modules", "archil-bench"))
  return cwd
}

const node = (args, options) => cli(args, { program: [process.execPath], ...options })

test.for(Object.entries(FUNCTIONS))("%s has its functions, by import and by require", async ([entry, names]) => {
  const program = `import("${entry}").then((imported) => console.log(${JSON.stringify(words(names))}.filter(
    (name) => typeof imported[name] !== "function" || imported[name] !== require("${entry}")[name])))`
  expect(await node(["-e", program], { cwd: project() })).toMatchObject({ stdout: "[]\n", stderr: "" })
})

test.for(Object.entries(FLAGS))("%s takes its flags", async ([command, flags]) => {
  // The command names the first flag that it does not know, and runs nothing.
  const { code, stderr } = await cli([command, ...words(flags), "--zzz"], { cwd: scratch() })
  expect([code, stderr]).toEqual([2, expect.stringMatching(/unknown (option|flag) \W?--zzz/i)])
})

test("the JSON Schema has every documented key", () => {
  const found = new Set()
  const visit = (schema, holder) => {
    for (const [key, inner] of Object.entries(schema.properties ?? {})) {
      found.add(`${holder}.${key}`)
      visit(inner, key)
    }
    for (const inner of [schema.anyOf, schema.oneOf, schema.allOf, schema.items].flat()) if (inner) visit(inner, holder)
  }
  visit(JSON.parse(readFileSync(join(root, "dist", "result.schema.json"), "utf8")), "")
  const documented = Object.entries(KEYS).flatMap(([holder, keys]) => words(keys).map((key) => `${holder}.${key}`))
  expect(documented.filter((key) => !found.has(key))).toEqual([])
})

test("each mode and format exits as documented", async () => {
  const cwd = scratch()
  const formats = words("table markdown md csv json html bencher github-benchmark")
  const steps = [
    ["./vol write --only create,write --size 64KiB --runs 1 --creates 2 --out saved.json", 0],
    ...["read", "mark named", "watch named", "probe", "watch absent --timeout 0"].map((mode) => [`./vol ${mode}`, 0]),
    ["./vol watch absent --timeout 0 --strict", 1],
    ["./vol clean", 0],
    ["./vol read", 1],
    ["vol-with-no-slash", 2],
    ...formats.map((format) => [`compare saved.json --format ${format}`, 0]),
  ]
  for (const [line, code] of steps) expect(await cli(words(line), { cwd }), line).toMatchObject({ code })
})

/** The vendor's program in the manual's example. Its machines are files in $MACHINES, and its commands run here. */
const MYVM = `#!/bin/sh
case $1 in
  whoami) echo someone ;;
  list) ls "$MACHINES" ;;
  create) touch "$MACHINES/$2" ;;
  delete) rm -r "$MACHINES/$2" "$HOMES/$2" ;;
  exec) test -e "$MACHINES/$2" && shift 3 && exec "$@" ;;
esac`

test("the adapter of the manual measures a store, and deletes its sandboxes", async () => {
  const [cwd, machines, homes] = [project(), scratch(), scratch()]
  writeFileSync(join(cwd, "myvm"), MYVM, { mode: 0o755 })
  // The sandboxes share this machine, so each needs a folder of its own. The default rows would take minutes.
  const adapter = readFileSync(join(root, "test", "saved", "programs", "adapter.txt"), "utf8")
    .replace('"/var/tmp/archil-bench"', 'process.env.HOMES + "/" + name')
    .replace("await run(provider)", 'JSON.stringify(await run(provider, { only: ["create", "write"], size: "1MiB" }))')
  writeFileSync(join(cwd, "adapter.mjs"), adapter)
  const place = workplace({ PATH: `${cwd}:${process.env.PATH}`, MACHINES: machines, HOMES: homes })
  const { result } = await node(["adapter.mjs"], { cwd, env: place.env })
  expect(result).toMatchObject({
    outcome: "completed",
    provider: "myvm",
    stores: [{ measurements: { create: { status: "ok", n: 100 }, write: { status: "ok", n: 3 } } }],
    left_behind: [],
  })
  expect([readdirSync(machines), place.ledgers()]).toEqual([[], []])
})
