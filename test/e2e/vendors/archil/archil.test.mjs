import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test, vi } from "vitest"
import { Sandbox } from "../../../../dist/sandbox/core/sandbox.js"
import { measureDistance } from "../../../../dist/sandbox/stores/archil/store.js"
import { createStore } from "../../../../dist/sandbox/stores/table.js"
import { createProvider, run } from "../../../../dist/sandbox.js"
import { codes, scratch } from "../../../support/cli.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { skip } from "../support/back-end.mjs"
import { expectRefusal, exposed, PATIENT, project, ROWS, SMALL, user } from "../support/runs.mjs"
import { newName, specOf, stage } from "../support/stage.mjs"
import { startVercel } from "../vercel/stand-in.mjs"
import { KEY, OTHER_KEY, startArchil } from "./stand-in.mjs"

const newStore = () => createStore("archil", createProvider("vercel"))
const count = ({ requests }, pattern) => requests.filter(({ line }) => pattern.test(line)).length
const RUN = ["run", "vercel", "--store=archil"]
const CREATE = /^POST \/api\/disks$/

describe("the Archil control plane", () => {
  test("a disk is waited for, gets a token if it came without, and is deleted by name beyond the first page", async () => {
    const { backEnd, standIns } = await stage((all) => startArchil(all, { tokenAtCreation: false }))
    const [archil] = standIns
    for (const name of ["theirs-1", "theirs-2"]) archil.add(name)
    const name = newName("store")
    expect(await newStore().create(name)).toEqual({ retries: 0 })
    expect([count(backEnd, /^GET \/api\/disks\/dsk/), count(backEnd, /\/users$/)]).toEqual([3, 1])
    await newStore().delete(name)
    await newStore().delete(name)
    await expect(newStore().delete("theirs-1")).rejects.toMatchObject({ code: "NOT_OURS" })
    expect(archil.names()).toEqual(["theirs-1", "theirs-2"])
  })

  test.for([
    ["a throttle", CREATE, { status: 429 }],
    ["a lost answer", CREATE, { drop: true, after: true }],
    ["a 5xx on the SDK's second request", /^GET \/api\/disks\/dsk/, { status: 502 }],
  ])("after %s there is one disk, and the retry is counted", async ([, pattern, fault]) => {
    const { backEnd, standIns } = await stage(startArchil)
    backEnd.inject(pattern, fault)
    const name = newName("store")
    expect(await newStore().create(name)).toEqual({ retries: 1 })
    expect(standIns[0].names()).toEqual([name])
  })

  test("an account with no disks passes the check, and a disk that it lacks counts as deleted", async () => {
    const { backEnd } = await stage(startArchil)
    expect(await newStore().check()).toContain("aws-us-west-2")
    await newStore().delete(newName("store"))
    expect(count(backEnd, /^DELETE/)).toBe(0)
  })

  test("retries end, a failed disk is not waited for, and an unfiltered listing proves nothing", async () => {
    const { backEnd } = await stage(startArchil)
    backEnd.inject(CREATE, { status: 500, times: 4 })
    await expect(newStore().create(newName("store"))).rejects.toMatchObject({ code: "VENDOR_ERROR" })
    backEnd.inject(/^GET \/api\/disks\/dsk/, { answer: { status: "failed" }, skip: 1 })
    await expect(newStore().create(newName("store"))).rejects.toMatchObject({ code: "NOT_READY" })
    backEnd.inject(/^GET \/api\/disks$/, { answer: [{ id: "dsk-0", name: "theirs" }], skip: 1 })
    await expect(newStore().delete(newName("store"))).rejects.toMatchObject({ code: "BAD_ANSWER" })
  })

  test("an SDK that has createBranch is asked, and no request is made past it", async () => {
    const { backEnd } = await stage(startArchil)
    const folder = scratch()
    const sdk = join(folder, "node_modules", "disk")
    mkdirSync(sdk, { recursive: true })
    writeFileSync(join(sdk, "package.json"), '{ "name": "disk", "version": "0.9.0" }')
    writeFileSync(
      join(sdk, "index.js"),
      `const { Archil } = require(${JSON.stringify(join(project, "node_modules/disk/dist/index.cjs"))})
      exports.Archil = function (options) {
        const { disks } = new Archil(options)
        const get = disks.get.bind(disks)
        const createBranch = async (request) => process.emit("branch", request)
        disks.get = async (id) => Object.assign(await get(id), { createBranch })
        return { disks }
      }`,
    )
    process.chdir(folder)
    const [store, name, asked] = [newStore(), newName("store"), vi.fn()]
    process.once("branch", asked)
    await store.create(name)
    await store.fork.branch(name, "cp", "br")
    expect(asked).toHaveBeenCalledWith({ name: "br", fromCheckpoint: "cp" })
    expect(count(backEnd, /branches/)).toBe(0)
  })
})

test.for([
  [[19, 20, 20, 20, 90], 20, []],
  [[1, 21, 21, 22, 23], 21, ["distant-store"]],
])("connections of %j ms are a distance of %i", async ([samples, distanceMs, expected]) => {
  const found = await measureDistance({ stepLimitS: 60, ask: async () => samples }, { host: "127.0.0.1", port: 8100 })
  expect([found.distanceMs, codes(found)]).toEqual([distanceMs, expected])
})

describe.skipIf(skip)(`the archil store in sandboxes${skip ? ` (skipped: ${skip})` : ""}`, () => {
  const start = async (vercel) => {
    const opened = await stage(startArchil, (backEnd) => startVercel(backEnd, vercel))
    return { ...opened, archil: opened.standIns[0] }
  }

  test("a whole run beside a Drive", async () => {
    const { backEnd, env, archil } = await start({ liveSnapshots: true })
    const { code, result, stdout, stderr } = await user(env).run([...RUN, "--store=volume", ROWS, ...SMALL, PATIENT])
    expect(code, stderr).toBe(0)
    const [store, volume] = result.stores
    expect(statuses(store)).toEqual({
      create: "ok",
      write: "ok",
      read: "ok",
      visibility: "ok",
      provision: "ok",
      fork: "ok",
    })
    expect(statuses(volume)).toMatchObject({ read: "ok", fork: "ok" })
    expect(store.distance_ms).toBeGreaterThan(0)
    const calls = archil.calls()
    const mounts = calls.filter((call) => call.startsWith("mount")).map((call) => call.split("aws-us-west-2")[1])
    expect(mounts).toEqual(["", " --shared", "", "", expect.stringMatching(/^ --branch br-/)])
    expect(calls.filter((call) => call.startsWith("unmount"))).toHaveLength(mounts.length)
    expect(codes(result)).not.toContain("unclean-unmount")
    expect(count(backEnd, /branches$/)).toBe(2)
    expect([...archil.names(), ...backEnd.leftovers()]).toEqual([])
    expect(stdout + stderr + exposed(backEnd) + calls).not.toContain("canary")
    const toVercel = backEnd.requests.filter(({ line }) => !line.includes("/api/disks"))
    expect(JSON.stringify(toVercel.map(({ headers }) => headers))).not.toContain(KEY)
  })

  test("a fork that included a repeated call says so, for a branch and for a Drive", async () => {
    const { backEnd, env } = await start()
    for (const call of [/branches$/, /drives\/.*fork/]) backEnd.inject(call, { status: 429, times: 2 })
    const { code, result, stderr } = await user(env).run([...RUN, "--store=volume", "--only=fork", ...SMALL])
    expect(code, stderr).toBe(0)
    for (const { measurements } of result.stores) {
      expect(measurements.fork.retries).toEqual([2])
      expect(codes(measurements.fork)).toContain("retried")
    }
  })

  test.for([
    [{ ARCHIL_API_KEY: "" }, /ARCHIL_API_KEY is not set/],
    [{ ARCHIL_REGION: "" }, /ARCHIL_REGION is not set/],
    [{ ARCHIL_REGION: "oregon" }, /ARCHIL_REGION must be/],
    [{ ARCHIL_API_KEY: "key-canary-wrong" }, /401\): \*\*\* is unknown.*its own region/],
  ])("with %j it exits 2 and creates nothing", async ([change, remedy]) => {
    const { backEnd, env } = await start()
    expectRefusal(await user({ ...env, ...change }).run(RUN), remedy)
    expect(count(backEnd, /^POST/)).toBe(0)
  })

  test("without its SDK it names the command", async () => {
    const { env } = await start()
    const options = { cwd: scratch() }
    const client = scratch()
    writeFileSync(join(client, "archil"), "#!/bin/sh\nexit 1\n", { mode: 0o755 })
    const me = user({ ...env, PATH: `${client}:${process.env.PATH}` }, options)
    expectRefusal(await me.run(["run", "local", "--store=archil"]), /npm install disk@0\.8\.13/)
  })

  test("on the user's own machine it installs nothing, and says what is needed", async () => {
    const { backEnd, archil } = await start()
    const box = await backEnd.createBox("their-machine")
    const exec = async (script) => {
      const { code, stdout, stderr } = await box.run(["sh", "-c", script], { root: false })
      return { code, stdout: String(stdout), stderr: String(stderr) }
    }
    const store = createStore("archil", { disposable: false, host: { exec } })
    const remedy = /curl -fsSL https:\/\/archil\.com\/install \| sh\nOnly root/
    await expect(store.check()).rejects.toThrow(remedy)
    await expect(store.prepare(new Sandbox("theirs", { exec }, false, 60))).rejects.toThrow(remedy)
    expect(archil.calls()).toEqual([])
  })

  test("a refused mount fails the column without showing the token, and so does a failed install", async () => {
    const { backEnd, archil } = await start()
    vi.stubEnv("XDG_STATE_HOME", scratch())
    const options = { stores: ["archil"], only: ["create"], creates: 2 }
    writeFileSync(
      join(archil.folder, "install"),
      "sed 's/^  grep -qxF/  false/' /.archil/archil > /usr/local/bin/archil; chmod +x /usr/local/bin/archil",
    )
    const [refused] = (await run("vercel", options)).stores
    expect(refused.measurements.create.error.message).toMatch(/Could not mount.* \*\*\* does not open this disk/)
    expect(codes(refused)).toContain("distance-unknown")
    expect(refused.distance_ms).toBeUndefined()
    writeFileSync(join(archil.folder, "install"), "true")
    const [absent] = (await run("vercel", options)).stores
    expect(absent.measurements.create.error.message).toMatch(/Could not install the archil client/)
    expect([...archil.names(), ...backEnd.leftovers()]).toEqual([])
  })

  /** A new disk, and one sandbox that has the client and three mount points. */
  const startWithDisk = async () => {
    const { backEnd, archil } = await start()
    backEnd.files["/usr/local/bin/archil"] = readFileSync(new URL("archil.sh", import.meta.url))
    const [provider, store, id] = [createProvider("vercel"), newStore(), newName("store")]
    await store.create(id)
    const sandbox = new Sandbox("box", await provider.create(specOf()), true, 60)
    await sandbox.must("make folders", `mkdir -p ${sandbox.home}/private /mnt/1 /mnt/10 /mnt/2`)
    return { archil, store, sandbox, use: (role, path) => ({ id, role, path }) }
  }

  test("an unmount returns only once the disk is given up, also where it fails as FUSE cannot be unmounted", async () => {
    const { archil, store, sandbox, use } = await startWithDisk()
    const owners = () => readdirSync(archil.folder, { recursive: true }).filter((name) => name.endsWith(".owner"))
    await store.mount(sandbox, use("writer", "/mnt/1"))
    expect(owners()).toHaveLength(1)
    await store.unmount(sandbox, use("writer", "/mnt/1"))
    expect(owners()).toEqual([])
    await store.mount(sandbox, use("reader", "/mnt/2"))
    writeFileSync(join(archil.folder, "sysbox"), "")
    await expect(store.unmount(sandbox, use("reader", "/mnt/2"))).rejects.toThrow(/No such file/)
    expect(owners()).toEqual([])
  })

  test("a cut kills that mount's client alone, and the disk then needs the recovery role", async () => {
    const { store, sandbox, use } = await startWithDisk()
    await store.mount(sandbox, use("writer", "/mnt/1"))
    await store.mount(sandbox, use("peer", "/mnt/10"))
    await store.cut.run(sandbox, use("writer", "/mnt/1"))
    await expect(store.cut.run(sandbox, use("writer", "/mnt"))).rejects.toThrow(/No archil process/)
    await sandbox.must("see the client end", "while grep -qszx '/mnt/[1]' /proc/[0-9]*/cmdline; do sleep 0.05; done")
    await expect(store.cut.run(sandbox, use("writer", "/mnt/1"))).rejects.toThrow(/No archil process/)
    await store.unmount(sandbox, use("peer", "/mnt/10"))
    await expect(store.mount(sandbox, use("reader", "/mnt/2"))).rejects.toThrow(/another client holds/)
    await store.mount(sandbox, use("recovery", "/mnt/2"))
    expect(await sandbox.must("look for secrets", `ls ${sandbox.home}/private /tmp`)).not.toMatch(/[0-9a-f]{16}/)
  })

  test("after SIGKILL, teardown unmounts and deletes; the disk stays listed while the key is another's or deletes fail", async () => {
    const { backEnd, env, archil } = await start()
    const me = user(env)
    await me.kill([...RUN, "--store=volume"])
    expect(backEnd.leftovers()).toHaveLength(3)
    expect(me.ledgers()).toContain(archil.names()[0])
    expect(me.ledgers()).not.toContain("canary")

    const elsewhere = await me.run(["teardown"], { env: { ARCHIL_API_KEY: OTHER_KEY } })
    expect(elsewhere.result.left_behind).toMatchObject([{ name: archil.names()[0], error: { code: "OTHER_ACCOUNT" } }])
    expect(archil.calls().filter((call) => call.startsWith("unmount"))).toHaveLength(2)
    expect(backEnd.leftovers()).toEqual([])

    const lift = backEnd.inject(/^DELETE \/api\/disks/, { status: 409, times: Infinity })
    const failed = await me.run(["teardown"])
    expect([failed.code, failed.result.left_behind[0].error.code]).toEqual([1, "VENDOR_ERROR"])
    lift()
    expect((await me.run(["teardown"])).code).toBe(0)
    expect([archil.names(), me.ledgers()]).toEqual([[], ""])
    expect(elsewhere.stdout + elsewhere.stderr + failed.stdout).not.toContain("canary")
  })
})
