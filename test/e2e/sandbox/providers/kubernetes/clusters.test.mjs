import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest"
import { createProvider } from "../../../../../dist/sandbox.js"
import { cli, codes } from "../../../../support/cli.mjs"
import { IMAGE } from "../../../../support/engines/engine.mjs"
import { statuses } from "../../../../support/measurements.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { until } from "../../../../support/process.mjs"
import { ON_CLUSTER, SMALL, storageClass, useCluster } from "./cluster.mjs"
import { startCsiStandIn } from "./csi-stand-in.mjs"

describe.skipIf(missing("kubernetes"))("clusters of other kinds", { timeout: 400_000 }, () => {
  const cluster = useCluster()
  const run = async (...args) => {
    const place = cluster.place()
    const finished = await place.run(["run", ...ON_CLUSTER, "--only=create", ...SMALL, ...args])
    cluster.expectNothingLeft(place)
    return finished
  }
  const expectRefusal = async (args, code, cause) => {
    const finished = await run(...args)
    expect([finished.code, finished.stderr.replace(/\s+/g, " ")]).toEqual([code, expect.stringMatching(cause)])
    if (code === 1) expect(finished.result.stores[0].measurements.create.status).toBe("failed")
  }

  test.each([
    ["a missing class", ["--store=pvc:gp9"], 2, /no StorageClass "gp9"\. The stores here are: pvc:late, pvc:standard/],
    ["a missing context", ["--context=gone"], 2, /context.*gone/],
    ["an RBAC refusal", ["--namespace=default"], 2, /RBAC forbids you to create pods, .* in the namespace default/],
    ["a missing RuntimeClass", ["--runtime-class=kata"], 1, /RuntimeClass "kata" not found/],
    ["the Pod Security level", ["--run-as-user=0"], 1, /violates PodSecurity "restricted/],
    [
      "an image that cannot be pulled",
      ["--store=disk", "--image=localhost/gone"],
      1,
      /cannot start\. (ErrImagePull|ImagePullBackOff)/,
    ],
    [
      "a selector that no node matches",
      ["--store=pvc:late", "--node-selector=pool=none"],
      1,
      /FailedScheduling: 0\/1 nodes/,
    ],
  ])("%s is named, and leaves nothing", (_, args, code, cause) => expectRefusal(args, code, cause))

  /** Runs with a kubectl that runs `script` in place of each watch. The real one is `$real`. */
  async function runWithWatch(script, ...args) {
    const folder = cluster.place().home
    const wrapper = `#!/bin/bash\nreal='${cluster.dir}/bin/kubectl'\n[[ $* == *--watch* ]] || exec "$real" "$@"\n${script}\n`
    writeFileSync(join(folder, "kubectl"), wrapper, { mode: 0o755 })
    const place = cluster.place({ ...cluster.env, PATH: `${folder}:${cluster.env.PATH}` })
    const finished = await place.run(["run", ...ON_CLUSTER, "--only=create", "--stall-timeout=60", ...SMALL, ...args])
    cluster.expectNothingLeft(place)
    return finished
  }

  test("a Pod or claim that becomes ready between kubectl's first look and its watch is seen", async () => {
    // A full pipe holds kubectl while it prints the first state.
    const script = '{ head -c 65536 /dev/zero; "$real" "$@"; } | { sleep 8; head -c 65536 >/dev/null; cat; }'
    const { result, stderr } = await runWithWatch(script, "--store=pvc:late")
    expect(statuses(result.stores[0]), stderr).toEqual({ create: "ok" })
  })

  test("a Pod that is deleted before the watch begins is named at once", async () => {
    const script = '"$real" delete pods --all --now >&2; exec "$real" "$@"'
    const { code, stderr } = await runWithWatch(script, "--store=disk")
    expect([code, stderr]).toEqual([1, expect.stringMatching(/archil-bench-\S+ was deleted/)])
  })

  test("a cluster with no default class lists its classes", async () => {
    const annotate = (value) =>
      cluster.kubectl(`annotate sc standard --overwrite storageclass.kubernetes.io/is-default-class=${value}`)
    annotate(false)
    onTestFinished(() => annotate(true))
    await expectRefusal([], 2, /no default StorageClass\. The stores here are: pvc:late/)
  })

  test("a quota that refuses the Pod leaves no claim", async () => {
    cluster.kubectl("create quota none -n bench --hard pods=0")
    onTestFinished(() => cluster.kubectl("delete quota none -n bench"))
    await until("the quota", () => cluster.kubectl("get quota none -n bench -o jsonpath={.status.used}") !== "")
    await expectRefusal([], 1, /exceeded quota: none/)
  })

  test("volumes that a Retain policy keeps are in the plan, need --yes, and are reported", async () => {
    cluster.apply(storageClass("retained", { reclaimPolicy: "Retain" }))
    const args = ["--store=pvc:retained", "--only=provision", "--volume-size=1GiB", "--rounds=2"]
    const { plan } = JSON.parse((await run(...args, "--dry-run")).stdout)
    expect(plan.steps.at(-1)).toMatch(
      /2 volumes of pvc:retained: the reclaim policy of the class retained is Retain.*--yes/,
    )
    await expectRefusal(args, 2, /would create 2 volumes of pvc:retained, where .* is Retain.* or give --yes/)
    const { code, result } = await run(...args, "--yes")
    const query = 'get pv -o jsonpath={.items[?(@.spec.storageClassName=="retained")].metadata.name}'
    const kept = cluster.kubectl(query).split(" ")
    const reported = result.stores[0].warnings.filter((warning) => warning.code === "volume-retained")
    expect([code, kept.length, result.stores[0].details.capacity]).toEqual([0, 2, "1Gi"])
    expect(reported.map(({ message }) => /PersistentVolume (\S+)/.exec(message)[1]).sort()).toEqual(kept.sort())
  })

  test("--dry-run needs no kubectl, and prints manifests that pass the server's strict validation", async () => {
    cluster.apply({
      apiVersion: "node.k8s.io/v1",
      kind: "RuntimeClass",
      metadata: { name: "gvisor" },
      handler: "runsc",
    })
    const flags = ["--runtime-class=gvisor", "--cpus=0.5", "--memory=1GiB", "--pull-secret=registry"]
    const placing = ["--node-selector=pool=a", "--toleration=gpu=yes:NoSchedule", "--toleration=spot"]
    const { code, stdout, stderr } = await cli(["run", "kubernetes", "--dry-run", ...flags, ...placing], {
      env: { PATH: "" },
    })
    expect([code, stderr]).toEqual([0, expect.stringContaining('"kind": "PersistentVolumeClaim"')])
    expect(JSON.parse(stdout).plan.steps.at(-1)).toMatch(/7 volumes of volume: its reclaim policy could not be read/)
    const pod = JSON.parse(stdout).plan.manifests[1]
    const accepted = cluster.kubectl(
      "create -n bench --dry-run=server --validate=strict -o json -f -",
      JSON.stringify(pod),
    )
    const { spec, metadata } = JSON.parse(accepted)
    expect(metadata.labels["app.kubernetes.io/managed-by"]).toBe("archil-bench")
    expect(spec).toMatchObject({
      automountServiceAccountToken: false,
      runtimeClassName: "gvisor",
      nodeSelector: { pool: "a" },
      imagePullSecrets: [{ name: "registry" }],
      securityContext: { fsGroupChangePolicy: "OnRootMismatch" },
      containers: [{ resources: { limits: { cpu: "500m", memory: "1Gi" } } }],
    })
    expect(spec.tolerations.slice(0, 2)).toEqual([
      { key: "gpu", operator: "Equal", value: "yes", effect: "NoSchedule" },
      { key: "spot", operator: "Exists" },
    ])
    expect(spec.activeDeadlineSeconds).toBeLessThanOrEqual(24 * 3600)
    expect(spec).not.toHaveProperty("nodeName")
  })

  test("the plan of choose counts no volume for a cold turn", async () => {
    const args = ["choose", "pvc:a@kubernetes", "pvc:b@kubernetes", "--exec=true", "--cold", "--dry-run"]
    expect(JSON.parse((await cli(args, { env: { PATH: "" } })).stdout).plan.stores).toBe(4)
  })

  test("the scheduler puts a reader on another node than its writer's", async () => {
    // The second node has no kubelet, so its Pod is scheduled and never starts.
    const node = { apiVersion: "v1", kind: "Node", metadata: { name: "second" } }
    cluster.apply({ ...node, status: { capacity: { cpu: "2", memory: "8Gi", pods: "10" } } })
    onTestFinished(() => cluster.kubectl("delete node second"))
    const provider = createProvider("kubernetes", { image: IMAGE, tolerations: ["node.kubernetes.io/not-ready"] })
    for (const [writer, reader] of [
      ["fixture", "second"],
      ["second", "fixture"],
    ]) {
      const name = "archil-bench-0123456789abcdef-box-1"
      const spec = { name, index: 0, attachments: [], mounts: false, lifetimeS: 60, avoidMachines: [writer] }
      cluster.apply(...provider.manifests(spec))
      const nodeOf = () => cluster.kubectl(`get pod ${name} -o jsonpath={.spec.nodeName}`)
      await until("the scheduler", nodeOf)
      const chosen = nodeOf()
      cluster.kubectl(`delete pod ${name} --force --grace-period=0`)
      expect(chosen).toBe(reader)
    }
  })

  describe("with a stand-in for a CSI driver", () => {
    let stop
    beforeAll(() => {
      ;({ stop } = startCsiStandIn(cluster))
    })
    afterAll(() => stop?.())

    test("a class that refuses ReadWriteMany has one writer, and a snapshot is restored at its own size", async () => {
      const { code, result, stderr } = await run("--store=pvc:snapshots", "--only=visibility,fork")
      expect(code, stderr).toBe(0)
      const [store] = result.stores
      expect(statuses(store)).toEqual({ visibility: "unsupported", fork: "ok" })
      expect(store.measurements.fork).toMatchObject({ sha_ok: true, how: expect.stringMatching(/VolumeSnapshot/) })
      expect(store.details.access_mode).toBe("ReadWriteOnce")
      expect(codes(store)).toEqual(expect.arrayContaining(["one-writer"]))
      expect(cluster.kubectl("get volumesnapshots -A -o name")).toBe("")
    })

    test("snapshots that are retained need --yes only for fork, and are reported", async () => {
      const store = "--store=pvc:kept-snapshots"
      expect((await run(store, "--only=provision")).code).toBe(0)
      await expectRefusal([store, "--only=fork"], 2, /that of its snapshots is Retain/)
      expect(codes((await run(store, "--only=fork", "--yes")).result.stores[0])).toContain("volume-retained")
    })

    test("a driver with no snapshot class forks by cloning, or not at all", async () => {
      const stores = ["--store=pvc:clones", "--store=pvc:plain", "--access-mode=ReadWriteOnce"]
      const { code, result, stderr } = await run(...stores, "--only=fork")
      expect(code, stderr).toBe(0)
      expect(result.stores.map(({ measurements }) => measurements.fork)).toMatchObject([
        { status: "ok", how: expect.stringMatching(/clone/) },
        { status: "unsupported", error: { message: expect.stringMatching(/does not support clone/) } },
      ])
    })

    test("a stated access mode is not replaced", () =>
      expectRefusal(["--store=pvc:plain", "--access-mode=ReadWriteMany"], 1, /ProvisioningFailed: .*one node only/))

    test("a volume that the Pod's user cannot write names --run-as-user", () =>
      expectRefusal(["--store=pvc:private", "--access-mode=ReadWriteOnce"], 1, /user is 1000\..*--run-as-user/))
  })
})
