// Admission rules of managed clusters, `--pod-overrides`, and claims that hold the user's data.
import { chmodSync, chownSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { codes } from "../../../../support/cli.mjs"
import { IMAGE } from "../../../../support/engines/engine.mjs"
import { statuses } from "../../../../support/measurements.mjs"
import { missing } from "../../../../support/mounts/index.mjs"
import { run as runProgram, until } from "../../../../support/process.mjs"
import { ON_CLUSTER, onlyOn, SMALL, useCluster } from "./cluster.mjs"

const ASSIGNED = 1_000_650_000

describe.skipIf(missing("kubernetes"))("Pods", { timeout: 400_000 }, () => {
  const cluster = useCluster()
  const run = async (...args) => {
    const place = cluster.place()
    const finished = await place.run(["run", ...ON_CLUSTER, "--only=create", "--spread=0", ...SMALL, ...args])
    cluster.expectNothingLeft(place)
    return finished
  }
  const overrides = (content) => {
    const file = join(cluster.place().home, "pod.json")
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content))
    return `--pod-overrides=${file}`
  }
  const admitted = () => {
    const security = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } }
    const securityContext = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } }
    const spec = { securityContext, containers: [{ name: "a", image: IMAGE, securityContext: security }] }
    const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "a" }, spec }
    return cluster.kubectl("create -n bench --dry-run=server -o json -f -", JSON.stringify(pod))
  }

  /** Applies rules until the test ends. `sign` is text that a Pod has while they hold. */
  async function admit(sign, ...items) {
    cluster.apply(...items)
    await until("the rules", () => admitted().includes(sign))
    onTestFinished(async () => {
      cluster.kubectl("delete -f -", JSON.stringify({ apiVersion: "v1", kind: "List", items }))
      await until("the rules to end", () => !admitted().includes(sign))
    })
  }

  function policy(kind, name, spec, binding) {
    const apiVersion = `admissionregistration.k8s.io/${kind === "Mutating" ? "v1beta1" : "v1"}`
    const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }]
    return [
      { kind: `${kind}AdmissionPolicy`, spec: { matchConstraints: { resourceRules }, ...spec } },
      { kind: `${kind}AdmissionPolicyBinding`, spec: { policyName: name, ...binding } },
    ].map((item) => ({ apiVersion, metadata: { name }, ...item }))
  }

  /** Each default is `[field, path, value]` in CEL, and is set where the Pod lacks that field. */
  function defaults(name, all) {
    const mutations = all.map(([field, path, value]) => ({
      patchType: "JSONPatch",
      jsonPatch: { expression: `${field}.hasValue() ? [] : [JSONPatch{op: "add", path: "${path}", value: ${value}}]` },
    }))
    return policy("Mutating", name, { reinvocationPolicy: "Never", mutations })
  }

  /** As OpenShift's restricted-v2: it assigns the user and the fsGroup, and refuses any other. */
  function likeOpenShift() {
    const ids = ["runAsUser", "fsGroup"]
    const validations = ids.map((id) => ({
      expression: `object.spec.securityContext.?${id}.orValue(${ASSIGNED}) == ${ASSIGNED}`,
      message: `unable to validate against any security context constraint: [provider restricted-v2: .${id}: Invalid value: must be in the ranges: [${ASSIGNED}, ${ASSIGNED + 9999}]]`,
    }))
    return admit(
      String(ASSIGNED),
      ...policy("Validating", "ranges", { validations }, { validationActions: ["Deny"] }),
      ...defaults(
        "ids",
        ids.map((id) => [`object.spec.securityContext.?${id}`, `/spec/securityContext/${id}`, ASSIGNED]),
      ),
    )
  }

  /** Calls `use` with the sandbox's Pod while its first create is being timed. */
  async function midway(args, use) {
    const place = cluster.place()
    const running = place.start(["run", ...ON_CLUSTER, "--only=create", "--commit=echo in; sleep 600", ...args])
    await running.waitForStderr(/^in$/m)
    const [pod] = JSON.parse(cluster.kubectl("get pods -n bench -o json --selector owner!=user")).items
    await use({ pod, place, child: running.child })
    return Object.assign(await running.finished, { place })
  }

  test("on OpenShift the cluster chooses the user, and git works", async () => {
    await likeOpenShift()
    const { result, stderr } = await run("--only=git_clone,exec", "--files=100", `--exec=test $(id -u) = ${ASSIGNED}`)
    expect(statuses(result.stores[0]), stderr).toEqual({ git_clone: "ok", exec: "ok" })
    expect((await run("--run-as-user=1000")).stderr).toContain("security context constraint")
  })

  test("on Autopilot a Pod asks for enough CPU, memory and disk, and not to be evicted", async () => {
    const resources = "object.spec.containers[0].resources"
    const requests = '{"cpu": "500m", "memory": "2Gi", "ephemeral-storage": "1Gi"}'
    await admit(
      "500m",
      ...defaults("autopilot", [
        [`${resources}.?requests`, "/spec/containers/0/resources/requests", requests],
        [`${resources}.?limits`, "/spec/containers/0/resources/limits", '{"ephemeral-storage": "1Gi"}'],
        ["object.metadata.?annotations", "/metadata/annotations", '{"a": "b"}'],
        ["object.metadata.?generateName", "/metadata/annotations/autopilot.gke.io~1warden-version", '"2"'],
      ]),
    )
    await midway(["--store=disk", "--size=3GiB"], ({ pod, child }) => {
      child.kill("SIGINT")
      expect(pod.spec.containers[0].resources).toEqual({
        requests: { cpu: "2", memory: "4Gi", "ephemeral-storage": "4Gi" },
        limits: { "ephemeral-storage": "4Gi" },
      })
      expect(pod.metadata.annotations).toMatchObject({ "karpenter.sh/do-not-disrupt": "true" })
    })
  })

  test("a LimitRange's small default is raised, and a warning names one that cannot be", async () => {
    const range = (more) => ({
      apiVersion: "v1",
      kind: "LimitRange",
      metadata: { name: "small", namespace: "bench" },
      spec: { limits: [{ type: "Container", default: { cpu: "500m" }, ...more }] },
    })
    await admit("500m", range())
    const raised = (await run("--store=disk")).result
    expect([raised.stores[0].environment.usable_cpus, codes(raised)]).toEqual([2, []])
    cluster.apply(range({ max: { cpu: "500m" } }))
    expect(codes((await run("--store=disk")).result)).toEqual(["small-pod"])
  })

  test("a Pod that is evicted in a row gives no figure, and the error says so", async () => {
    const { stdout, code } = await midway([], ({ pod: { metadata } }) => {
      const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: metadata.name } }
      cluster.kubectl(
        `create --raw /api/v1/namespaces/bench/pods/${metadata.name}/eviction -f -`,
        JSON.stringify(eviction),
      )
    })
    expect([code, JSON.parse(stdout).stores[0].measurements.create.error]).toMatchObject([
      1,
      { code: "SANDBOX_LOST", message: expect.stringMatching(/EvictionByEvictionAPI|node is drained/) },
    ])
  })

  test("--pod-overrides reaches the Pod, and its variables reach no ledger, result or plan", async () => {
    const flag = overrides(`\uFEFF{ // for gcsfuse
      "metadata": { "annotations": { "gke-gcsfuse/volumes": "true" } },
      "spec": { "serviceAccountName": "user", "containers": [{ "env": [{ "name": "A", "value": "hunter2hunter2" }] }] },
    }`)
    let ledger
    const { stdout } = await midway([flag], ({ pod, child, place }) => {
      ledger = readFileSync(place.ledgers()[0], "utf8")
      child.kill("SIGINT")
      expect(pod).toMatchObject({
        metadata: { annotations: { "gke-gcsfuse/volumes": "true" } },
        spec: { serviceAccountName: "user", containers: [{ env: [{ name: "HOME" }, { value: "hunter2hunter2" }] }] },
      })
    })
    const plan = await run(flag, "--dry-run")
    expect(plan.stdout).toContain("gke-gcsfuse/volumes")
    expect(ledger + stdout + plan.stdout + plan.stderr).not.toContain("hunter2")
  })

  test("a misspelt field of --pod-overrides is bad usage", async () => {
    const { code, stderr } = await run(overrides({ spec: { serviceAcountName: "user" } }))
    expect([code, stderr]).toEqual([2, expect.stringContaining("serviceAcountName")])
  })

  describe("claim:NAME", () => {
    /** A `local` volume, whose files the kubelet gives to a Pod's fsGroup. */
    async function usersClaim(name, { mode = 0o777, group = 2000, accessMode = "ReadWriteOnce" } = {}) {
      const folder = join(cluster.dir, "kubernetes.sh.state", "shadow", "tmp", name)
      mkdirSync(join(folder, "data"), { recursive: true })
      writeFileSync(join(folder, "data", "file"), "theirs", { mode: 0o600 })
      chownSync(folder, 2000, group)
      chmodSync(folder, mode)
      const metadata = { name, namespace: "bench", labels: { owner: "user" } }
      const both = { accessModes: [accessMode], storageClassName: "" }
      const size = { storage: "1Gi" }
      const place = { local: { path: `/tmp/${name}` }, nodeAffinity: onlyOn("fixture") }
      cluster.apply(
        { apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec: { ...both, capacity: size, ...place } },
        {
          apiVersion: "v1",
          kind: "PersistentVolumeClaim",
          metadata,
          spec: { ...both, volumeName: name, resources: { requests: size } },
        },
      )
      cluster.kubectl(`wait -n bench pvc/${name} --for jsonpath={.status.phase}=Bound --timeout 60s`)
      const describe = () => runProgram(["find", folder, "-printf", "%P %U %G %m\n"])
      const before = await describe()
      return async () => {
        expect(await describe()).toBe(before)
        expect(cluster.kubectl(`get pvc ${name} -n bench -o jsonpath={.status.phase}`)).toBe("Bound")
      }
    }

    test("is measured beside a new claim, and nothing in it changes", async () => {
      const expectUnchanged = await usersClaim("my.data", { accessMode: "ReadWriteMany" })
      const { result, stderr } = await run(
        "--store=claim:my.data",
        "--store=volume",
        "--only=create,read,visibility,fork",
      )
      const expected = { create: "ok", read: "ok", visibility: "ok", fork: "unsupported" }
      expect(result.stores.map(statuses), stderr).toEqual([expected, expected])
      await expectUnchanged()
    })

    test("that is ReadWriteOnce takes no load, and loses only the run's folder in teardown", async () => {
      const expectUnchanged = await usersClaim("killed")
      const load = await cluster.place().run(["load", ...ON_CLUSTER, "--store=claim:killed", "--sandboxes=2"])
      expect([load.code, load.stderr]).toEqual([2, expect.stringContaining("takes one writer")])
      const { place } = await midway(["--store=claim:killed"], ({ child }) => child.kill("SIGKILL"))
      expect((await place.run(["teardown"])).code).toBe(0)
      cluster.expectNothingLeft(place)
      await expectUnchanged()
    })

    test("is not mounted where the cluster's fsGroup would change its files", async () => {
      await likeOpenShift()
      const [other, same] = [await usersClaim("other"), await usersClaim("same", { group: ASSIGNED, mode: 0o2770 })]
      const { result } = await run("--store=claim:other", "--store=claim:same")
      expect(result.stores.map(({ measurements }) => measurements.create)).toMatchObject([
        { error: { code: "WOULD_CHANGE_OWNER", message: expect.stringContaining("the group 2000") } },
        { status: "ok" },
      ])
      await other()
      await same()
    })

    test("that the Pod's user cannot write names its owner, and one that is missing is bad usage", async () => {
      const expectUnchanged = await usersClaim("closed", { mode: 0o755 })
      const { error } = (await run("--store=claim:closed")).result.stores[0].measurements.create
      expect(error).toMatchObject({
        code: "NOT_WRITABLE",
        message: expect.stringMatching(/owner 2000:2000.*--run-as-user/),
      })
      expect((await run("--store=claim:closed", "--run-as-user=2000")).code).toBe(0)
      await expectUnchanged()
      expect(await run("--store=claim:gone")).toMatchObject({
        code: 2,
        stderr: expect.stringContaining("does not exist"),
      })
    })
  })
})
