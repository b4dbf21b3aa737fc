import { execFileSync } from "node:child_process"
import { copyFileSync, readdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { createProvider } from "../../../../dist/sandbox.js"
import { root } from "../../../support/cli.mjs"
import { IMAGE, startDocker } from "../../../support/engines/engine.mjs"
import { statuses } from "../../../support/measurements.mjs"
import { missing } from "../../../support/mounts/index.mjs"
import { providerContract } from "../../../support/provider-contract.mjs"
import { ALL_OK, QUICK, workplace } from "../../../support/trial.mjs"

const EXAMPLE = join(root, "examples", "providers", "docker.json")

describe.skipIf(missing("docker"))("on a real Docker engine", { timeout: 240_000 }, () => {
  let engine
  beforeAll(async () => {
    engine = await startDocker()
    Object.assign(process.env, engine.env, { IMAGE })
  }, 1_200_000)
  afterAll(() => engine?.stop())
  const remaining = () =>
    execFileSync("sh", ["-c", "docker ps -aq; docker volume ls -q; docker images -q archil-bench-*"]).toString()
  const succeed = async (place, args) => {
    const { code, result, stderr } = await place.run(args)
    expect([code, remaining()], stderr).toEqual([0, ""])
    return result
  }

  providerContract("docker", async () => ({ provider: createProvider("docker", { image: IMAGE }) }))
  providerContract("the example provider file", async () => ({ provider: createProvider(EXAMPLE) }))

  test("run measures a volume and a host folder, within the limits asked for", async () => {
    const place = workplace()
    const stores = ["--store=volume", `--store=dir:${place.backing}`]
    const result = await succeed(place, ["run", "docker", "--image", IMAGE, "--memory=512MiB", ...stores, ...QUICK])
    expect(result.stores.map(statuses)).toEqual([{ ...ALL_OK, fork: "unsupported" }, ALL_OK])
    expect(result.stores[0].environment).toMatchObject({ container: "docker", usable_memory_bytes: 512 << 20 })
    expect(readdirSync(place.backing)).toEqual([])
  })

  test("a restart, a removal and a template do what Docker documents", async () => {
    const { persistence } = await succeed(workplace(), ["persistence", "docker", "--image", IMAGE])
    const documented = persistence.matrix.filter((cell) => cell.documented)
    expect(documented.map(({ differs }) => differs)).toEqual(Array(12).fill(false))
  })

  test("docker kill proves no durability", async () => {
    const { stores } = await succeed(workplace(), ["durability", "docker", "--image", IMAGE, "--records=10"])
    expect(stores[0].durability).toMatchObject({ verdict: "inconclusive", lost: 0 })
  })

  test("a provider file is a candidate in choose", async () => {
    const place = workplace()
    // Only the container lacks the folder, so it is plainly slower.
    const commit = `test -d ${place.backing} || sleep 0.5`
    const quick = ["--by=create", "--creates=1", "--commit", commit, "--settle=0", "--allow-volatile", "--json"]
    const { stores, decision } = await succeed(place, ["choose", `disk@${EXAMPLE}`, place.backing, ...quick])
    expect(stores.map((store) => [store.provider, store.measurements.create.status])).toEqual([
      ["container", "ok"],
      ["local", "ok"],
    ])
    expect(decision).toMatchObject({
      verdict: "winner",
      winner: stores[1].name,
      rivals: [{ name: stores[0].name, state: "beaten" }],
    })
  })

  test("teardown works from the ledger of a provider file that is gone", async () => {
    const place = workplace()
    const copy = join(place.home, "vendor.json")
    copyFileSync(EXAMPLE, copy)
    await place.signalMidway(["run", copy], "SIGKILL")
    rmSync(copy)
    expect((await succeed(place, ["teardown"])).removed).toMatchObject([{ kind: "sandbox", provider: "container" }])
  })
})
