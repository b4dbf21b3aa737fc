import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { createProvider } from "../../../../../dist/sandbox.js"
import { codes } from "../../../../support/cli.mjs"
import { IMAGE } from "../../../../support/engines/engine.mjs"
import { statuses } from "../../../../support/measurements.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { providerContract } from "../../../../support/provider-contract.mjs"
import { ALL_OK, QUICK } from "../../../../support/trial.mjs"
import { ON_CLUSTER, useCluster } from "./cluster.mjs"
import { startCsiStandIn } from "./csi-stand-in.mjs"

describe.skipIf(missing("kubernetes"))("on a real cluster", { timeout: 400_000 }, () => {
  const cluster = useCluster()
  const succeed = async (args, env) => {
    const place = cluster.place(env)
    const { code, result, stderr } = await place.run(args)
    expect(code, stderr).toBe(0)
    cluster.expectNothingLeft(place)
    return result
  }

  providerContract("kubernetes", async () => {
    Object.assign(process.env, cluster.env)
    return { provider: createProvider("kubernetes", { image: IMAGE }) }
  })

  test("run measures a class of each binding mode, and records the nodes", async () => {
    const result = await succeed(["run", ...ON_CLUSTER, "--store", "volume", "--store", "pvc:late", ...QUICK])
    for (const store of result.stores) {
      expect(statuses(store)).toEqual({ ...ALL_OK, fork: "unsupported" })
      expect(store.measurements.fork.error.message).toMatch(/host-path is not a registered CSI driver/)
      for (const row of ["read", "visibility"]) expect(codes(store.measurements[row])).toContain("one-machine")
    }
    expect(result.stores.map(({ details }) => details)).toMatchObject([
      {
        class: "standard",
        binding: "Immediate",
        access_mode: "ReadWriteOnce",
        shared_access_mode: "ReadWriteMany",
        capacity: "4Gi",
      },
      { class: "late", binding: "WaitForFirstConsumer" },
    ])
    expect(result.settings.provider).toMatchObject({ context: "fixture", namespace: "bench" })
    expect([...new Set(Object.values(result.machines))]).toEqual(["fixture"])
  })

  test("choose names the faster of two classes", async ({ onTestFinished }) => {
    onTestFinished(startCsiStandIn(cluster).stop)
    const candidates = ["pvc:plain@kubernetes", "pvc:late@kubernetes"]
    // Only the stand-in's volumes are in a folder named csi, so its class is plainly slower.
    const commit = '! grep -q "/csi/.* $BENCH_MOUNT " /proc/self/mountinfo || sleep 0.5'
    const slowed = ["--commit", commit, "--access-mode=ReadWriteOnce", "--allow-volatile"]
    const quick = ["--by=create", "--creates=1", "--records=5", "--budget=20m", "--settle=0", "--json"]
    const { decision, stores } = await succeed(["choose", ...candidates, "--image", IMAGE, ...slowed, ...quick])
    expect(decision).toMatchObject({
      verdict: "winner",
      winner: candidates[1],
      rivals: [{ name: candidates[0], state: "beaten" }],
    })
    expect(stores.map(({ name, measurements }) => [name, measurements.create.status])).toEqual(
      candidates.map((name) => [name, "ok"]),
    )
  })

  test("a forced deletion proves no durability", async () => {
    const { durability } = (await succeed(["durability", ...ON_CLUSTER, "--records=10"])).stores[0]
    expect(durability).toMatchObject({
      verdict: "inconclusive",
      lost: 0,
      cut: { what: "a forced deletion of the Pod" },
    })
    expect(durability.acknowledged).toBeGreaterThanOrEqual(10)
  })

  test("a claim outlives its Pod, and the Pod's own files and tools do not", async () => {
    const { persistence } = await succeed(["persistence", ...ON_CLUSTER])
    const recreated = persistence.matrix.filter(({ event }) => event === "recreate")
    const observed = Object.fromEntries(recreated.map((cell) => [cell.state, cell.observed]))
    expect(observed).toMatchObject({ tools: "lost", files: "lost", volume: "kept" })
    expect(persistence.two_writers.observed).toBe("both kept")
  })

  test("consistency holds on one node, and says what that cannot show", async () => {
    const { consistency } = (await succeed(["consistency", ...ON_CLUSTER])).stores[0]
    expect(consistency).toMatchObject({ one_mount: true, changes: { grow: { verdict: "immediate" } } })
    expect(new Set(Object.values(consistency.checks).map(({ verdict }) => verdict))).toEqual(new Set(["holds"]))
  })

  test("transfer moves 64 MiB each way, whole", async () => {
    const args = ["--store=disk", "--size=64MiB", "--runs=1", "--only=upload,download"]
    const { stores } = await succeed(["transfer", ...ON_CLUSTER, ...args])
    expect(statuses(stores[0])).toEqual({ upload: "ok", download: "ok" })
  })

  test("load shares one claim, and warns that its Pods share a node", async () => {
    const result = await succeed(["load", ...ON_CLUSTER, "--sandboxes=2", "--only=write,read", "--size=1MiB"])
    const { shared_store, steps } = result.stores[0].load
    expect([shared_store, steps[0].rows.write.status, steps[0].rows.read.status]).toEqual([true, "ok", "ok"])
    expect(codes(result)).toContain("one-machine")
  })

  test("a store file mounts in a privileged Pod", async () => {
    const mount = 'test -c /dev/fuse && mount -t tmpfs own "$BENCH_MOUNT"'
    const file = cluster.place().storeFile({ name: "own", mount })
    const args = ["run", ...ON_CLUSTER, "--store", file, "--only=create", "--creates=5"]
    expect((await succeed(args, cluster.adminEnv)).stores[0].target.fs_type).toBe("tmpfs")
  })

  test("teardown removes a killed run's Pod and claim, from another context, and only in the same cluster", async () => {
    const place = cluster.place()
    await place.signalMidway(["run", ...ON_CLUSTER], "SIGKILL")
    const withConfig = (change) => {
      const config = structuredClone(cluster.config)
      change(config)
      writeFileSync(join(place.home, "config"), JSON.stringify(config))
      return place.run(["teardown"], { env: { KUBECONFIG: join(place.home, "config") } })
    }
    // Another spelling of this cluster's address stands for another cluster.
    const elsewhere = await withConfig(({ clusters }) => {
      clusters[0].cluster.server += "/"
    })
    expect([elsewhere.code, elsewhere.result.left_behind[0].error.code]).toEqual([1, "OTHER_ACCOUNT"])
    const { code, result, stderr } = await withConfig((config) => {
      config.contexts.push({ name: "other", context: { ...config.contexts[0].context, namespace: "default" } })
      config["current-context"] = "other"
    })
    expect(code, stderr).toBe(0)
    expect(result.removed.map(({ kind }) => kind)).toEqual(["sandbox", "store"])
    cluster.expectNothingLeft(place)
  })
})
