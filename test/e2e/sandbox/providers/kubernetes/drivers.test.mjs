// Storage classes that behave as the CSI drivers of managed clusters do, on two real nodes.
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest"
import { compare, render } from "../../../../../dist/report.js"
import { codes } from "../../../../support/cli.mjs"
import { IMAGE } from "../../../../support/engines/engine.mjs"
import { statuses } from "../../../../support/measurements.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { ON_CLUSTER, SMALL, useCluster } from "./cluster.mjs"
import { startCsiStandIn } from "./csi-stand-in.mjs"

describe.skipIf(missing("kubernetes"))("drivers of managed clusters", { timeout: 400_000 }, () => {
  const cluster = useCluster()
  let driver
  beforeAll(async () => {
    driver = startCsiStandIn(cluster)
    await cluster.addSecondNode()
  }, 300_000)
  beforeEach(() => void driver.claims.splice(0))
  afterAll(() => driver?.stop())

  const cli = async (...args) => {
    const place = cluster.place()
    const finished = await place.run(args)
    cluster.expectNothingLeft(place)
    return finished
  }
  const run = (...args) => cli("run", ...ON_CLUSTER, "--only=create", "--spread=0", ...SMALL, ...args)
  const choose = (names, ...args) => {
    const candidates = names.map((name) => `pvc:${name}@kubernetes`)
    const quick = ["--by=create", "--creates=2", "--records=5", "--settle=0", "--allow-volatile", "--json"]
    return cli("choose", ...candidates, "--image", IMAGE, ...quick, ...args)
  }
  const modes = () => driver.claims.map(({ mode }) => mode)
  const filesLeft = () => driver.claims.flatMap(({ name }) => readdirSync(driver.folder(name)))

  test("only visibility gets a ReadWriteMany claim, from another node, and the report says so", async () => {
    const { result, code, stderr } = await run("--store=pvc:dual", "--only=create,read,visibility")
    expect(code, stderr).toBe(0)
    const [store] = result.stores
    expect(modes()).toEqual(["ReadWriteOnce", "ReadWriteMany"])
    expect(statuses(store)).toEqual({ create: "ok", read: "ok", visibility: "ok" })
    expect(store.target.mount_root).toContain(driver.claims[0].name)
    expect(codes(store.measurements.visibility)).not.toContain("one-machine")
    expect(stderr.replace(/\s+/g, " ")).toContain("has figures from ReadWriteOnce and ReadWriteMany claims")
    const labelled = compare([{ name: "a", content: result }]).rows.filter(({ cells }) =>
      cells[0].caveats?.some(({ code }) => code === "read-write-many"),
    )
    expect(labelled.map(({ id }) => id)).toEqual(["visibility"])
    expect(filesLeft()).toEqual([])

    const shared = structuredClone({ ...result, run_id: "another" })
    shared.stores[0].details.access_mode = "ReadWriteMany"
    const both = compare([{ name: "a", content: [result, shared] }])
    expect(both.columns, render(both, "table")).toHaveLength(2)
  })

  test("consistency on a class that refuses sharing has one client", async () => {
    const { result, code } = await cli("consistency", ...ON_CLUSTER, "--store=pvc:plain")
    expect([code, modes()]).toEqual([0, ["ReadWriteMany", "ReadWriteOnce"]])
    expect(codes(result.stores[0])).toContain("one-writer")
    expect(result.stores[0].consistency.checks.handoff.verdict).toBe("holds")
  })

  test("teardown removes a killed run's files before its claim, and no others", async () => {
    const place = cluster.place()
    await place.signalMidway(["run", ...ON_CLUSTER, "--store=pvc:reused"], "SIGKILL")
    expect(filesLeft()).toHaveLength(2)
    expect((await place.run(["teardown"])).code).toBe(0)
    expect(filesLeft()).toEqual(["theirs"])
    cluster.expectNothingLeft(place)
  })

  test("a claim that cannot be emptied is kept for teardown", async () => {
    const place = cluster.place()
    const running = place.start([
      "run",
      ...ON_CLUSTER,
      "--store=pvc:plain",
      "--only=create",
      "--commit=echo in; sleep 600",
    ])
    await running.waitForStderr(/^in$/m)
    cluster.kubectl("create quota none -n bench --hard pods=0")
    running.child.kill("SIGINT")
    expect((await running.finished).result.left_behind).toMatchObject([
      { kind: "store", error: { code: "NOT_EMPTIED" } },
    ])
    cluster.kubectl("delete quota none -n bench")
    expect((await place.run(["teardown"])).code).toBe(0)
    expect(filesLeft()).toEqual([])
    cluster.expectNothingLeft(place)
  })

  test("a missing right fails with its event, a timeout has the latest event, and a new node is waited for", async () => {
    const stores = ["denied", "endless", "new-node"].map((name) => `--store=pvc:${name}`)
    const { result } = await run(...stores, "--only=provision,visibility", "--stall-timeout=20")
    const [denied, endless, newNode] = result.stores
    expect(denied.measurements.provision.error).toMatchObject({
      code: "PROVISIONING_FAILED",
      message: expect.stringContaining("UnauthorizedOperation"),
    })
    expect(endless.measurements.provision.error).toMatchObject({
      code: "STEP_TIMEOUT",
      message: expect.stringContaining("current state: CREATING"),
    })
    expect(statuses(newNode)).toEqual({ provision: "ok", visibility: "ok" })
    expect(codes(newNode.measurements.provision)).toContain("retried")
    expect(result.stores.flatMap(codes)).not.toContain("one-writer")
  })

  test("choose measures classes in different zones, and one that is never ready delays no other", async () => {
    const { result, stderr } = await choose(["endless", "zone-a", "zone-b"], "--budget=120s")
    const [endless, ...zonal] = result.stores
    expect(zonal.map(statuses), stderr).toEqual([{ create: "ok" }, { create: "ok" }])
    expect(result.decision).toMatchObject({
      ruled_out: [],
      unmeasured: [{ name: endless.name, reason: expect.stringContaining("current state: CREATING") }],
    })
    expect(codes(result)).toContain("separate-machines")
  })

  test("classes that can be in any zone are put in one", async () => {
    const { result, stderr } = await run("--store=pvc:any-zone-1", "--store=pvc:any-zone-2")
    expect(result.stores.map(statuses), stderr).toEqual([{ create: "ok" }, { create: "ok" }])
    expect(Object.keys(result.machines)).toHaveLength(1)
  })

  test("a volume that cannot be mounted keeps no other from being measured", async () => {
    const place = cluster.place()
    const file = join(place.home, "pod.json")
    writeFileSync(file, JSON.stringify({ spec: { nodeSelector: { "kubernetes.io/hostname": "second" } } }))
    const { result } = await run("--store=pvc:zone-a", "--store=pvc:zone-b", "--pod-overrides", file)
    expect(result.stores.map(statuses)).toEqual([{ create: "failed" }, { create: "ok" }])
  })
})
