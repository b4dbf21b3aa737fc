import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { scratch } from "../../../support/cli.mjs"
import { serviceSuite, wholeRun, world } from "../support/service-suite.mjs"
import { newName } from "../support/stage.mjs"
import { modalStandIn } from "./stand-in.mjs"

const modal = {
  name: "modal",
  standIn: modalStandIn,
  credential: "MODAL_TOKEN_SECRET",
  install: "modal@0.11.2",
  abilities: ["saveTemplate", "cut"],
  requests: {
    createBox: /^SandboxCreateV2$/,
    deleteBox: /^SandboxTerminateV2$/,
    // The first is the sign-in.
    provision: { request: /^VolumeGetOrCreate$/, skip: 1 },
  },
}

serviceSuite(modal, () => {
  test("a whole run: visibility is unsupported, and the SDK's log stays off stdout", async () => {
    const here = await world(modal)
    const { measurements, extras } = await wholeRun(here, [], { env: { MODAL_LOGLEVEL: "debug" } })
    expect(measurements.visibility).toMatchObject({
      status: "unsupported",
      error: { message: expect.stringContaining("cannot reload") },
    })
    expect([extras, here.count(/^TaskReloadVolumes$/)]).toEqual([undefined, 0])
  })

  test("under load, new sandboxes read the neighbours' files", async () => {
    const { command, count } = await world(modal)
    const { code, stderr, result } = await command([
      "load",
      "modal",
      "--sandboxes=2",
      "--only=write,read",
      "--size=1MiB",
    ])
    expect(code, stderr).toBe(0)
    expect(result.stores[0].load.steps[0].rows.read.status).toBe("ok")
    expect(count(/^SandboxCreateV2$/)).toBe(4)
  })

  test("a sandbox that Modal no longer finds by its name is still terminated and waited for", async () => {
    const { provider, create, backEnd, count } = await world(modal)
    const name = newName("box")
    await create({ name })
    backEnd.inject(/^SandboxGetFromName/, { status: 404, times: Infinity })
    await provider.delete(name)
    expect([backEnd.leftovers(), count(/^SandboxWaitV2$/)]).toEqual([[], 1])
  })

  test("it asks for the recipe's sandbox and Volume, and builds the image before the first create", async () => {
    const { provider, create, backEnd, onlyBox, count } = await world(modal)
    const id = newName("store")
    await provider.volume.create(id)
    expect(backEnd.volumes.get(id).meta.version).toBe(2)
    await provider.prepare()
    const builds = count(/^ImageGetOrCreate$/)
    await create({ lifetimeS: 2700.5 })
    expect(count(/^ImageGetOrCreate$/)).toBe(builds)
    expect(onlyBox().meta.asked).toMatchObject({
      runtime: "vm",
      cpus: 2,
      memoryMiB: 4096,
      region: "us-west",
      timeoutS: 2701,
      image: expect.arrayContaining([expect.stringMatching(/apt-get install .* git sqlite3/)]),
    })
  })

  test("the user's size, region and image replace the recipe's", async () => {
    const { create, onlyBox } = await world(modal, { cpus: 0.5, memoryBytes: 2 ** 30, region: "eu", image: "node:24" })
    await create()
    expect(onlyBox().meta.asked).toMatchObject({ cpus: 0.5, memoryMiB: 1024, region: "eu", image: ["FROM node:24"] })
  })

  test("output that breaks off is resumed with nothing lost or doubled", async () => {
    const { create, backEnd, count } = await world(modal)
    const connection = await create()
    const before = count(/^TaskExecStdioRead$/)
    backEnd.inject(/^TaskExecStdioRead$/, { cut: true, times: 2 })
    expect(await connection.exec("echo one; sleep 0.2; echo two")).toMatchObject({ code: 0, stdout: "one\ntwo\n" })
    expect(count(/^TaskExecStdioRead$/) - before).toBe(3)
  })

  test("a script beyond the 64 KiB of arguments runs", async () => {
    const connection = await (await world(modal)).create()
    expect((await connection.exec(`text=${"x".repeat(70_000)}; echo \${#text}`)).stdout).toBe("70000\n")
  })

  test("the unrelated package that has the name modal from version 1 is refused unread", async () => {
    const cwd = scratch()
    const folder = join(cwd, "node_modules", "modal")
    mkdirSync(folder, { recursive: true })
    writeFileSync(join(folder, "package.json"), JSON.stringify({ name: "modal", version: "1.2.0" }))
    writeFileSync(join(folder, "index.js"), "process.exit(9)")
    const { code, stderr } = await (await world(modal)).run([], { cwd })
    expect(code).toBe(2)
    expect(stderr).toContain("modal@0.11.2")
  })
})
