// What every adapter for a vendor's service must do, beyond the provider contract.
import { randomBytes } from "node:crypto"
import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { createProvider } from "../../../dist/providers/table.js"
import { cli, codes, scratch } from "../../support/cli.mjs"
import { providerContract } from "../../support/provider-contract.mjs"
import { BackEnd, skip } from "./back-end.mjs"

/** The user's project, as far as finding the SDKs goes. */
const PROJECT = fileURLToPath(new URL("..", import.meta.url))
const SMALL = "--size 1MiB --creates 3 --runs 1 --spread 0.2 --settle 0".split(" ")

export function newName(kind = "box") {
  return `archil-bench-${randomBytes(8).toString("hex")}-${kind}-1`
}

async function launch({ name, standIn }, options) {
  const backEnd = new BackEnd()
  const service = await standIn(backEnd)
  for (const [variable, value] of Object.entries(service.env)) vi.stubEnv(variable, value)
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(PROJECT)
  const provider = createProvider(name, options)
  const stop = async () => {
    await provider.close?.()
    await backEnd.close()
    await service.close()
    cwd.mockRestore()
    vi.unstubAllEnvs()
  }
  return { backEnd, service, provider, stop }
}

/** A new stand-in for one test, with the adapter and the command line pointed at it. */
export async function world(vendor, options) {
  const { backEnd, service, provider, stop } = await launch(vendor, options)
  onTestFinished(stop)
  const state = scratch()
  const ledgers = () =>
    readdirSync(state, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath ?? entry.path, entry.name), "utf8"))

  /** It fails if a secret shows anywhere but in a request's headers. */
  const command = async (args, { env, cwd = PROJECT } = {}) => {
    const ended = await cli(args, { cwd, env: { XDG_STATE_HOME: state, ...env } })
    const requests = backEnd.requests.map(({ url, body }) => `${url} ${body ?? ""}`)
    const said = [ended.stdout, ended.stderr, ...ledgers(), ...requests].join("\n")
    const forms = service.secrets.flatMap((secret) => [secret, encodeURIComponent(secret)])
    expect(forms.filter((secret) => said.includes(secret))).toEqual([])
    return ended
  }
  return {
    backEnd,
    service,
    provider,
    command,
    ledgers,
    run: (args, settings) => command(["run", vendor.name, ...SMALL, ...args], settings),
    create: (spec) =>
      provider.create({ name: newName(), index: 0, attachments: [], mounts: false, lifetimeS: 900, ...spec }),
    count: (pattern) => backEnd.requests.filter(({ line }) => pattern.test(line)).length,
    onlyBox: () => {
      expect(backEnd.boxes.size).toBe(1)
      return [...backEnd.boxes.values()][0]
    },
  }
}

/** Every row but npm ci, which must end well and leave nothing. Gives the first store's column. */
export async function wholeRun({ run, backEnd, ledgers }, args = [], settings = undefined) {
  const ended = await run(["--only", "create,write,read,visibility,provision,fork", "--rounds", "1", ...args], settings)
  expect(ended.code, ended.stderr).toBe(0)
  expect([...ended.result.left_behind, ...backEnd.leftovers(), ...ledgers()]).toEqual([])
  const [store] = ended.result.stores
  expect(store.measurements).toMatchObject({
    create: { status: "ok" },
    write: { status: "ok" },
    read: { status: "ok", sha_ok: true },
    provision: { status: "ok" },
    fork: { status: "unsupported" },
  })
  expect(store.measurements.provision.retries).toBeUndefined()
  return store
}

function usageTests(vendor) {
  const { name, credential, install } = vendor

  test("without its SDK or its credential it exits 2 and names the remedy, and --dry-run needs neither", async () => {
    const { run, backEnd } = await world(vendor)
    const bare = join(scratch(), "project")
    mkdirSync(bare)
    const env = { [credential]: "" }
    const [noSdk, noKey, dry] = await Promise.all([
      run([], { cwd: bare }),
      run([], { env }),
      run(["--dry-run"], { cwd: bare, env }),
    ])
    expect(noSdk).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(install) })
    expect(noKey).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(credential) })
    expect(dry.code, dry.stderr).toBe(0)
    expect(dry.stdout + dry.stderr).toContain(name)
    expect(backEnd.requests).toEqual([])
  })

  test("a credential that is refused ends the run before anything is recorded, and is not repeated", async () => {
    const { run, backEnd, service, ledgers } = await world(vendor)
    backEnd.inject(/./, { status: 401, message: `no such thing as ${service.secrets[0]}`, times: 99 })
    const { code, stdout, stderr } = await run([])
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" })
    expect(stderr).toMatch(new RegExp(`401.*${credential}`, "s"))
    expect(backEnd.requests.length).toBe(1)
    expect(ledgers()).toEqual([])
  })
}

function faultTests(vendor) {
  const { createBox, deleteBox, provision } = vendor.requests

  test("throttling and a server's error are waited out, and the provisioning sample says so", async () => {
    const { run, backEnd } = await world(vendor)
    backEnd.inject(provision.request, { status: 429, headers: { "retry-after": "1" }, skip: provision.skip })
    backEnd.inject(provision.request, { status: 503 })
    const { code, stderr, result } = await run(["--only", "provision", "--rounds", "2"])
    expect(code, stderr).toBe(0)
    const measurement = result.stores[0].measurements.provision
    expect(measurement.retries).toEqual([2, 0])
    expect(codes(measurement)).toContain("retried")
    expect(backEnd.leftovers()).toEqual([])
  })

  test.for([
    [{ status: 500 }, "VENDOR_ERROR", 4],
    [{ status: 429, headers: { "retry-after": "3600" } }, "THROTTLED", vendor.triesWhenThrottled ?? 1],
    [{ status: 401 }, "UNAUTHORIZED", 1],
  ])("a create that keeps meeting %j gives up as %s", async ([fault, code, tries]) => {
    const { create, backEnd, count } = await world(vendor)
    backEnd.inject(createBox, { ...fault, times: 99 })
    await expect(create()).rejects.toMatchObject({ code })
    expect(count(createBox)).toBe(tries)
  })

  test("a create whose answer was lost makes no second sandbox", async () => {
    const { create, backEnd, onlyBox } = await world(vendor)
    backEnd.inject(createBox, { drop: true, after: true })
    const connection = await create()
    expect(connection.retries).toBe(1)
    expect(onlyBox().running).toBe(true)
    expect((await connection.exec("id -u")).stdout).toBe("0\n")
  })

  test("a create that failed after it took effect is deleted by its name", async () => {
    const { create, backEnd, provider, onlyBox } = await world(vendor)
    const name = newName()
    backEnd.inject(createBox, { status: 400, after: true })
    await expect(create({ name })).rejects.toThrow(/injected/)
    onlyBox()
    await provider.delete(name)
    expect(backEnd.leftovers()).toEqual([])
  })

  test("a delete that fails is reported, and teardown finishes it by name", async () => {
    const { run, command, backEnd, ledgers } = await world(vendor)
    const mend = backEnd.inject(deleteBox, { status: 400, times: 999 })
    const failed = await run(["--only", "create", "--store", "disk"])
    expect(failed.code).toBe(1)
    expect(failed.result.left_behind).toMatchObject([{ kind: "sandbox", provider: vendor.name }])
    expect(backEnd.boxes.size).toBe(1)
    mend()
    const swept = await command(["teardown"])
    expect(swept.code, swept.stderr).toBe(0)
    expect([...backEnd.leftovers(), ...ledgers()]).toEqual([])
  })

  test("a command whose sandbox ends under it never looks as if it had succeeded", async () => {
    const { create, onlyBox } = await world(vendor)
    const connection = await create()
    const running = connection.exec("echo started; sleep 600", { onOutput: () => onlyBox().expire() })
    await expect(running).rejects.toThrow(/Modal|Daytona|Sprites|E2B/)
  })

  test("it deletes nothing that it did not name", async () => {
    const { provider, backEnd } = await world(vendor)
    await expect(provider.delete("production")).rejects.toMatchObject({ code: "NOT_OURS" })
    if (provider.volume) await expect(provider.volume.delete("production")).rejects.toMatchObject({ code: "NOT_OURS" })
    expect(backEnd.requests).toEqual([])
  })
}

function lifeCycleTests(vendor) {
  const has = (ability) => vendor.abilities.includes(ability)

  test(`it offers ${vendor.abilities.join(", ")}, and each does what it says`, async () => {
    const { create, backEnd, provider, onlyBox } = await world(vendor)
    const name = newName()
    let connection = await create({ name })
    const box = onlyBox()
    expect(["restart", "saveTemplate", "cut"].filter((ability) => connection[ability])).toEqual(vendor.abilities)
    expect((await connection.exec("echo kept > /root/note; kill -9 $$")).code).toBe(137)
    if (has("restart")) {
      connection = await connection.restart()
      expect(box.boots).toBe(2)
      expect((await connection.exec("cat /root/note")).stdout).toBe("kept\n")
    }
    if (has("saveTemplate")) {
      const [template, other] = [newName("template"), newName("template")]
      for (const each of [other, template]) await connection.saveTemplate(each)
      expect((await (await create({ template })).exec("cat /root/note")).stdout).toBe("kept\n")
      await provider.deleteTemplate(template)
      await provider.deleteTemplate(template)
      expect(backEnd.templates.size).toBe(1)
    }
    if (has("cut")) {
      await connection.cut()
      expect(box.running).toBe(false)
      expect(await provider.connect(name)).toBeNull()
    }
    await provider.delete(name)
    expect(backEnd.boxes.has(box.name)).toBe(false)
  })
}

/** `own` adds the vendor's own tests. */
export function serviceSuite(vendor, own) {
  providerContract(vendor.name, () => launch(vendor), { skip })
  describe.skipIf(skip)(`${vendor.name} against its stand-in${skip ? ` (skipped: ${skip})` : ""}`, () => {
    own()
    usageTests(vendor)
    faultTests(vendor)
    lifeCycleTests(vendor)
  })
}
